"""Tell which releases a framework's source tree can be. Its own version number often misleads."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rl_sampling.model.releases import Release
from rl_sampling.read.document import read_bytes


class Tag(NamedTuple):
    """A release whose tree states a number that other commits state too."""

    version: str
    commit: str
    #: Of the files in `Checkout.telling`, for a tree without its history.
    digest: str


class Checkout(NamedTuple):
    """A folder's `checkout.py`: how a source tree of the framework is recognised."""

    releases: type[Release]
    #: The file that marks a tree as this framework's.
    marker: str
    #: Reads the version that a tree states, given its root.
    number: Callable[[Path], str]
    #: The releases that a tree can be, for each number that does not mean what it says.
    numbers: Mapping[str, str] = {}
    #: Patterns of files that few commits leave alone, and that hold the sampling code.
    telling: Sequence[str] = ()
    tags: Sequence[Tag] = ()
    #: The commit at which a release left the main branch.
    branched: Mapping[str, str] = {}


def root_of(checkout: Checkout, folder: Path) -> Path | None:
    """The framework's tree in which an absolute folder lies."""
    return next((each for each in (folder, *folder.parents) if os.path.isfile(each / checkout.marker)), None)


def releases_of(checkout: Checkout, root: Path) -> Sequence[str]:
    """The releases that a tree can be, oldest first. One that is not covered has a name that the table lacks."""
    by_number = releases_numbered(checkout, checkout.number(root)[:40] or "unknown")
    if len(by_number) == 1 or not checkout.tags:
        return by_number
    own = digest(root, checkout.telling)
    if tag := next((tag for tag in checkout.tags if tag.digest == own), None):
        return [tag.version]
    return _by_history(checkout, _history(root)) or by_number


def releases_numbered(checkout: Checkout, number: str) -> Sequence[str]:
    """List the releases that a number can be. One such as 1.10.0.dev0 stands for the commits before that release."""
    table = checkout.releases
    number = re.sub(r"\.dev0$", ".dev", number.partition("+")[0])
    if span := checkout.numbers.get(number):
        return list(table.within(span))
    coming = re.sub(r"(\.dev|rc)\d*$", "", number)
    if coming == number:
        return [number]
    # The release that was coming may never have been published under that number.
    index = next((at for at, version in enumerate(table.VERSIONS) if _order(version) >= _order(coming)), 0)
    return list(table.VERSIONS[index - 1 : index + 1]) if index else [number]


def _order(version: str) -> list[int]:
    """Give a key for sorting. A commit has no place among numbers, so it comes before them all."""
    return [int(part) for part in re.findall(r"\d+", version)] if "." in version else []


def digest(root: Path, patterns: Sequence[str]) -> str:
    import hashlib

    files = [file for pattern in patterns for file in sorted(root.glob(pattern)) if file.is_file()]
    return hashlib.sha256(b"".join(map(read_bytes, files))).hexdigest()[:12]


def text_of(file: Path) -> str:
    """Read a small file of a tree, which is never imported. One that is not there is empty."""
    return read_bytes(file).decode(errors="replace").strip() if os.path.isfile(file) else ""


def _history(root: Path) -> list[str]:
    """The start of each commit's id, from the newest. There are none without git, or outside a clone."""
    import shutil
    import subprocess

    if not os.path.exists(root / ".git") or not shutil.which("git"):
        return []
    listed = subprocess.run(["git", "-C", root, "rev-list", "--topo-order", "HEAD"], capture_output=True, text=True)
    return [commit[:12] for commit in listed.stdout.split()]


def _by_history(checkout: Checkout, history: Sequence[str]) -> Sequence[str]:
    versions = checkout.releases.VERSIONS
    if tag := next((tag for tag in checkout.tags if tag.commit in history[:1]), None):
        return [tag.version]
    passed = next((checkout.branched[commit] for commit in history if commit in checkout.branched), None)
    if passed is None:
        return []
    if passed == versions[-1]:
        return [f"{history[0][:8]}, a commit after {passed}"]
    index = versions.index(passed)
    return list(versions[index : index + 2])
