"""Where a release's own files come from: its wheel on PyPI or, for NeMo-RL, the git clone in NEMO_RL_SRC."""

import os
import re
import subprocess
import sys
from pathlib import Path

from packaging.version import Version

from conformance import environment, installing
from conformance.installing import PIP, UV
from rl_sampling.evidence import SYSTEMS

#: Stands in for a version: the files of NEMO_RL_SRC as they are, edits included.
WORKING_TREE = "working-tree"


class CannotRun(Exception):
    """A system could not be probed or compared."""


def files(system: str, version: str) -> Path:
    """Return the folder that holds a release's top-level package."""
    package = SYSTEMS[system].package
    if not package:
        return clone() if version == WORKING_TREE else _exported(version)
    options = ["--no-deps", *_for_python(system, version), f"{package}=={version}"]

    def install(folder: Path) -> None:
        subprocess.run([*UV, "pip", "install", "--python", sys.executable, "--target", folder, *options], check=True)

    return installing.cached(f"{system}-files-{version}", options, install)


def published(system: str) -> list[str]:
    """Return a system's releases, oldest first, even those that have dropped this Python."""
    package = SYSTEMS[system].package
    if not package:
        return sorted(re.findall(r"^v([\d.]+)$", _git("tag").decode(), re.MULTILINE), key=Version)
    for_python = _for_python(system, SYSTEMS[system].versions[0])
    command = [*PIP, "index", "versions", "--ignore-requires-python", *for_python, package]
    listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return sorted(re.search(r"Available versions: (.+)", listing)[1].split(", "), key=Version)


def clone() -> Path:
    """Return the folder that NEMO_RL_SRC names."""
    source = os.environ.get("NEMO_RL_SRC", "")
    if not (source and Path(source, "nemo_rl").is_dir()):
        raise CannotRun(f"NEMO_RL_SRC={source} is not a clone of NeMo-RL: it has no nemo_rl folder")
    return Path(source).resolve()


def _exported(version: str) -> Path:
    """Return a copy of a tag or commit. ``git archive`` only reads, so the clone stays as its owner left it."""
    ref = f"v{version}" if "." in version else version
    commit = _git("rev-parse", "--verify", f"{ref}^{{commit}}", advice=f"; fetch {ref} into it").decode().strip()

    def export(folder: Path) -> None:
        folder.mkdir()
        subprocess.run(["tar", "-x", "-C", folder], input=_git("archive", commit), check=True)

    return installing.cached(f"nemo-rl-files-{version}", commit, export)


def _git(*arguments: str, advice: str = "") -> bytes:
    done = subprocess.run(["git", "--git-dir", clone() / ".git", *arguments], capture_output=True)
    if done.returncode:
        raise CannotRun(f"git cannot read NEMO_RL_SRC ({done.stderr.decode(errors='replace').strip()}){advice}")
    return done.stdout


def _for_python(system: str, version: str) -> list[str]:
    python = environment.needs(system, version).python
    return ["--python-version", python] if python else []
