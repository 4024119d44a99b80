"""The wheel and a git URL install outside the checkout, and the sdist builds the site."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=ROOT)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return next(path for path in folder.iterdir() if path.is_dir())


def test_the_sdist_builds_the_site(unpacked, tmp_path):
    assert not (unpacked / "docs/_build").exists()
    variables = os.environ | {"PYTHONPATH": str(unpacked / "docs/src")}
    run(sys.executable, "-m", "sphinx", "-W", "-q", unpacked / "docs", tmp_path, env=variables)
    assert "require top_k &gt;= 0" in (tmp_path / "design-docs/sampling-params.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_the_command_works_when_installed(unpacked, tmp_path, kind):
    if kind == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=unpacked)
        source = next(tmp_path.glob("*.whl"))
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m."],
        ):
            run("git", *step, cwd=unpacked)
        source = f"git+{unpacked.as_uri()}"
    target = tmp_path / "installed"
    install = ["pip", "install", "--python", sys.executable, "--offline", "--no-deps", "--no-build-isolation"]
    run(sys.executable, "-m", "uv", *install, "--target", target, source)

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    assert run(sys.executable, "-c", "import rl_sampling; print(rl_sampling.__file__)", **options).startswith(
        str(target)
    )
    command = [target / "bin/rl-sampling", "check", "--target", "verl", "actor_rollout_ref.rollout.top_p=0.9"]
    done = subprocess.run([*command, "actor_rollout_ref.rollout.name=vllm"], capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (1, "")
    assert "verdict: mismatch" in done.stdout
