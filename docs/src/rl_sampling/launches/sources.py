"""Find the source of a Python program that a script starts."""

import os
import re
from itertools import islice
from pathlib import Path

from rl_sampling.frameworks.trees import copies
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.read.kinds import start_of
from rl_sampling.read.shell import paths
from rl_sampling.read.shell.words import HOLE

#: So many of a repository's folders are searched for a program.
_MAX_FOLDERS = 20_000


def candidates(entry: str, folder: str | None, script: Path) -> list[Path]:
    """List the files that a program's path or module may mean. There are several if nothing tells which."""
    name = entry if entry.endswith(".py") else f"{entry.replace('.', '/')}.py"
    if found := paths.located(name, folder, script):
        return [found]
    is_tool = name != entry and "." not in entry  # as in `python -m pip`
    return [] if is_tool or "-packages/" in name else _namesakes(name, copies.real(script.parent))


@remembered
def _namesakes(name: str, start: Path) -> list[Path]:
    """List the repository's files nearest to a folder whose paths end in a name, or with which an absolute one ends.

    Many a script is meant to be started from some subfolder, or after `pip install -e`, and only the README says so.
    """
    known = os.path.normpath(name.rpartition(HOLE)[2].rpartition("../")[2])
    folders = copies.project_folders(start)
    top = str(folders[-1])
    ending, whole = f"/{known.lstrip('/')}", known if os.path.isabs(known) else ""
    files = _python_files(top).get(os.path.basename(known), ())
    found = [file for file in files if file.endswith(ending) or whole.endswith(file.removeprefix(top))]
    nearest = next(filter(None, ([file for file in found if file.startswith(f"{each}/")] for each in folders)), [])
    return [Path(os.path.relpath(file)) for file in nearest if os.path.isfile(file)]


@remembered
def _python_files(top: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for root, folders, names in islice(os.walk(top), _MAX_FOLDERS):
        folders[:] = sorted(name for name in folders if not re.match(r"\.|site-packages$|node_modules$", name))
        for name in (each for each in names if each.endswith(".py")):
            found.setdefault(name, []).append(os.path.join(root, name))
    return found


def text_of(file: Path | None) -> str:
    return _text(os.path.abspath(file)) if file else ""


@remembered
def _text(file: str) -> str:
    return start_of(Path(file)).decode(errors="replace")
