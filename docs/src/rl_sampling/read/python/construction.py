"""What the reader finds: one config, as a trainer gets it."""

from collections.abc import Sequence
from typing import NamedTuple

from rl_sampling.read.document import Leaf, Tree
from rl_sampling.read.launch import Lenience
from rl_sampling.read.shell.words import Word


class Parsing(NamedTuple):
    """How a parser fills a config from the command line."""

    lenience: Lenience
    #: The arguments that the script gives it in place of the launch's, if it does, and the config file among them.
    words: Sequence[Word] | None = None
    file: Tree | None = None


class Construction(NamedTuple):
    #: The library's class.
    name: str
    file: str
    line: int | None
    #: The values that the script gives. For a parsed config, they replace those of the flags.
    values: Tree
    #: For a parsed config: the values that the flags replace.
    defaults: Tree
    parsing: Parsing | None
    #: Code that may set any key, and code that samples or scores in the library's place.
    unknown: tuple[Leaf, ...]
    own_code: tuple[Leaf, ...]
    #: The fields that the script's own classes and parsers declare.
    declared: frozenset[str]
    #: The flags that the script's own parsers take. It is None if it has no parser of its own.
    own_flags: frozenset[str] | None
    #: The keywords with which the trainer's model is loaded, if that is seen.
    loading: Tree | None
    #: What the script sets in its model's own generation config.
    model_changes: Tree
    #: The dotted names that it imports from outside its repository, in order.
    imports: tuple[str, ...]
    #: The environment variables that it sets.
    exports: frozenset[str]
    #: Whether it is made in a function that the file itself never calls.
    uncalled: bool
    #: Whether a trainer is seen to take it.
    is_taken: bool = False
    #: Whether the script samples with it and never trains, as an evaluation does.
    only_samples: bool = False
