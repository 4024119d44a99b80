"""Which file a script means by a name."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from rl_sampling.read.shell.words import HOLE


def joined(folder: str | None, name: str) -> str:
    """Give a name's absolute path. It starts with a hole if its start is not known."""
    path = name if name.startswith(HOLE) else os.path.join(folder or HOLE, name)
    if HOLE in path.rpartition("..")[0]:
        path = HOLE + path.rpartition("..")[2]
    return os.path.normpath(path)


def candidates(name: str, folder: str | None, script: Path) -> Iterator[str]:
    """List the paths that a name may mean, the likeliest first.

    Nothing says where a script is started. So a name that is not found from the working directory is looked for from
    the script's own folder, and then from each folder above it.
    """
    here = os.getcwd()
    path = os.path.normpath(os.path.join(folder or "", name))
    yield path
    folders = _folders_above(here, script)
    for own in dict.fromkeys([path.removeprefix(f"{here}/"), name]):
        if not os.path.isabs(own):
            yield from (os.path.normpath(os.path.join(above, own)) for above in folders)
    if os.path.isabs(name):
        yield from _in_this_copy(path, folders[:-2])


@lru_cache(maxsize=4)
def _folders_above(here: str, script: Path) -> list[str]:
    return [str(above) for above in Path(here, script).parents]


def _in_this_copy(path: str, folders: list[str]) -> Iterator[str]:
    """Take `/cluster/project/a.sh` for `a.sh` in a folder above the script with that name, as in `project-main`."""
    parts = path.split("/")
    for above in () if folders and path.startswith(f"{folders[0]}/") else folders:
        name = os.path.basename(above)
        for at, part in enumerate(parts[2:], 2):
            if part in name and re.search(rf"(^|\W){re.escape(part)}($|-main$|-master$)", name):
                yield os.path.join(above, *parts[at + 1 :])


def located(name: str, folder: str | None, script: Path) -> Path | None:
    """Find the file that a script means by a name."""
    found = None if HOLE in name else next(filter(os.path.isfile, candidates(name, folder, script)), None)
    return Path(found.removeprefix(os.path.join(os.getcwd(), ""))) if found else None
