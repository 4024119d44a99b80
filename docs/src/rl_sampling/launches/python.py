"""The launches of a Python file or a notebook: one for each config that a trainer gets."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from rl_sampling.frameworks.registry import IN_TURN, flag_names
from rl_sampling.launches import leftovers, others
from rl_sampling.launches.configs import launch_of
from rl_sampling.launches.given import Given
from rl_sampling.read import arguments
from rl_sampling.read.document import Unknown
from rl_sampling.read.inheritance import Files
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.python import file as python
from rl_sampling.read.python.construction import Construction
from rl_sampling.read.python.invocation import Invocation
from rl_sampling.read.python.library import Library
from rl_sampling.read.shell import paths
from rl_sampling.read.tree import find

_LACKS_FLAGS = Unknown("a flag that this parser reads; add the launch's flags or --config to this command")
_AT_DEFAULTS = "The file's own flags are taken at their defaults. If the launch passes any, add them to this command."
#: Lists the configs that some Python code makes of a library's.
Finder = Callable[[Library, Invocation], list[Construction]]


def launches(files: Files, path: Path, given: Given, *, named: bool) -> list[Launch]:
    if path.suffix.lower() == ".ipynb":
        from rl_sampling.launches import notebooks  # imported only when used

        return notebooks.launches(files, path, given, partial(_of_code, files, path, given, named=named), named=named)
    found = others.of_python(path) or _of_code(files, path, given, partial(python.configs_in, path), named=named)
    gap = leftovers.spawned(path)
    return [*found, leftovers.unread(path, gap.place.line, gap)] if gap else found


def _of_code(
    files: Files, path: Path, given: Given, configs: Finder, requirements: tuple[str, ...] = (), *, named: bool
) -> list[Launch]:
    words = arguments.typed(given.words)
    invocation = Invocation(lambda name: paths.located(name, None, path), words, may_be_imported=True)
    # The words after `--` reach a parser too.
    settings = [each for each in arguments.parse(words, flag_names).settings if each.name != "config"]
    found = []
    for framework in (each for each in IN_TURN if each.signs.library):
        assert framework.signs.library
        library = framework.signs.library()
        # A script may train only if a flag tells it to.
        for config in configs(library, invocation) or configs(library, invocation._replace(words=None)):
            start = Launch(framework.name)
            if config.parsing:
                start = launch_of(files, given.config, settings, framework.name)
            takes_flags = config.parsing is not None and config.parsing.words is None
            lacks_flags = takes_flags and not start.overrides and not start.base
            if not named and (lacks_flags or _is_anothers(config, path)):
                continue
            line = config.line if config.file == str(path) else None
            start = replace(
                start, framework=framework.name, file=str(path), line=line, form="flags", requirements=requirements
            )
            if lacks_flags:
                start = start.with_unknown(_LACKS_FLAGS, config.file, config.line)
            elif config.own_flags is not None and not given.words:
                start = replace(start, notes=(_AT_DEFAULTS,))
            launch = python.launch(start, config, library)
            edits = [each for each in given.overrides if _is_edit(each, config)]
            found.append(replace(launch, overrides=(*launch.overrides, *edits)))
    return found


def _is_anothers(config: Construction, path: Path) -> bool:
    """Whether a config is only a fallback, or is made for a caller in another file."""
    is_bare = not (config.parsing or config.values)
    if config.uncalled:
        needs_caller = bool(config.unknown) and not config.is_taken
        return is_bare or needs_caller or config.file != str(path)
    return is_bare and not (config.is_taken or config.unknown)


def _is_edit(override: Override, config: Construction) -> bool:
    """Whether a setting on the checker's command line stands for an edit of the file, which no parser has read."""
    written = find(config.values, override.name)
    if isinstance(getattr(written, "value", None), Unknown):
        return True
    is_parsed = config.parsing is not None and config.parsing.words is None
    return not is_parsed and override.name not in (config.own_flags or ())
