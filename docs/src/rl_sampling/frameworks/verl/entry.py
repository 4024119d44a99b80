"""What a verl launch starts, and the defaults that its checkout gives it."""

import os
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks.trees import copies
from rl_sampling.frameworks.verl.checkout import CHECKOUT
from rl_sampling.read import hydra_defaults
from rl_sampling.read.document import Tree, parse, plain, read_bytes
from rl_sampling.read.inheritance import Files
from rl_sampling.read.launch import Launch
from rl_sampling.read.tree import merge, put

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
#: The files of a checkout that hold the sections which bear on sampling. Old releases have only the first.
SECTION_FILES = {
    "ppo_trainer.yaml": "",
    "rollout/rollout.yaml": "actor_rollout_ref.rollout",
    "actor/actor.yaml": "actor_rollout_ref.actor",
    "algorithm/rollout_correction.yaml": "algorithm.rollout_correction",
}


class Entry(NamedTuple):
    #: The adapter's name for it: none for `main_ppo`, and the module's own for one that is not known.
    name: str
    #: The launch's config file, over its parents. verl's own configs add nothing here.
    base: Tree
    #: The name of a config that the launch needs and that is not on this disk.
    not_found: str = ""
    #: Whether its config is one of those for Megatron.
    megatron: bool = False

    @property
    def has_known_keys(self) -> bool:
        """Whether it can be told which keys its config has, and so which overrides Hydra refuses."""
        return not self.not_found and self.name in (name for name, _ in ENTRY_POINTS.values())


def entry_of(launch: Launch) -> Entry:
    module = (launch.entry or "verl.trainer.main_ppo").removesuffix(".py").replace("/", ".")
    known = (entry for pattern, entry in ENTRY_POINTS.items() if re.search(rf"(^|\.){pattern}$", module))
    name, default = next(known, (launch.entry, OWN_CONFIGS[0]))
    config = launch.config_name or default
    base, lineage = launch.base, launch.lineage
    if not lineage and not _is_own(config):
        file = _config_file(launch, module, config)
        if file is None:
            return Entry(name, base, not_found=config)
        base, lineage = _inherited(file)
    chosen = [_groups(read_bytes(file)) for file in lineage if file.is_file()] if lineage else [config]
    return Entry(name, base, megatron=any("megatron" in text for text in chosen))


def checkout_defaults(launch: Launch, version: str) -> Tree:
    """The sections as the launch's checkout has them. A fork's differ from verl's."""
    roots = copies.trees_of(CHECKOUT, launch)
    return _sections(roots[0]) if roots else {}


def _is_own(config: str) -> bool:
    return config.rpartition("/")[2].removeprefix("_generated_") in (*OWN_CONFIGS, "generation")


def _config_file(launch: Launch, module: str, config: str) -> Path | None:
    """Find a config as Hydra does, from the folder of the entry point's module."""
    source = f"{module.replace('.', '/')}.py"
    root = _root(launch, source)
    file = root and (root / source).parent / (launch.config_path or "config") / f"{config}.yaml"
    return Path(os.path.normpath(file)) if file and os.path.isfile(file) else None


def _root(launch: Launch, marker: str) -> Path | None:
    """The nearest folder that has a file. Nothing says where a script is started from, so its own is tried too."""
    starts = (os.path.dirname(launch.file or ""), launch.folder)
    return next(filter(None, (_holder(Path(os.path.abspath(start)), marker) for start in starts)), None)


@cache
def _holder(folder: Path, marker: str) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.isfile(each / marker)), None)


@cache
def _inherited(file: Path) -> tuple[Tree, tuple[Path, ...]]:
    composed = hydra_defaults.compose(Files(), file, (), OWN_CONFIGS)
    return composed.tree, tuple(composed.lineage)


@lru_cache(maxsize=64)
def _groups(data: bytes) -> str:
    """A file's `defaults`, as text."""
    own = parse(data, "")
    return str(plain(own.get("defaults", {}))) if isinstance(own, dict) else ""


@cache
def _sections(root: Path) -> Tree:
    tree: Tree = {}
    for name, section in SECTION_FILES.items():
        file = root / "verl/trainer/config" / name
        if file.is_file() and isinstance(own := parse(read_bytes(file), str(file)), dict):
            tree = merge(tree, put({}, section, own) if section else own)
    return tree
