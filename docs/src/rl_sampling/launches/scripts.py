"""The launches of a shell script or a Python file. Neither is ever run or imported."""

import re
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.launches import leftovers, python
from rl_sampling.launches.given import Given
from rl_sampling.read.document import read_bytes
from rl_sampling.read.inheritance import Files
from rl_sampling.read.kinds import Kind
from rl_sampling.read.launch import Launch
from rl_sampling.read.strays import NAMED

MAX_LAUNCHES, MAX_ARGUMENTS = 500, 2000


def launches(files: Files, path: Path, kind: Kind, given: Given, *, named: bool) -> list[Launch]:
    """List a script's launches. One that was found in a folder, not `named`, has none unless it starts a trainer."""
    if kind == "python":
        found = python.launches(files, path, given, named=named)
    else:
        from rl_sampling.launches import shell  # only a shell script needs tree-sitter

        found = shell.launches(files, path, given, named=named)
    if len(found) > MAX_LAUNCHES or any(len(launch.overrides) > MAX_ARGUMENTS for launch in found):
        raise Unreadable(path, f"more than the limit of {MAX_LAUNCHES} launches, or {MAX_ARGUMENTS:,} arguments in one")
    training = [launch for launch in found if launch.framework or launch.other]
    asked = [launch for launch in training if launch.other or given.framework in ("", launch.framework)]
    if training and not asked:
        raise Unreadable(path, f"this launches {training[0].framework}, but --target names {given.framework}")
    asked += [launch for launch in found if launch.unknown and not launch.framework and not launch.other]
    if asked or not named:
        return asked
    return found[:1] or [_without_launch(path)]


def _without_launch(path: Path) -> Launch:
    text = read_bytes(path).decode(errors="replace")
    has_any = re.search(NAMED, text.lower())
    return leftovers.without_launch(path, enumerate(text.split("\n") if has_any else (), 1))
