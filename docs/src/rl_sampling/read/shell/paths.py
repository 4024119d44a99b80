"""Which file a script means by a name."""

import os
import re
from collections.abc import Iterator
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
    path, here = os.path.normpath(os.path.join(folder or "", name)), os.path.join(os.getcwd(), "")
    yield path
    for own in dict.fromkeys([path.removeprefix(here), name]):
        if not os.path.isabs(own):
            yield from (os.path.normpath(above / own) for above in script.absolute().parents)
    if os.path.isabs(name):
        yield from _in_this_copy(path, script)


def _in_this_copy(path: str, script: Path) -> Iterator[str]:
    """Take `/cluster/project/a.sh` for `a.sh` in a folder above the script with that name, as in `project-main`."""
    parts = path.split("/")
    for above in script.absolute().parents[:-2]:
        for at, part in enumerate(parts[2:], 2):
            if part in above.name and re.search(rf"(^|\W){re.escape(part)}($|-main$|-master$)", above.name):
                yield os.path.join(above, *parts[at + 1 :])


def located(name: str, folder: str | None, script: Path) -> Path | None:
    """Find the file that a script means by a name."""
    found = None if HOLE in name else next(filter(os.path.isfile, candidates(name, folder, script)), None)
    return Path(found.removeprefix(os.path.join(os.getcwd(), ""))) if found else None
