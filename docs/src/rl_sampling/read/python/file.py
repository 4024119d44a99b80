"""The configs that a Python file makes, and the launch that each amounts to."""

import ast
import warnings
from dataclasses import replace
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import read_bytes
from rl_sampling.read.launch import Launch, Lenience
from rl_sampling.read.overrides import Override
from rl_sampling.read.python.configs import Construction, Finder
from rl_sampling.read.python.library import Library


def configs_in(path: Path, library: Library) -> list[Construction]:
    data = read_bytes(path)
    if not any(name.encode() in data for name in library.configs) and b"\0" not in data:  # UTF-16 would hide the names
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(data)
        return list(Finder(str(path), module, library).configs())
    except (SyntaxError, ValueError) as error:
        cause = "not UTF-8 text" if b"\0" in data else f"cannot be read as Python: {getattr(error, 'msg', error)}"
        raise Unreadable(path, cause, getattr(error, "lineno", None)) from None
    except (RecursionError, MemoryError):  # the parser raises the second when its stack is full
        raise Unreadable(path, "nested too deeply, or a name stands for itself") from None


def launch(start: Launch, config: Construction) -> Launch:
    """A launch of the file that makes this config. Only a parser takes the settings of `start`."""
    if not config.parsed:
        start = replace(start, form="keywords", base={}, lineage=(), overrides=(), unknown=())
    later = [Override("", key, "...", str(leaf.file), leaf.line, leaf.value) for key, leaf in config.later]
    return replace(
        start,
        entry=config.name,
        lenience=config.lenience if config.parsed else Lenience.STRICT,
        declared=config.declared,
        base=config.values | start.base,
        overrides=(*start.overrides, *later),
        unknown=(*start.unknown, *config.unknown),
        notes=(*start.notes, *config.notes),
    )
