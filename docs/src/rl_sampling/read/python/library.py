"""What the reader has to know of a framework that is configured from Python."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from rl_sampling.read.launch import Launch
from rl_sampling.read.python.construction import Construction


class Library(NamedTuple):
    #: As it is imported, and as a message names it.
    package: str
    title: str
    #: Its config classes, and those of them whose names count wherever they are imported from.
    configs: Collection[str]
    well_known: Collection[str]
    #: Its trainer classes that have an adapter, each with the config class that it takes.
    trainers: dict[str, str]
    #: A pattern for the dotted names of its other trainers that go by the same names.
    variants: str
    #: Packages that patch it. Their code is not read, so the framework has to account for them itself.
    wrappers: Collection[str]
    #: Other frameworks' packages. They are not followed, and their classes of the same names are not its own.
    foreign: Collection[str]
    #: The classes that fill a config class from the command line's flags.
    parsers: Collection[str]
    #: The fields of its config classes in any release, and those that matter here and that all recent releases have.
    fields: Collection[str]
    lasting: Collection[str]
    #: The fields that can change a verdict, and those that hold a mapping of further sampling values.
    deciding: Collection[str]
    mappings: Collection[str]
    #: The key of the checkpoint, which a trainer is given as `model`.
    model_key: str
    #: A trainer's keywords that hand the sampling to other code.
    hooks: Collection[str]
    #: The attributes in which a trainer keeps its copy of the sampling values.
    copies: Collection[str]
    #: How the names start of the methods with which a trainer samples, and scores what it sampled.
    sampling_methods: tuple[str, ...]
    #: The methods that may do so among other things.
    mixed_methods: Collection[str]
    #: Adds to a launch what only the framework can make of a script.
    amend: Callable[[Launch, Construction], Launch]

    @property
    def classes(self) -> set[str]:
        """The names of its config classes and its trainers."""
        return {*self.configs, *self.trainers}

    def __hash__(self) -> int:
        return hash(self.package)
