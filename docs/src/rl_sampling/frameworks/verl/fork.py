"""What a copy of verl says of its own config. A fork changes defaults, and adds keys."""

import re
from contextlib import suppress
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.checkouts import text_of
from rl_sampling.frameworks.trees import copies
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.frameworks.verl.keys import names
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.read import hydra_defaults
from rl_sampling.read.document import Tree, parse, read_bytes
from rl_sampling.read.inheritance import Files
from rl_sampling.read.tree import find, merge, put

CONFIGS = "verl/trainer/config"
#: The files that hold the sections which bear on sampling. Old releases have only their top-level configs.
SECTION_FILES = {
    "rollout/rollout": "actor_rollout_ref.rollout",
    "actor/actor": "actor_rollout_ref.actor",
    "model/hf_model": "actor_rollout_ref.model",
    "algorithm/rollout_correction": "algorithm.rollout_correction",
}


@remembered
def sections(root: Path, config: str) -> Tree:
    """Give the sections of one of a copy's top-level configs that bear on sampling."""
    tree: Tree = {}
    for name, section in (*(() if config == "generation" else SECTION_FILES.items()), (config, "")):
        file = root / CONFIGS / f"{name}.yaml"
        if file.is_file() and isinstance(own := parse(read_bytes(file), copies.shown(file)), dict):
            tree = merge(tree, put({}, section, own) if section else own)
    return tree


def has_key(root: Path, config: str, name: str) -> bool:
    """Whether one of a copy's configs has a key. All of it is composed only if those sections lack the key."""
    return find(sections(root, config), name) is not None or find(_whole(root, config), name) is not None


def lacks_key(root: Path, config: str, name: str) -> bool:
    """Whether a copy's config, composed as Hydra does it, is known to lack a key."""
    whole = _whole(root, config)
    return bool(whole) and find(whole, name) is None


@remembered
def _whole(root: Path, config: str) -> Tree:
    with suppress(Unreadable):
        return hydra_defaults.compose(Files(), root / CONFIGS / f"{config}.yaml", (), ()).tree
    return {}


@remembered
def fields(release: Release, config_class: str) -> frozenset[str]:
    """Name the fields of `RolloutConfig` or `SamplingConfig`. A fork's own go with it to another release."""
    listed = names(config_class, release.like)
    own = _fields(release.root, config_class) if release.root else frozenset()
    if not own:
        return listed
    return own if release.is_tree else listed | (own - names(config_class))


@remembered
def _fields(root: Path, config_class: str) -> frozenset[str]:
    source = text_of(root / "verl/workers/config/rollout.py")
    body = re.search(rf"\bclass {config_class}\b(.*?)(\nclass |\Z)", source, re.DOTALL)
    return frozenset(["_target_", *re.findall(r"\n    (\w+) ?:", body[1])] if body else [])
