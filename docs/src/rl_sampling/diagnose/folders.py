"""The files in a run's folder, sorted by what their names say, and the run that each belongs to."""

import os
import re
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks.registry import FRAMEWORKS

#: The names of files that may hold logprobs or metrics. A job's output and a rotated log end in a number.
_LOG = re.compile(r"(?i)[^.]+|.*tfevents.*|.*\.(jsonl?|ndjson|csv|wandb|log|out|err|txt|std(out|err)|[oe]?\d+)")
_CONFIG = re.compile(r"(?i).*\.ya?ml|.*(config|args).*\.json")
_RELEASE = re.compile(r"requirements\.txt|README\.md")
#: Folders in which one run keeps its files, whatever its framework.
_SUBFOLDERS = r"logprobs|tensorboard(/[\d.]+)?|checkpoints|\.hydra|files|wandb(/(offline-)?run-[^/]+)?"
_OWN = re.compile(
    "(^|/)({})$".format("|".join(filter(None, [_SUBFOLDERS, *(each.logs.subfolders for each in FRAMEWORKS.values())])))
)


class PassedOver(NamedTuple):
    file: Path
    #: A phrase that fits any number of files.
    reason: str


@dataclass
class Listing:
    logs: list[Path] = field(default_factory=list)
    configs: list[Path] = field(default_factory=list)
    #: Files that may state the framework's release.
    releases: list[Path] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)


def listing(folder: Path) -> Listing:
    """Sort everything under a folder. Nothing is opened."""
    found = Listing()

    def refused(error: OSError) -> None:
        found.passed_over.append(PassedOver(Path(error.filename), "cannot be listed"))

    for parent, folders, names in os.walk(folder, onerror=refused):
        for name in sorted(folders, key=_naturally):
            folders.remove(name)
            if reason := _not_entered(Path(parent, name)):
                found.passed_over.append(PassedOver(Path(parent, name), reason))
            else:
                folders.append(name)
        for name in sorted(names, key=_naturally):
            _sort(Path(parent, name), found)
    return found


def run_of(file: Path) -> Path:
    """Give the folder of the run that a file belongs to."""
    folder, count = Path(os.path.abspath(file)).parent.as_posix(), 1
    while count:
        folder, count = _OWN.subn("", folder)
    return Path(folder or "/")


def nearest(files: list[Path], to: Path) -> list[list[Path]]:
    """Give those of the files whose runs hold another file, in groups that are equally near it, the nearest first."""
    path = Path(os.path.abspath(to))

    def nearness(file: Path) -> tuple[int, int]:
        return len(run_of(file).parts), len(Path(os.path.commonpath([os.path.abspath(file), path])).parts)

    around = sorted((file for file in files if path.is_relative_to(run_of(file))), key=nearness, reverse=True)
    return [list(group) for _, group in groupby(around, nearness)]


def _not_entered(folder: Path) -> str:
    if folder.is_symlink():
        return "a link to a folder"
    is_tool = folder.name.startswith(".") and folder.name != ".hydra"
    return "a hidden folder or an environment" if is_tool or os.path.exists(folder / "pyvenv.cfg") else ""


def _sort(file: Path, found: Listing) -> None:
    if not os.path.isfile(file):
        found.passed_over.append(PassedOver(file, "a pipe, a device or a broken link"))
    elif _CONFIG.fullmatch(file.name):
        found.configs.append(file)
    elif _RELEASE.fullmatch(file.name):
        found.releases.append(file)
    elif _LOG.fullmatch(file.name.removesuffix(".gz")):
        found.logs.append(file)
    else:
        found.passed_over.append(PassedOver(file, "not named as a log or a dump is"))


def _naturally(name: str) -> list[tuple[int, str]]:
    """Sort step 2 before step 10."""
    return [(len(part), part) if part.isdigit() else (0, part) for part in re.split(r"(\d+)", name)]
