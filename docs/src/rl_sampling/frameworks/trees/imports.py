"""Follow imports into a repository's own modules. Nothing is imported, and no file is parsed for this."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.read.kinds import start_of

#: The most modules that are followed from one launch.
MAX_MODULES = 500
_IMPORT = re.compile(r"\n[ \t]*(?:from +(\.*)([\w.]*) +import +(\([^)]*|.*)|import +([\w.]+))")
#: A class that a registry names, as in "pkg.module.Class".
_NAMED = re.compile(r"""["'](\w++(?:\.[a-z_]\w*+)++)\.[A-Z]\w*["']""")


def reached(starts: Iterable[Path], roots: Sequence[Path], is_own: Callable[[Path], bool]) -> list[Path]:
    """List the own modules that these files import, directly or through each other. `roots` stands for `sys.path`."""
    queue = list(starts)
    seen = set(queue)
    found: list[Path] = []
    for file in queue:
        for module in _imported(file, tuple(roots)):
            if module not in seen and len(found) < MAX_MODULES and is_own(module):
                found.append(module)
                queue.append(module)
            seen.add(module)
    return found


@remembered
def _imported(file: Path, roots: tuple[Path, ...]) -> list[Path]:
    text = "\n" + start_of(file).decode(errors="replace")
    named = _NAMED.findall(text) if "import_module" in text or "REGISTRY" in text else []
    names: list[tuple[Sequence[Path], str]] = [(roots, name) for name in named]
    for dots, package, members, module in _IMPORT.findall(text):
        bases = file.parents[len(dots) - 1 : len(dots)] if dots else roots
        names.append((bases, package or module))
        names += [(bases, f"{package}.{member}") for member in re.findall(r"\b[a-z_]\w*", re.sub("#.*", "", members))]
    return [found for bases, name in dict.fromkeys(names) for found in _modules(tuple(bases), name.strip("."))]


@remembered
def _modules(bases: tuple[Path, ...], name: str) -> list[Path]:
    """Give the file of a module, from the first of `bases` that has it."""
    top = name.partition(".")[0]
    for base in bases:
        if top in _entries(base) or f"{top}.py" in _entries(base):
            stem = os.path.join(base, *name.split("."))
            for file in (f"{stem}.py", os.path.join(stem, "__init__.py")):
                if os.path.isfile(file):
                    return [Path(file)]
    return []


@remembered
def _entries(folder: Path) -> frozenset[str]:
    return frozenset(os.listdir(folder) if os.access(folder, os.R_OK) and folder.is_dir() else ())
