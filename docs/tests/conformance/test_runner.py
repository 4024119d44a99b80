"""The runner's decisions, on a made-up framework: nothing is installed or run."""

import subprocess
from types import SimpleNamespace

import pytest

from conformance import digests, environment, fingerprint, installing, newer, recording, replay, run, ties, upstream
from rl_sampling.evidence import Source
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model import releases

ENVIRONMENT = """
install = ["Torch_Data==2", "requests"]
[releases."..1.1.0"]
install = ["torch-data==1", "six"]
[releases."0.9.0"]
only_read = "It needs a GPU."
[latest]
install = ["torch-data"]
"""


class Release(releases.Release):
    VERSIONS = ("0.9.0", "1.0.0", "1.1.0", "1.2.0", "1.10.0", "1.11.0")
    sends_top_k = releases.has("1.2.0..", "", "")


def row(result):
    return {"behaviour": "accepted-ranges", "call": "request", "input": {}, "result": result}


@pytest.fixture
def world(tmp_path, monkeypatch):
    """TRL with the releases above. A probe gives 1 and the adapters agree, unless a test says otherwise."""
    code = {"0.9.0": "a", "1.0.0": "b", "1.1.0": "b", "1.2.0": "c", "1.10.0": "d", "1.11.0": "c"}
    world = SimpleNamespace(code=code, results={}, probed=[], sources={})

    def probe(system, version, latest=False):
        world.probed.append(version)
        if world.results.get(version) == "broken":
            raise upstream.CannotRun("no sampler")
        return {}, [row(world.results.get(version, 1))]

    (tmp_path / "environments").mkdir()
    for system in ("trl", "vllm"):
        (tmp_path / "environments" / f"{system}.toml").write_text(ENVIRONMENT)
    monkeypatch.setitem(FRAMEWORKS, "trl", SimpleNamespace(releases=Release))
    monkeypatch.setattr(environment, "HERE", tmp_path)
    monkeypatch.setattr(recording, "RECORDINGS", tmp_path / "recordings")
    monkeypatch.setattr(run, "probe", probe)
    monkeypatch.setattr(newer, "probe", probe)
    monkeypatch.setattr(ties, "sources", lambda: world.sources)
    monkeypatch.setattr(upstream, "published", lambda system: ["0.1.0", *code])
    monkeypatch.setattr(digests, "write", lambda system: None)
    monkeypatch.setattr(fingerprint, "of_list", lambda system: "list")
    monkeypatch.setattr(fingerprint, "of_release", lambda system, version: code[version])
    monkeypatch.setattr(fingerprint, "difference", lambda system, old, new: f"-{code[old]} +{code[new]}")
    monkeypatch.setattr(replay, "disagreement", lambda system, row: None if row["result"] == 1 else "differs")
    monkeypatch.delenv("NEMO_RL_SRC", raising=False)
    return world


def test_a_range_replaces_a_package_and_adds_others(world):
    assert environment.needs("trl", "1.10.0").install == ["Torch_Data==2", "requests"]
    assert environment.needs("trl", "1.1.0").install == ["requests", "six", "torch-data==1"]
    assert environment.needs("trl", "7ea279ab", latest=True).install == ["requests", "torch-data"]


def test_one_release_is_run_for_each_fingerprint_in_a_range(world):
    assert run.main(["trl"]) == 0
    assert world.probed == ["1.1.0", "1.10.0", "1.11.0"]
    assert [each.recorded_as for each in ties.standings("trl")] == ["", "1.1.0", "1.1.0", "1.11.0", "1.10.0", "1.11.0"]


def test_a_release_is_never_tied_across_ranges(world):
    world.code["1.2.0"] = "b"
    run.main(["trl"])
    assert dict(ties.standings("trl"))["1.1.0"] == "1.1.0"
    assert dict(ties.standings("trl"))["1.2.0"] == "1.2.0"


def test_a_recorded_or_cited_release_stands_for_its_group(world):
    world.sources["trl.x"] = Source("trl", "accepted-ranges", "run", "x.py", version="1.2.0")
    assert run.main(["trl@v1.0.0"]) == run.main(["trl", "--missing"]) == 0
    assert world.probed == ["1.0.0", "1.2.0", "1.10.0"]


def test_a_plan_runs_nothing(world, capsys):
    assert run.main(["trl", "--plan"]) == 0
    assert world.probed == []
    assert "trl: only read 0.9.0\ntrl: run 1.1.0; tied: 1.0.0\n" in capsys.readouterr().out


def test_a_broken_probe_or_a_wrong_adapter_fails_without_stopping_the_rest(world, capsys):
    world.results |= {"1.1.0": "broken", "1.10.0": 2}
    assert run.main(["trl"]) == 1
    assert "trl: FAILED: could not run 1.1.0; the adapters disagree with 1.10.0" in capsys.readouterr().out
    assert recording.versions("trl") == ["1.10.0", "1.11.0"]


@pytest.mark.parametrize(
    ("version", "code", "result", "said"),
    [
        ("2.0.0", "d", 1, "fits 1.2.0 to 1.11.0: the code that matters is that of 1.10.0"),
        ("2.0.0", "b", 1, "fits 1.2.0 to 1.11.0 in every recorded case, but the code that matters changed"),
        ("2.0.0", "e", 2, "does not fit 1.2.0 to 1.11.0: 1 case changed"),
        ("2.0.0", "e", "broken", "may not fit 1.2.0 to 1.11.0"),
        ("1.1.1", "b", 1, "fits 0.9.0 to 1.1.0"),
    ],
)
def test_latest_notices_a_release_that_is_not_in_the_table(world, capsys, version, code, result, said):
    assert run.main(["trl"]) == run.main(["trl", "--latest"]) == 0
    world.code[version], world.results[version] = code, result
    assert run.main(["trl", "--latest"]) == run.main(["trl", "--latest", "--accept"]) == 1
    assert f"trl: FAILED: {version} is not in the table, and {said}" in capsys.readouterr().out
    assert version not in recording.versions("trl")


def test_latest_fails_only_for_new_differences_and_keeps_the_recording(world, capsys):
    run.main(["vllm"])
    before = recording.rows("vllm")
    world.code["99.0"], world.results["99.0"] = "z", 2
    assert run.main(["vllm", "--latest"]) == 1
    assert not (recording.RECORDINGS / "latest").exists()
    assert run.main(["vllm", "--latest", "--accept"]) == 0
    capsys.readouterr()
    assert run.main(["vllm", "--latest"]) == 0
    printed = capsys.readouterr().out
    assert "1 case changed outcome (known)" in printed
    assert "docs/design-docs/engines.md" in printed
    assert recording.rows("vllm") == before


def test_nemo_rl_is_skipped_without_a_clone_unless_a_release_is_named(world, capsys):
    assert (run.main(["nemo-rl"]), run.main(["nemo-rl@0.7.0"])) == (0, 1)
    assert "nemo-rl: skipped: set NEMO_RL_SRC" in capsys.readouterr().out


def test_a_tag_is_exported_and_the_clone_is_left_alone(tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    source = clone / "nemo_rl" / "__init__.py"
    source.parent.mkdir(parents=True)
    source.write_text("tagged")
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in ("init", "add .", "commit --no-verify -m Start", "tag --no-sign v0.7.0"):
        subprocess.run(["git", "-C", clone, *settings, *command.split()], check=True, capture_output=True)
    source.write_text("edited")
    before = {file: file.read_bytes() for file in clone.rglob("*") if file.is_file()}
    monkeypatch.setenv("NEMO_RL_SRC", str(clone))
    monkeypatch.setattr(installing, "CACHE", tmp_path / "cache")

    assert upstream.published("nemo-rl") == ["0.7.0"]
    assert (upstream.files("nemo-rl", "0.7.0") / "nemo_rl" / "__init__.py").read_text() == "tagged"
    assert upstream.files("nemo-rl", upstream.WORKING_TREE) == clone.resolve()
    with pytest.raises(upstream.CannotRun, match=r"fetch v0\.6\.0"):
        upstream.files("nemo-rl", "0.6.0")
    assert {file: file.read_bytes() for file in clone.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["vlm"], "unknown system 'vlm'"),
        (["--accept"], "needs --latest"),
        (["trl@"], "no version follows"),
        (["trl@1.0.0", "--latest"], "finds the version itself"),
    ],
)
def test_bad_arguments_are_refused(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        run.main(arguments)
    assert message in capsys.readouterr().err
