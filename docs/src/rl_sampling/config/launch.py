"""One launch of a trainer, as it was written: in a config file, a script or on the command line."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rl_sampling.config.document import Leaf, Tree, Unknown
from rl_sampling.config.overrides import Override

#: How the user writes a value: `top_p=0.9` for Hydra, `--top_p 0.9`, or `top_p=0.9` in a Python call.
Form = Literal["overrides", "flags", "keywords"]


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
    #: The flags of each vLLM server that the same script starts.
    servers: tuple[tuple[Override, ...], ...] = ()
    #: The variables that the script exports to it. `*` stands for any other, where those are not known either.
    environment: Mapping[str, str | Unknown] = field(default_factory=dict)
    #: Keys that the user's own Python classes declare.
    declared: frozenset[str] = frozenset()
    #: What TRL's parser is told to pass over: the `file`'s unknown keys, `any` unknown key or flag, or nothing.
    #: None leaves that to the release, for one of TRL's own scripts.
    passes_over: str | None = ""
    #: What is started, where that is known: a module, a script's path or a config class.
    entry: str = ""
    #: Hydra's `--config-name`, without a suffix.
    config_name: str = ""
    #: Hydra's `--config-path`. Unless it is absolute, it starts from the entry module's folder.
    config_path: str = ""
    #: The launch's working directory.
    folder: Path = Path()
    form: Form = "overrides"
    #: What reading it assumed, in sentences.
    notes: tuple[str, ...] = ()
