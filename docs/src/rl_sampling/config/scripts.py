"""The launches of a shell script or a Python file. Neither is ever run or imported."""

import re
from dataclasses import replace
from pathlib import Path

from rl_sampling.config import python
from rl_sampling.config.document import Leaf, Unknown, read_bytes
from rl_sampling.config.inheritance import Files
from rl_sampling.config.inputs import Given, with_flags
from rl_sampling.config.launch import Launch
from rl_sampling.config.strays import NAMED
from rl_sampling.errors import Unreadable

MAX_LAUNCHES, MAX_ARGUMENTS = 500, 2000


def launches(files: Files, path: Path, is_python: bool, given: Given, named: bool) -> list[Launch]:
    """`named` is false for a file that was found in a folder, which gives none unless it starts a trainer."""
    if is_python:
        found = _of_python(files, path, given, named)
    else:
        from rl_sampling.config.shell import launches as shell  # only a shell script needs tree-sitter

        found = shell.launches(files, path, given, named)
    if len(found) > MAX_LAUNCHES or any(len(launch.overrides) > MAX_ARGUMENTS for launch in found):
        raise Unreadable(path, f"more than the limit of {MAX_LAUNCHES} launches, or {MAX_ARGUMENTS:,} arguments in one")
    if given.framework and found and all(launch.framework != given.framework for launch in found):
        raise Unreadable(path, f"this launches {found[0].framework}, but --target names {given.framework}")
    found = [launch for launch in found if given.framework in ("", launch.framework)]
    return found or ([_without_launch(path)] if named else [])


def _of_python(files: Files, path: Path, given: Given, named: bool) -> list[Launch]:
    found = []
    for config in python.configs_in(path):
        start = with_flags(files, Launch("trl", str(path), config.line), given)
        lacks_flags = config.parsed and not start.overrides and not start.base
        if not named and (lacks_flags or not (config.parsed or config.values or config.unknown or config.later)):
            continue  # a parser's launch is in another file, and a config with no keyword is a trainer's fallback
        if lacks_flags:
            why = "a flag that this parser reads; add the launch's flags or --config to this command"
            start = replace(start, unknown=(Leaf(Unknown(why), str(path), config.line),))
        launch = python.launch(start, config)
        settling = [
            override for override in start.overrides if not config.parsed or override.name in dict(config.later)
        ]
        found.append(replace(launch, overrides=(*launch.overrides, *settling)))
    return found


def _without_launch(path: Path) -> Launch:
    """Its sampling values, if it has any, are in no layout that is known."""
    setting = re.compile(rf"""^[^#]*?{NAMED}(["']?\s*[=:]| +[.\d$"])""", re.IGNORECASE)
    for number, line in enumerate(read_bytes(path).decode(errors="replace").split("\n"), 1):
        if match := setting.match(line):
            return Launch("", str(path), base={match[1].lower(): Leaf(Unknown("not in a launch"), str(path), number)})
    return Launch("", str(path))
