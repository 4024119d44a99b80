"""Which files the command checks: those that are named, and those of each folder that are not left out."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rl_sampling.launches import folders
from rl_sampling.launches.shipped import is_shipped
from rl_sampling.terminal import complain


class Selected(NamedTuple):
    #: None stands for the command line alone.
    path: Path | None
    #: Whether it was named itself, and not found in a folder.
    named: bool
    #: Whether it came with a copy of a framework that the folder holds, as one of its examples or tests.
    shipped: bool = False


def select(paths: Sequence[Path], excluded: Sequence[str]) -> Iterator[Selected]:
    for path in paths:
        if not os.path.isdir(path):
            yield Selected(path, named=True)
            continue
        files, links = folders.contents(path, partial(_matches, excluded, path))
        if links:
            more = f" and {len(links) - 1} more" if links[1:] else ""
            complain(f"left out the linked folder {links[0]}{more}; name it to check it")
        yield from (Selected(file, named=False, shipped=is_shipped(file, path)) for file in files)


def _matches(patterns: Sequence[str], folder: Path, path: Path) -> bool:
    """Whether a pattern fits a file's or folder's name, its path as it is printed, or its path within `folder`."""
    if not patterns:
        return False
    spellings = (path.name, path.as_posix(), path.relative_to(folder).as_posix())
    # A Path drops the "./" and the final slash that a shell's completion adds.
    shapes = (Path(pattern).as_posix() for pattern in patterns)
    return any(fnmatchcase(each, shape) or fnmatchcase(f"/{each}", shape) for shape in shapes for each in spellings)
