"""Which releases a launch's own requirements allow, or else its project's."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks.checkouts import Checkout, text_of
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.trees import copies, numbers
from rl_sampling.frameworks.trees.commits import Commit, commit_of
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.model.releases import Release
from rl_sampling.read import requirements
from rl_sampling.read.launch import Launch
from rl_sampling.read.requirements import Pin

SUBMODULES = ".gitmodules"
#: With a conda environment of any name.
FILES = (*requirements.FILES, "*env*.y*ml")
#: Where a project with no such file may say what to install.
INSTRUCTIONS = (
    *(f"{folder}*{name}*.sh" for folder in ("", "scripts/", "scripts/*/") for name in ("setup", "install", "env")),
    *("Dockerfile", "README.md"),
)
_ADDRESS = re.compile(r"[^#]*?(://[^/\s]+/|git@[^:\s]+:)(?P<owner>[\w.-]+)/")


class Pinned(NamedTuple):
    #: The file that says so.
    file: str
    #: Oldest first. There are none for a commit that cannot be placed. One that is not covered keeps its name.
    versions: Sequence[str]
    #: Where the pin is one commit, and that is known.
    commit: Commit | None = None
    #: The file and line of its address, if that is not upstream's.
    fork: tuple[str, int] | None = None


def pinned(launch: Launch) -> Pinned | None:
    if own := list(requirements.pins_among(launch.requirements, launch.framework)):
        return _pinned(launch.framework, launch.file or "", tuple(own[-1:]))  # a later install replaces an earlier one
    places = copies.starting_points(launch)
    program = [copies.real(launch.program).parent] if launch.program else []
    folders = dict.fromkeys(folder for start in (*program, places[0]) for folder in copies.project_folders(start))
    searches = ((folder, patterns) for patterns in (FILES, INSTRUCTIONS) for folder in folders)
    return next(filter(None, (_in_folder(launch.framework, *search) for search in searches)), None)


@remembered
def _in_folder(framework: str, folder: Path, patterns: Sequence[str]) -> Pinned | None:
    read = _installed_by if patterns is INSTRUCTIONS else requirements.pins_in
    for pattern in patterns:
        # An environment for evaluation is not the one that trains.
        found = (file for file in sorted(folder.glob(pattern)) if file.is_file() and "eval" not in file.name)
        files = {file: read(file, framework) for file in found}
        pins = [pin for own in files.values() for pin in own]
        names = " or ".join(copies.shown(file) for file, own in files.items() if own)
        pinned = _pinned(framework, names, tuple(dict.fromkeys(pins))) if pins else None
        may_be_fork = pattern == SUBMODULES or any(pin.ref for pin in pins)
        if may_be_fork and not (pinned and pinned.commit):  # a fork has upstream's commits too
            for file in files:
                if line := _line_of_fork(FRAMEWORKS[framework].checkout, file):
                    return Pinned(copies.shown(file), [], fork=(copies.shown(file), line))
        if pinned:
            return pinned
    return None


def _installed_by(file: Path, framework: str) -> list[Pin]:
    """List the pins in a text's `pip install` lines."""
    commands = re.findall(r"(?m)^[^#\n]*?\bpip3? install ([^#\n]*)", text_of(file).replace("\\\n", " "))
    words = (word.strip("\"'`") for command in commands for word in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", command))
    return list(requirements.pins_among(words, framework))


def _line_of_fork(checkout: Checkout, file: Path) -> int:
    """Find an address for a framework whose owner is none of upstream's. A submodule's path is on the line before."""
    name = re.compile(rf"(?i)(?<![\w-]){checkout.package.replace('_', '[-_]')}(?![\w/-])")
    lines = text_of(file).splitlines()
    for number, (before, line) in enumerate(pairwise(["", *lines]), 1):
        address = _ADDRESS.match(line)
        is_named = name.search(before + line if file.name == SUBMODULES else line)
        if address and is_named and address["owner"].lower() not in checkout.owners:
            return number
    return 0


@remembered
def _pinned(framework: str, file: str, pins: tuple[Pin, ...]) -> Pinned:
    checkout = FRAMEWORKS[framework].checkout
    versions = _allowed(checkout.releases, pins)
    commit = None if versions or pins[1:] else commit_of(checkout, pins[0].ref)
    return Pinned(file, commit.tree.versions if commit else versions, commit)


def _allowed(table: type[Release], pins: Sequence[Pin]) -> Sequence[str]:
    """List the releases that any of the pins allows. Each may be for another extra or another platform."""
    each = [_of_ref(table, pin.ref) if pin.ref else _of_specifier(table, pin.specifier) for pin in pins]
    if not all(each):
        return []
    allowed = {version for own in each for version in own}
    return [*(version for version in table.VERSIONS if version in allowed), *sorted(allowed - set(table.VERSIONS))]


def _of_ref(table: type[Release], ref: str) -> Sequence[str]:
    if re.fullmatch(r"v?\d+(\.\d+)+(\.post\d+)?", ref):
        return numbers.releases_numbered(table, ref.removeprefix("v"))
    return [version for version in table.VERSIONS if "." not in version and ref.startswith(version)]


def _of_specifier(table: type[Release], specifier: str) -> Sequence[str]:
    from packaging.specifiers import SpecifierSet

    if exact := re.fullmatch(r"==([\w.+]+)", specifier):
        return numbers.releases_numbered(table, exact[1])
    allowed = SpecifierSet(specifier)
    return [version for version in table.VERSIONS if "." in version and allowed.contains(version)] or [specifier]
