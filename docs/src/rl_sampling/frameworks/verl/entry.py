"""What a verl launch starts, and the config that it starts from."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.trees import copies, programs
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.frameworks.verl.checkout import CHECKOUT
from rl_sampling.read import hydra_defaults
from rl_sampling.read.document import Tree, parse, plain, read_bytes
from rl_sampling.read.inheritance import Files
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch

#: verl's own top-level configs. The adapter has their sampling defaults.
OWN_CONFIGS = ("ppo_trainer", "ppo_megatron_trainer")
#: By a pattern for the end of the module's name: the adapter's name for it, and its default config.
ENTRY_POINTS = {
    r"verl\.trainer\.main_ppo(_sync|_v0)?": ("", "ppo_trainer"),
    r"verl\.trainer\.main_generation_server": ("generation-server", "ppo_trainer"),
    r"verl\.trainer\.main_generation": ("generation", "generation"),
    r"dapo\.(src\.)?main_dapo": ("dapo", "dapo_trainer"),
    r"one_step_off_policy\.main_ppo": ("one-step-off", "one_step_off_ppo_trainer"),
    r"fully_async_policy\.fully_async_main": ("fully-async", "fully_async_ppo_trainer"),
}
_HYDRA_MAIN = re.compile(r"\n@hydra\.main\(([^@]{0,500}?)\)\s*\ndef ")
#: What shows that a program of the user's own trains.
_TRAINS = re.compile(r"\.fit\(|\brun_ppo\(")


class Entry(NamedTuple):
    #: The adapter's name for it: none for one that trains as `main_ppo` does, and the module's own if it is not known.
    name: str
    #: The launch's config file, over its parents. verl's own configs add nothing here.
    base: Tree
    #: The name of a config that the launch needs and that is not on this disk.
    not_found: str = ""
    #: Whether its config is one of those for Megatron.
    megatron: bool = False
    #: Whether its config has no parent, and so none of the keys of verl's own but those that it repeats.
    is_whole: bool = False

    @property
    def verls_config(self) -> str:
        """The one of verl's own configs that it starts from."""
        return "generation" if self.name == "generation" else OWN_CONFIGS[1] if self.megatron else OWN_CONFIGS[0]

    @property
    def has_known_keys(self) -> bool:
        """Whether it can be told which keys its config has, and so which overrides Hydra refuses."""
        return not self.not_found and self.name in (name for name, _ in ENTRY_POINTS.values())


class _Main(NamedTuple):
    """What a program's `@hydra.main` says. A part that is no plain text is empty."""

    folder: str = ""
    config: str = ""
    trains: bool = False


def entry_of(launch: Launch, root: Path | None) -> Entry:
    """`root` is that of the launch's copy of verl."""
    program = programs.program_of(launch, root)
    main = _main_of(program) if program else _Main()
    name, default = _named(launch.entry or "verl.trainer.main_ppo", program, main)
    config = launch.config_name or main.config or default
    base, lineage = launch.base, launch.lineage
    if not lineage:
        file = next(filter(os.path.isfile, _config_files(launch, root, program, main, config)), None)
        if file and not _is_verls(config, file.parent.as_posix()):
            try:
                base, lineage = _inherited(file)
            except Unreadable:
                if program and programs.is_own(CHECKOUT, program):  # it may give Hydra more places to look
                    return Entry(name, base, not_found=config)
                raise
        elif not file and not _is_verls(config, launch.config_path):
            return Entry(name, base, not_found=config)
    chosen = [_groups(read_bytes(file)) for file in lineage if file.is_file()] if lineage else [config]
    is_whole = not launch.lineage and not any(chosen)
    return Entry(name, base, megatron=any("megatron" in text for text in chosen), is_whole=is_whole)


def _named(entry: str, program: Path | None, main: _Main) -> tuple[str, str]:
    """Give the adapter's name for an entry point, and its default config.

    A program of the user's own is judged as the one of verl's that it stands in for, and then compared with it.
    """
    module = entry.removesuffix(".py").replace("/", ".")
    for pattern, known in ENTRY_POINTS.items():
        if re.search(rf"(^|\.){pattern}$", module):
            return known
    if program and main.config and programs.is_own(CHECKOUT, program):
        if main.config == "generation":
            return "generation", main.config
        if main.trains:
            return "", main.config
    return entry, OWN_CONFIGS[0]


@remembered
def _main_of(program: Path) -> _Main:
    text = start_of(program).decode(errors="replace").replace("\r", "")
    decorator = _HYDRA_MAIN.search(text)
    given = dict(re.findall(r"""(\w+) ?= ?["']([^"']*)["']\s*(?:,|$)""", decorator[1])) if decorator else {}
    config = given.get("config_name", "").removesuffix(".yaml")
    return _Main(given.get("config_path", ""), config, trains=bool(_TRAINS.search(text)))


def _is_verls(config: str, folder: str) -> bool:
    """Whether a config is one that verl ships, given the folder that it is in, or is said to be in."""
    is_named_so = config.rpartition("/")[2].removeprefix("_generated_") in (*OWN_CONFIGS, "generation")
    return is_named_so and bool(re.fullmatch(r"(\./)?(config)?/?|(.*/)?verl/trainer/config/?", folder))


def _config_files(launch: Launch, root: Path | None, program: Path | None, main: _Main, config: str) -> Iterator[Path]:
    """List where a config may be, beginning where Hydra looks."""
    folder = launch.config_path or main.folder or "config"
    if program:
        yield Path(os.path.normpath(program.parent / folder / f"{config}.yaml"))
    if folder.startswith("pkg://"):
        yield from programs.places_of(launch, f"{folder.removeprefix('pkg://').replace('.', '/')}/{config}.yaml", root)
    elif not _is_verls(OWN_CONFIGS[0], launch.config_path):
        yield from programs.places_of(launch, f"{folder}/{config}.yaml", root)


@remembered
def _inherited(file: Path) -> tuple[Tree, tuple[Path, ...]]:
    composed = hydra_defaults.compose(Files(), Path(copies.shown(file)), (), OWN_CONFIGS)
    return composed.tree, tuple(composed.lineage)


@lru_cache(maxsize=64)
def _groups(data: bytes) -> str:
    """A file's `defaults`, as text."""
    own = parse(data, "")
    return str(plain(own["defaults"])) if isinstance(own, dict) and "defaults" in own else ""
