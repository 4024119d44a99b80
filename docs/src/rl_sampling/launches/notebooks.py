"""The launches of a notebook: those of its Python, and those that its shell commands start."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.others import words
from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.launches import leftovers, others
from rl_sampling.launches.given import Given
from rl_sampling.read.inheritance import Files
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch
from rl_sampling.read.python import file as python
from rl_sampling.read.python import notebook as notebooks
from rl_sampling.read.python.construction import Construction
from rl_sampling.read.python.invocation import Invocation
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.notebook import Notebook

_STARTS_A_PROGRAM = "|".join([*(each.signs.launch for each in IN_TURN), words(), r"\.(py|sh)\b| -m |sbatch"]).encode()
_ABOUT_TRAINING = "|".join(each.signs.words.get("python", "(?!)") for each in IN_TURN).encode()
#: Gives the launches of Python code, from a function that lists its configs, and from what it installs.
OfCode = Callable[[Callable[[Library, Invocation], list[Construction]], tuple[str, ...]], list[Launch]]


def launches(files: Files, path: Path, given: Given, of_code: OfCode, *, named: bool) -> list[Launch]:
    try:
        notebook = notebooks.read(path)
    except Unreadable:
        if named or re.search(_ABOUT_TRAINING, start_of(path)):
            raise
        return []

    def configs(library: Library, invocation: Invocation) -> list[Construction]:
        names = python.class_names(library)
        is_named = python.may_make(path, notebook.code.encode(errors="replace"), library)
        for error, text in notebook.broken:  # a cell that cannot run matters only if it was meant to
            if names.search(text.encode(errors="replace")) or (is_named and leftovers.SAMPLING_VALUE.search(text)):
                raise error
        # A file that the notebook writes is started by one of its commands, with flags that are not followed here.
        own = invocation._replace(words=None) if notebook.writes_python and not given.words else invocation
        return python.configs_of(notebook.python, library, own) if is_named else []

    found = others.of_module(path, notebook.python.module) or of_code(configs, notebook.requirements)
    if re.search(_STARTS_A_PROGRAM, notebook.shell):
        from rl_sampling.launches import shell  # only shell code needs tree-sitter

        started = shell.launches(files, path, given, named=named and not found, code=notebook.shell)
        found += [each for each in started if each.framework or each.other or each.unknown]
    if gap := leftovers.spawned_by(notebook.python):
        found.append(leftovers.unread(path, gap.place.line, gap))
    if not found and named:
        return [_without_launch(path, notebook)]
    return [_placed(launch, notebook) for launch in found]


def _placed(launch: Launch, notebook: Notebook) -> Launch:
    cell = notebook.cell_at(launch.line) if launch.line else None
    notes = [f"Lines are those of the notebook's file. Line {launch.line} is in cell {cell}."] if cell else []
    requirements = launch.requirements or notebook.requirements
    return replace(launch, requirements=requirements, notes=(*launch.notes, *notes))


def _without_launch(path: Path, notebook: Notebook) -> Launch:
    python_lines = zip(notebook.python.lines, notebook.code.split("\n"), strict=False)
    return leftovers.without_launch(path, [*python_lines, *enumerate(notebook.shell.decode().split("\n"), 1)])
