"""The launches of a Python file: one for each config that it makes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.launches import others
from rl_sampling.launches.configs import launch_of
from rl_sampling.launches.given import Given
from rl_sampling.read.document import Unknown
from rl_sampling.read.inheritance import Files
from rl_sampling.read.launch import Launch
from rl_sampling.read.python import file as python
from rl_sampling.read.python.configs import Construction

_LACKS_FLAGS = Unknown("a flag that this parser reads; add the launch's flags or --config to this command")


def launches(files: Files, path: Path, given: Given, *, named: bool) -> list[Launch]:
    if own := others.of_python(path):
        return own
    found = []
    for framework, config in _configs(path):
        flags = launch_of(files, given.config, given.overrides, framework)
        start = replace(flags, framework=framework, file=str(path), line=config.line, form="flags")
        lacks_flags = config.parsed and not start.overrides and not start.base
        is_bare = not (config.parsed or config.values or config.unknown or config.later)
        if not named and (lacks_flags or is_bare):
            continue  # a parser's launch is in another file, and a config with no keyword is a trainer's fallback
        if lacks_flags:
            start = start.with_unknown(_LACKS_FLAGS, str(path), config.line)
        launch = python.launch(start, config)
        settling = [each for each in start.overrides if not config.parsed or each.name in dict(config.later)]
        found.append(replace(launch, overrides=(*launch.overrides, *settling)))
    return found


def _configs(path: Path) -> Iterator[tuple[str, Construction]]:
    for framework in IN_TURN:
        if library := framework.signs.library:
            yield from ((framework.name, config) for config in python.configs_in(path, library()))
