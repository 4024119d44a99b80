"""What the reader has to know of a framework that is configured from Python."""

from collections.abc import Collection
from typing import NamedTuple


class Library(NamedTuple):
    #: As it is imported, and as a message names it.
    package: str
    title: str
    #: Its config classes, and those of them whose names count wherever they are imported from.
    configs: Collection[str]
    well_known: Collection[str]
    #: Its trainer classes that have an adapter, and a pattern for the names of other packages' versions of them.
    trainers: Collection[str]
    trainer_pattern: str
    #: The classes that fill a config class from the command line's flags.
    parsers: Collection[str]
    #: The key of the checkpoint, which a trainer is given as `model`.
    model_key: str
    #: Keywords that hand the sampling to other code.
    hooks: Collection[str]
    #: The attributes in which a trainer keeps its copy of the sampling values.
    copies: Collection[str]
    #: How the names start of the methods with which a trainer samples, and scores what it sampled.
    sampling_methods: tuple[str, ...]
    #: The methods in which some releases sample.
    mixed_methods: Collection[str]
