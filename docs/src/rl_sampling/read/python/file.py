"""The configs that a Python file makes, and the launch that each amounts to."""

from dataclasses import replace
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import read_bytes
from rl_sampling.read.launch import Launch, Lenience
from rl_sampling.read.overrides import Override
from rl_sampling.read.python import source
from rl_sampling.read.python.configs import Construction, Finder
from rl_sampling.read.python.library import Library


def configs_in(path: Path, library: Library) -> list[Construction]:
    data = read_bytes(path)
    if not any(name.encode() in data for name in library.configs) and b"\0" not in data:  # UTF-16 would hide the names
        return []
    try:
        return list(Finder(str(path), source.parse(data, path), library).configs())
    except RecursionError:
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
