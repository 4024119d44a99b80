"""Find the modules that a script imports from its own repository."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import read_bytes
from rl_sampling.read.kinds import start_of
from rl_sampling.read.python.source import Code, parse

#: The most modules that are followed for one script. Any further one counts as code that is not read.
MAX_MODULES = 200
#: How many imports deep, and in how many files, a library is looked for before a script is passed over.
_SEARCH_DEPTH, _SEARCH_FILES = 3, 60
_IMPORT = re.compile(rb"(?m)^[ \t]*(?:from +(\.*)([\w.]*) +import +\(?([\w, ]*)|import +([\w.]+))")


class Repository:
    def __init__(self, script: Path, unread: Collection[str], python_path: Sequence[Path] = ()) -> None:
        """:param unread: Packages that are not followed, even if the repository holds a copy."""
        self._unread = unread
        self._folders = [*_folders_above(script)]
        guesses = (root for folder in self._folders for root in (folder, folder / "src"))
        self._roots = [*dict.fromkeys([self._folders[0], *python_path, *guesses])]

    def add(self, name: str, *, first: bool) -> None:
        """Follow an addition to `sys.path`. A relative one may start from any of the folders above the script."""
        places = (Path(os.path.normpath(folder / name)) for folder in (Path.cwd(), *self._folders))
        if root := next(filter(os.path.isdir, places), None):
            self._roots.insert(0 if first else len(self._roots), root)

    def find(self, name: str) -> Path | None:
        """Find a module's file, or a package's folder, by its absolute name."""
        first, *rest = name.split(".")
        if first in self._unread or first in sys.stdlib_module_names:
            return None
        found = filter(None, (inside(root, first) for root in self._roots))
        # As in Python, a plain folder of that name counts only if no root has a real module or package.
        for start in sorted(found, key=lambda path: source_file(path) is None):
            path: Path | None = start
            for part in rest:
                path = path and inside(path, part)
            if path and (source_file(path) or any(path.glob("*.py"))):
                return path
        return None

    def mentions(self, script: Path, code: bytes, words: re.Pattern[bytes]) -> bool:
        """Whether some module near a script, by its imports, holds one of these words."""
        seen, level = {script}, {script: code}
        for _ in range(_SEARCH_DEPTH):
            imported = (file for each, text in level.items() for file in self._imported(each, text) if file not in seen)
            level = {file: start_of(file) for file in [*dict.fromkeys(imported)][: max(_SEARCH_FILES - len(seen), 0)]}
            seen.update(level)
            if any(map(words.search, level.values())):
                return True
        return False

    def _imported(self, file: Path, code: bytes) -> Iterator[Path]:
        for match in _IMPORT.finditer(code):
            dots, module, names, whole = (part.decode() for part in match.groups(b""))
            path = relative(file, len(dots), module) if dots else self.find(module or whole)
            members = (inside(path, name.strip()) for name in names.split(",") if path and name.strip())
            yield from filter(None, (source_file(each) for each in (path, *members) if each))


def _folders_above(script: Path) -> Iterator[Path]:
    """List the script's folder, and those above it up to its repository's top. Any of them may be on `sys.path`."""
    for folder in script.absolute().parents:
        yield folder
        if os.path.exists(folder / ".git") or folder.parent == folder.parent.parent:
            return


def inside(folder: Path, name: str) -> Path | None:
    """Find a module or a package in a folder."""
    package, module = folder / name, folder / f"{name}.py"
    if os.path.isfile(package / "__init__.py"):
        return package
    return module if os.path.isfile(module) else package if os.path.isdir(package) else None


def relative(file: Path, level: int, name: str) -> Path | None:
    """Find the module of `from ..name import`."""
    folders = file.absolute().parents
    path: Path | None = folders[level - 1] if level <= len(folders) else None
    for part in filter(None, name.split(".")):
        path = path and inside(path, part)
    return path


def source_file(path: Path) -> Path | None:
    file = path if path.suffix == ".py" else path / "__init__.py"
    return file if os.path.isfile(file) else None


def dotted_name(path: Path) -> str:
    """Name a module by the packages around it."""
    names = [path.name.removesuffix(".py")]
    for folder in path.absolute().parents:
        if not os.path.isfile(folder / "__init__.py"):
            break
        names.insert(0, folder.name)
    return ".".join(names)


def load(file: Path) -> Code | None:
    """Parse a module. One that cannot be read counts as code that is not read, and is no error."""
    try:
        shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        return _parsed(shown, read_bytes(file))
    except Unreadable:
        return None


@lru_cache(maxsize=MAX_MODULES)
def _parsed(file: Path, data: bytes) -> Code:
    return Code(file, parse(data, file))
