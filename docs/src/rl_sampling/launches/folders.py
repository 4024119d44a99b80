"""Which files of a folder are worth reading."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks import others
from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.read.kinds import KINDS, Kind, is_shell_script, start_of
from rl_sampling.read.python import spawning

#: What shows a file of each kind to be another framework's, or to start other programs.
_OF_OTHERS: dict[Kind, list[str]] = {
    "python": [*(f"from {package}" for other in others.others() for package in other.packages), *spawning.SIGNS],
    "json": [f'"{key.rpartition(".")[2]}"' for other in others.others() for key in other.own_keys],
    "toml": [others.words()],
}
#: A file of these kinds is parsed only if it holds one of these patterns, which keeps a large folder quick. They are
#: looked for one by one, since that is many times quicker than their alternation.
_WORDS = {
    kind: [*(each.signs.words[kind] for each in IN_TURN if kind in each.signs.words), *dict.fromkeys(own)]
    for kind, own in _OF_OTHERS.items()
}
#: With one of these suffixes, a file is read if its first line shows it to be a shell script.
_OF_JOBS = ("", ".job", ".batch", ".cmd", ".run", ".script", ".sl", ".slm", ".ksh", ".zsh")


class Contents(NamedTuple):
    files: list[Path]
    #: Links to other folders, which are not entered.
    links: list[Path]


def contents(folder: Path, excluded: Callable[[Path], bool] = lambda path: False) -> Contents:
    """List the files below a folder. Of the hidden folders only Hydra's is entered, and no installed package is.

    :param excluded: Is asked about each file and folder, by a path that starts with `folder`.
    """
    found = Contents([], [])
    for root, folders, names in os.walk(folder):
        visible = (name for name in folders if name == ".hydra" or not re.match(r"\.|site-packages$", name))
        folders[:] = sorted(name for name in visible if not excluded(Path(root, name)))
        found.links.extend(Path(root, name) for name in folders if os.path.islink(os.path.join(root, name)))
        known = (Path(root, name) for name in sorted(names) if _may_be_read(name))
        found.files.extend(path for path in known if not excluded(path) and _may_matter(path))
    return found


def _may_be_read(name: str) -> bool:
    suffix = os.path.splitext(name)[1]
    return suffix in KINDS or suffix in _OF_JOBS


def _may_matter(path: Path) -> bool:
    kind = KINDS.get(path.suffix)
    if kind is None:
        return is_shell_script(path)
    if kind == "shell":  # a wrapper has no word of its own
        return path.is_file()
    if kind == "yaml":
        return path.is_file() or not path.exists()
    if path.suffix == ".ipynb":  # its outputs may come before its code, and fill more than is read here
        return path.is_file()
    text = start_of(path)
    if not any(re.search(word.encode(), text) for word in _WORDS[kind]):
        return False
    without_comments = re.sub(rb"(?m)^[ \t]*#.*", b"", text)
    return any(re.search(word.encode(), without_comments) for word in _WORDS[kind])
