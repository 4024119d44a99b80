"""Tell which releases a framework's source tree can be. Its own version number often misleads."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rl_sampling.config.document import read_bytes
from rl_sampling.frameworks import FRAMEWORKS


class Tag(NamedTuple):
    """A release whose tree states a number that other commits state too."""

    version: str
    commit: str
    #: Of the files in `Source.telling`, for a tree without its history.
    digest: str


class Source(NamedTuple):
    #: The file that marks a tree as this framework's.
    marker: str
    #: The releases that a tree can be, for each number that does not mean what it says.
    numbers: Mapping[str, str] = {}
    #: Patterns of files that few commits leave alone, and that hold the sampling code.
    telling: Sequence[str] = ()
    tags: Sequence[Tag] = ()
    #: The commit at which a release left the main branch.
    branched: Mapping[str, str] = {}


SOURCES = {
    "nemo-rl": Source(
        "nemo_rl/package_info.py",
        {"0.3.0rc0": "0.3.0..0.4.0", "0.5.0rc0": "0.4.0..0.6.0", "0.6.0": "0.6.0..7ea279ab"},
        ("nemo_rl/algorithms/grpo.py", "nemo_rl/models/generation/**/*.py"),
        (
            Tag("0.5.0", "6c7089300fde", "b31bbfec7b5a"),
            Tag("0.6.0", "5fb588932bf8", "5c22c365f766"),
            Tag("7ea279ab", "7ea279abfbeb", "047e9793a77b"),
        ),
        {
            "7536be361fef": "0.4.0",
            "48dbb37970e4": "0.5.0",
            "c8d167a73396": "0.6.0",
            "2206ae11f7e0": "0.7.0",
            "7ea279abfbeb": "7ea279ab",
        },
    ),
    "verl": Source(
        "verl/version/version",
        {
            "0.3.1.dev": "0.3.0.post1..0.4.0",
            "0.4.0.dev": "0.4.0..0.4.1",
            "0.4.1.dev": "0.4.1..0.5.0",
            "0.5.0.dev": "0.5.0..0.6.0",
            "0.7.0.dev": "0.6.0..0.7.1",
        },
        ("verl/trainer/ppo/*.py", "verl/workers/rollout/**/*.py", "verl/experimental/agent_loop/*.py"),
        (Tag("0.7.0", "f9c855f7cf04", "86030bfe1b39"), Tag("0.8.0", "7aed6b230776", "c63b35902d1a")),
        {"22d082f9a4f0": "0.6.0", "d742638114e2": "0.6.1", "f9c855f7cf04": "0.7.0", "efc48d5369d2": "0.7.1"},
    ),
    "trl": Source("trl/trainer/__init__.py"),
}


def root_of(framework: str, folder: Path) -> Path | None:
    """The framework's tree in which an absolute folder lies."""
    marker = SOURCES[framework].marker
    return next((each for each in (folder, *folder.parents) if os.path.isfile(each / marker)), None)


def releases_of(framework: str, root: Path) -> Sequence[str]:
    """The releases that a tree can be, oldest first. One that is not covered has a name that the table lacks."""
    source, by_number = SOURCES[framework], releases_numbered(framework, _number(framework, root))
    if len(by_number) == 1 or not source.tags:
        return by_number
    own = digest(root, source.telling)
    if tag := next((tag for tag in source.tags if tag.digest == own), None):
        return [tag.version]
    return _by_history(framework, _history(root)) or by_number


def releases_numbered(framework: str, number: str) -> Sequence[str]:
    """A number such as 1.10.0.dev0 stands for the commits between the release before it and that one."""
    table = FRAMEWORKS[framework].Release
    number = re.sub(r"\.dev0$", ".dev", number.partition("+")[0])
    if span := SOURCES[framework].numbers.get(number):
        return list(table.within(span))
    coming = re.sub(r"(\.dev|rc)\d*$", "", number)
    if coming == number:
        return [number]
    # The release that was coming may never have been published under that number.
    index = next((at for at, version in enumerate(table.VERSIONS) if _order(version) >= _order(coming)), 0)
    return list(table.VERSIONS[index - 1 : index + 1]) if index else [number]


def _order(version: str) -> list[int]:
    """A commit has no place among numbers, so it comes before them all."""
    return [int(part) for part in re.findall(r"\d+", version)] if "." in version else []


def digest(root: Path, patterns: Sequence[str]) -> str:
    import hashlib

    files = [file for pattern in patterns for file in sorted(root.glob(pattern)) if file.is_file()]
    return hashlib.sha256(b"".join(map(read_bytes, files))).hexdigest()[:12]


def _number(framework: str, root: Path) -> str:
    """The version that a tree states. Its files are read, never imported."""

    def text(name: str) -> str:
        return read_bytes(root / name).decode(errors="replace").strip() if os.path.isfile(root / name) else ""

    if framework == "nemo-rl":
        parts = re.findall(r"^(?:MAJOR|MINOR|PATCH|PRE_RELEASE) = \"?(\w*)", text(SOURCES[framework].marker), re.M)
        number = ".".join(parts[:3]) + "".join(parts[3:])
    elif framework == "trl":
        stated = re.search(r'^__version__ = "(.+)"', text("trl/__init__.py"), re.M)
        number = stated[1] if stated else text("VERSION")
    else:
        number = text(SOURCES[framework].marker)
    return number[:40] or "unknown"


def _history(root: Path) -> list[str]:
    """The start of each commit's id, from the newest. There are none without git, or outside a clone."""
    import shutil
    import subprocess

    if not os.path.exists(root / ".git") or not shutil.which("git"):
        return []
    listed = subprocess.run(["git", "-C", root, "rev-list", "--topo-order", "HEAD"], capture_output=True, text=True)
    return [commit[:12] for commit in listed.stdout.split()]


def _by_history(framework: str, history: Sequence[str]) -> Sequence[str]:
    source, versions = SOURCES[framework], FRAMEWORKS[framework].Release.VERSIONS
    if tag := next((tag for tag in source.tags if tag.commit in history[:1]), None):
        return [tag.version]
    passed = next((source.branched[commit] for commit in history if commit in source.branched), None)
    if passed is None:
        return []
    if passed == versions[-1]:
        return [f"{history[0][:8]}, a commit after {passed}"]
    index = versions.index(passed)
    return list(versions[index : index + 2])
