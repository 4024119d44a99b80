"""A framework is one folder and one line: `toy` is added so to a copy of the package, and every input then works."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rl_sampling

TESTS = Path(__file__).parent
CONFIG = "toy_steps: 10\ntop_p: 0.9\n"


def with_toy(root):
    """Copy the package into a folder, and add Toy to it."""
    package = shutil.copytree(Path(rl_sampling.__file__).parent, root / "rl_sampling")
    shutil.copytree(TESTS / "toy", package / "frameworks/toy")
    registry = package / "frameworks/registry.py"
    registry.write_text(registry.read_text().replace('"verl"', '"verl", "toy"'))
    return root


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return with_toy(tmp_path_factory.mktemp("src"))


@pytest.fixture
def command(source, tmp_path):
    def command(*arguments, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        start = [sys.executable, "-c", "from rl_sampling.cli import main; raise SystemExit(main())"]
        options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(source)}, "capture_output": True}
        done = subprocess.run([*start, *arguments, "--format", "json"], **options)
        assert done.stderr == b""
        report = json.loads(done.stdout)
        return report.get("configs") or report["dumps"]

    return command


def test_a_yaml_file(command):
    (result,) = command("check", "run.yaml", "--target", "toy@1.1", run_yaml=CONFIG)
    (finding,) = result["findings"]
    assert (result["target"], finding["id"], finding["line"]) == ("toy/vllm@1.1", "toy-unscored-filter", 2)
    assert (finding["cured_in"], finding["overrides"]) == ("2.0", ["top_p=1.0"])


def test_a_script_in_a_checkout(command, tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/VERSION").write_text("1.0\n")
    script = "P=0.8\nsrun toy train --top_p $P\ntoy eval --top_p $P\n"
    results = command("check", ".", run_sh=script)
    assert [(each["line"], each["target"], each["verdict"], each["written"]) for each in results] == [
        (2, "toy/vllm@1.0", "mismatch", {"top_p": 0.8}),
        (3, "toy/vllm@1.0", "ok", {"top_p": 0.8}),
    ]


def test_flags(command):
    (result,) = command("check", "--target", "toy@1.0", "--temp", "0.7", "--top_p", "0.9")
    assert result["written"] == {"temperature": 0.7, "top_p": 0.9}
    assert "set --top_p 1.0" in result["findings"][0]["fix"]


def test_all_releases(command):
    results = command("check", "run.yaml", "--all-releases", run_yaml=CONFIG)
    assert [each["ranges"] for each in results] == [
        [{"releases": "1.0 to 1.1", "verdict": "mismatch"}],
        [{"releases": "2.0", "verdict": "ok"}],
    ]


def test_diagnose(command):
    with np.load(TESTS / "diagnose/pairs.npz") as pairs:
        engine, trainer = (pairs[f"engine-cut.{side}"].astype(float) for side in ("engine", "trainer"))
    rows = zip(engine.tolist(), trainer.tolist(), strict=True)
    dump = "".join(json.dumps({"drawn": a, "rescored": b, "counts": [1] * len(a)}) + "\n" for a, b in rows)
    arguments = ["dump.jsonl", "--target", "toy@1.0", "--config", "run.yaml"]
    (result,) = command("diagnose", *arguments, dump_jsonl=dump, run_yaml=CONFIG)
    assert result["metrics"]["toy/gap"] == pytest.approx(abs(engine - trainer).mean())
    assert result["config"]["predicts"] == [{"cause": "engine-truncates", "key": "top_p"}]
    assert result["config"]["borne_out"]


def test_mypy_holds_a_framework_to_the_contract(source, tmp_path):
    toy = shutil.copytree(TESTS / "toy", tmp_path / "toy")
    for file, old, new in [
        ("adapter.py", "def stray(", "def strays("),
        ("reader.py", "[Facts], release: Release", "[Facts]"),
    ]:
        (toy / file).write_text((toy / file).read_text().replace(old, new))
    options = {"cwd": tmp_path, "env": os.environ | {"MYPYPATH": str(source)}, "capture_output": True, "text": True}
    report = subprocess.run([sys.executable, "-m", "mypy", "--follow-imports=silent", "toy"], **options).stdout
    assert 'Argument "adapter" to "Framework"' in report and "stray" in report
    assert 'Argument "reader" to "Framework"' in report and "fits" in report
