"""Find a launch's repository, and the copy of a framework that the launch would import."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.read.launch import Launch

#: How far below a folder of the repository a copy is looked for, as in `third_party/forks/name`.
DEPTH = 3
#: A folder with more entries than this holds data, and no copy.
MAX_ENTRIES = 300
#: One of these shows the top of a project.
_PROJECT_FILES = (".git", ".gitignore", "LICENSE", "pyproject.toml", "setup.py", "requirements.txt")
_NOT_ENTERED = re.compile(r"\.|site-packages$|node_modules$|__pycache__$|wandb$|build$")


def trees_of(checkout: Checkout, launch: Launch) -> Sequence[Path]:
    """Give the root of the tree that a launch would import. There are several only if nothing chooses among them."""
    places = starting_points(launch)
    for folder in dict.fromkeys([*python_path(launch), *places]):
        if root := tree_around(checkout, folder):
            return [root]
    copies = next(filter(None, (_copies_in(checkout, folder) for folder in project_folders(places[0]))), [])
    module = f"{launch.entry.replace('.', '/')}.py"
    return [root for root in copies if os.path.isfile(root / module)] or copies


def starting_points(launch: Launch) -> list[Path]:
    """List the folders that say where a launch is: its file's, those of its config, and where it is started."""
    files = (launch.file or "", *map(str, launch.lineage))
    folders = (*map(os.path.dirname, files), str(launch.folder), "")
    here = os.getcwd()
    return [_real(here, folder) for folder in folders]


def folders_of(launch: Launch) -> list[Path]:
    """List the folder of a launch's file and those above it, up to the top of its repository."""
    return project_folders(starting_points(launch)[0])


def python_path(launch: Launch) -> list[Path]:
    """List the folders that the launch's own script puts on `PYTHONPATH`."""
    value = launch.environment.exported.get("PYTHONPATH")
    entries = value.split(":") if isinstance(value, str) else []
    return [real(launch.folder / entry) for entry in entries if entry and "\0" not in entry]


def real(path: Path | str) -> Path:
    return _real(os.getcwd(), str(path))


@remembered
def _real(working_directory: str, folder: str) -> Path:
    return Path(os.path.realpath(os.path.join(working_directory, folder)))


@remembered
def tree_around(checkout: Checkout, folder: Path) -> Path | None:
    if checkout.is_root(folder):
        return folder
    return tree_around(checkout, folder.parent) if folder.parent != folder else None


def project_folders(folder: Path) -> list[Path]:
    """List an absolute folder and those above it, up to the top of its repository."""
    return _project_folders(folder, real(""))


@remembered
def _project_folders(folder: Path, here: Path) -> list[Path]:
    # A home directory may be a repository of dot-files, and holds other projects.
    above = [each for each in (folder, *folder.parents[:-1]) if not Path.home().is_relative_to(each)]
    clones = [each for each in above if os.path.exists(each / ".git")]
    projects = list(filter(is_project, above))
    within = [each for each in projects if each.is_relative_to(here)]
    tops = [*clones, *within[-1:], *projects, here if here in above else folder]
    return [each for each in (folder, *folder.parents) if each.is_relative_to(tops[0])]


def is_project(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in _PROJECT_FILES)


def python_files(top: Path, skip: Callable[[str], bool]) -> Iterator[Path]:
    """Go through a project's Python files, the least deep first, without the folders that `skip` picks."""
    level = [str(top)]
    for _ in range(DEPTH + 2):
        level = [folder for folder in level if not skip(folder)]
        yield from (file for folder in level for file in sorted(Path(folder).glob("*.py")))
        level = [inner for outer in level for inner in _folders_in(outer)]


@remembered
def _copies_in(checkout: Checkout, folder: Path) -> list[Path]:
    """List the least deep copies below a folder of a project."""
    level = [] if Path.home().is_relative_to(folder) else [str(folder)]
    for _ in range(DEPTH):
        level = [inner for outer in level for inner in _folders_in(outer)]
        if roots := [Path(each).resolve() for each in level if checkout.is_root(each)]:
            return list(dict.fromkeys(roots))
    return []


def _folders_in(folder: str) -> Iterator[str]:
    names = os.listdir(folder) if os.access(folder, os.R_OK | os.X_OK) and os.path.isdir(folder) else []
    for name in sorted(names) if len(names) <= MAX_ENTRIES else ():
        path = os.path.join(folder, name)
        if not _NOT_ENTERED.match(name) and os.path.isdir(path):
            yield path


def shown(path: Path) -> str:
    """Spell an absolute path from the working directory, if it lies there."""
    here = real("")
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
