"""Which files of a folder are worth reading."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks import others
from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.read.kinds import KINDS, start_of

#: A file of these kinds is parsed only if it holds one of these words, which keeps a large folder quick.
_WORDS = {
    kind: "|".join([*(each.signs.words[kind] for each in IN_TURN if kind in each.signs.words), others.words()]).encode()
    for kind in KINDS.values()
}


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
        known = (Path(root, name) for name in sorted(names) if os.path.splitext(name)[1] in KINDS)
        found.files.extend(path for path in known if not excluded(path) and _may_matter(path))
    return found


def _may_matter(path: Path) -> bool:
    kind = KINDS[path.suffix]
    if kind == "yaml":
        return path.is_file() or not path.exists()
    if path.suffix == ".ipynb":  # its outputs may come before its code, and fill more than is read here
        return path.is_file()
    without_comments = re.sub(rb"(?m)^[ \t]*#.*", b"", start_of(path))
    return re.search(_WORDS[kind], without_comments) is not None
