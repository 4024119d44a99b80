"""Read a launch of Toy."""

from collections.abc import Sequence
from pathlib import Path

from rl_sampling.frameworks.settings import Key, Settings, take
from rl_sampling.read.document import Tree
from rl_sampling.read.inheritance import Composed, Files
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override

from .facts import Facts
from .keys import DEFAULTS, STEPS
from .releases import Release

_KEYS = {name: Key(name, "training", off) for name, off in DEFAULTS.items()}


def recognises(own: Tree) -> bool:
    return STEPS in own


def load(files: Files, path: Path, overrides: Sequence[Override]) -> Composed:
    return Composed(files.mapping(path), [path], list(overrides))


def read(launch: Launch, release: Release, path: str) -> Settings[Facts]:
    tree = launch.base
    for override in launch.overrides:
        tree = override.apply(tree)
    leaves = take(tree, _KEYS, launch.environment)
    return Settings(tree=tree, keys=_KEYS, leaves=leaves, facts=Facts(trains=launch.entry != "eval"), hydra=False)


def fits(settings: Settings[Facts], release: Release) -> bool:
    return True
