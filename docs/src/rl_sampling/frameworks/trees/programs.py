"""Find the repository's own programs that a launch starts."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.trees import copies
from rl_sampling.frameworks.trees.files import digest_of_name
from rl_sampling.frameworks.trees.known import NAMES, OWN_NAME
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch

#: The most files of a project that are searched for a trainer.
MAX_FILES = 2000


def module_file(launch: Launch, name: str, root: Path | None) -> Path | None:
    """Find a module, given by its dotted name or as a path. `root` is that of the launch's tree."""
    source = name if name.endswith(".py") else f"{name.replace('.', '/')}.py"
    files = (os.path.join(folder, source) for folder in import_roots(launch, root))
    return next((Path(os.path.normpath(file)) for file in files if os.path.isfile(file)), None)


def places_of(launch: Launch, name: str, root: Path | None) -> Iterator[Path]:
    """List where a file may be. Scripts often hold a path of their author's machine, whose end is in the project."""
    parts, roots = Path(name).parts, import_roots(launch, root)
    for start in range(max(len(parts) - 1, 1)):
        yield from (Path(os.path.normpath(folder.joinpath(*parts[start:]))) for folder in roots)


def import_roots(launch: Launch, root: Path | None) -> list[Path]:
    """List where a launch's imports may come from. Nothing says where a script is started, or what is installed."""
    own, *others = copies.starting_points(launch)
    folders = (*copies.python_path(launch), *others[-2:-1], *([root] if root else []), *copies.project_folders(own))
    return list(dict.fromkeys(folders))


def program_of(launch: Launch, root: Path | None) -> Path | None:
    """Find the source of the program that a launch starts."""
    if launch.program:
        return copies.real(launch.program)
    return module_file(launch, launch.entry, root) if launch.entry else None


def is_own(checkout: Checkout, file: Path) -> bool:
    """Whether a file is no module of any release of the framework."""
    _, inside, name = file.as_posix().rpartition(f"/{checkout.package}/")
    return not inside or digest_of_name(f"{checkout.package}/{name}") not in checkout.digests.modules


def started_by(checkout: Checkout, launch: Launch, root: Path | None) -> list[Path]:
    """List the own files in which a launch starts. A config alone may be for any trainer that its project has."""
    if not checkout.own_trainer:
        program = program_of(launch, root)
        return [program] if program and is_own(checkout, program) else []
    if launch.program or launch.entry or not launch.lineage:
        # Such a program is how the values are written, so its reader has followed it to any trainer.
        return [copies.real(file) for file in dict.fromkeys(leaf.file for leaf in launch.own_code) if file]
    top = copies.folders_of(launch)[-1]
    return _trainers_in(checkout, top) if copies.is_project(top) else []


def reads(launch: Launch, root: Path | None, keys: Sequence[str]) -> bool:
    """Whether any code of a launch's repository names a key. A common name counts only after its section's."""
    *sections, name = map(re.escape, keys)
    is_telling = keys[-1] not in NAMES and OWN_NAME.search(keys[-1])
    pattern = rf"\b{name}\b" if is_telling or not sections else rf"\b{sections[-1]}\W{{1,6}}(get\W+)?{name}\b"
    tops = [copies.folders_of(launch)[-1], *([root] if root else [])]
    return any(_names(top, keys[-1], pattern) for top in dict.fromkeys(tops))


@remembered
def _names(top: Path, word: str, pattern: str) -> bool:
    texts = (start_of(file) for file in islice(copies.python_files(top, skip=lambda folder: False), MAX_FILES))
    code = (re.sub(rb"#.*", b"", text) for text in texts if word.encode(errors="replace") in text)
    return any(re.search(pattern.encode(errors="replace"), text) for text in code)


@remembered
def _trainers_in(checkout: Checkout, top: Path) -> list[Path]:
    files = islice(copies.python_files(top, skip=checkout.is_root), MAX_FILES)
    patterns = [re.compile(pattern.encode()) for pattern in checkout.own_trainer]
    return [file for file in files if (data := start_of(file)) and all(each.search(data) for each in patterns)]
