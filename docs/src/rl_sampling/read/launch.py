"""One launch of a trainer, as it was written: in a config file, a script or on the command line."""

from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import Literal, NamedTuple

from rl_sampling.read.document import Leaf, Tree, Unknown
from rl_sampling.read.environment import NO_EXPORTS, Environment
from rl_sampling.read.overrides import Override

#: How the user writes a value: `top_p=0.9` for Hydra, `--top_p 0.9`, or `top_p=0.9` in a Python call.
Form = Literal["overrides", "flags", "keywords"]


class Lenience(Enum):
    """Which unknown keys the parser of a launch's flags and config file is told to pass over."""

    STRICT = ""
    #: Those of the file, but not of the command line.
    FILE = "file"
    ANY = "any"
    #: The launch is one of the framework's own scripts, so its release decides.
    AS_SHIPPED = "as shipped"


class ServerCommand(NamedTuple):
    """A command that starts a vLLM server."""

    #: `vllm` for vLLM's own command, or else the framework's command that wraps it.
    program: str
    flags: tuple[Override, ...]
    #: Set where it may have flags that could not be read.
    unknown: Leaf | None = None


@dataclass(frozen=True)
class Launch:
    framework: str
    #: The file that the user named, and the line of the launch if that is a script.
    file: str | None = None
    line: int | None = None
    #: The config file's keys, over those of its parents.
    base: Tree = field(default_factory=dict)
    #: The config file and its parents, the nearest first.
    lineage: tuple[Path, ...] = ()
    overrides: tuple[Override, ...] = ()
    #: Arguments of which not even the key is known without running. Each holds an `Unknown`.
    unknown: tuple[Leaf, ...] = ()
    #: Sampling settings that stand after the launch's command has ended, so that it never gets them.
    cut_off: tuple[Override, ...] = ()
    #: The vLLM servers that the same script starts before it.
    servers: tuple[ServerCommand, ...] = ()
    environment: Environment = NO_EXPORTS
    #: Keys that the user's own Python classes declare.
    declared: frozenset[str] = frozenset()
    lenience: Lenience = Lenience.STRICT
    #: What is started, where that is known: a module, a script's path or a config class.
    entry: str = ""
    #: Hydra's `--config-name`, without a suffix.
    config_name: str = ""
    #: Hydra's `--config-path`. Unless it is absolute, it starts from the entry module's folder.
    config_path: str = ""
    #: The launch's working directory.
    folder: Path = Path()
    form: Form = "overrides"
    #: The source of the program that is started, if it is on this disk.
    program: Path | None = None
    #: The repository's own code that samples or scores in the framework's place. Each holds an `Unknown`.
    own_code: tuple[Leaf, ...] = ()
    #: For a launch of no known `framework`: the name of the one that it is for. `base` then has its sampling values.
    other: str = ""
    #: What the file itself installs, as a notebook does. Each is a requirement as pip takes it, such as `name==1.2`.
    requirements: tuple[str, ...] = ()
    #: What reading it assumed, in sentences.
    notes: tuple[str, ...] = ()

    def with_unknown(self, why: Unknown, file: str | None, line: int | None) -> "Launch":
        """Add a part of which nothing is known, and which may therefore set any value."""
        return replace(self, unknown=(*self.unknown, Leaf(why, file, line)))
