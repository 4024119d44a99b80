"""The signs by which a framework's launches are recognised, in a script, a folder or on the command line."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rl_sampling.frameworks.program import Program
from rl_sampling.read.arguments import FlagNames
from rl_sampling.read.kinds import Kind
from rl_sampling.read.launch import Launch
from rl_sampling.read.python.library import Library


class Flags(NamedTuple):
    """For a framework that takes its settings as `--top_p 0.9`."""

    #: Flags that no other framework has.
    telling: tuple[str, ...]
    names: FlagNames


class JobScript(NamedTuple):
    """A framework's own script for a scheduler. It is not read, since all that it does is run some code."""

    name: str
    #: The variable that holds that code.
    variable: str
    #: A pattern for the settings, beside the sampling keys, that make a caller more than a generic launcher.
    settings: str


def _none(program: Program) -> list[Launch]:
    return []


@dataclass(frozen=True, kw_only=True)
class Signs:
    #: The launches of a program that shows itself to be this framework's.
    surely: Callable[[Program], list[Launch]]
    #: Those of one that only looks so. It is asked if no framework is sure.
    probably: Callable[[Program], list[Launch]] = _none
    #: A pattern for the text by which a shell script shows a launch, even where that cannot be followed.
    launch: str
    #: A folder's file of one of these kinds is parsed only if it holds some framework's pattern.
    words: Mapping[Kind, str]

    #: Its own commands, whose next word says what to run.
    commands: tuple[str, ...] = ()
    job_scripts: tuple[JobScript, ...] = ()
    flags: Flags | None = None
    #: Describes its Python classes. It is called only for a Python file.
    library: Callable[[], Library] | None = None

    #: Top-level sections that no other framework has, so that an override in one shows the framework.
    own_sections: tuple[str, ...] = ()
    #: Top-level keys of which each of its configs has one. Without any, all that is not empty counts.
    top_level: tuple[str, ...] = ()
    #: Top-level keys that may be its own or another program's, so that the user is asked.
    hints: tuple[str, ...] = ()
    #: Top-level keys that show a config to train, where programs that only sample take the same kind of config.
    training_keys: tuple[str, ...] = ()
    #: The names of the Hydra configs that it ships, the default first. Its adapter has their sampling values.
    hydra_configs: tuple[str, ...] = ()
    #: Whether a launch has no defaults but those in its config file.
    needs_file: bool = False
