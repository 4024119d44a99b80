"""Read a verl launch: Hydra overrides, over verl's defaults or over a config file."""

from functools import cache
from pathlib import Path

from rl_sampling.behaviours.model import REMOVE
from rl_sampling.config.document import Leaf, Tree
from rl_sampling.config.launch import Launch
from rl_sampling.config.settings import FLAG, Key, Settings, compose, take, text_at
from rl_sampling.config.strays import Layout
from rl_sampling.config.tree import MISSING, find, merge, put
from rl_sampling.frameworks.verl import CORRECTIONS, ENGINE_MODE, HYDRA, PATHS, ROLLOUT, VAL, Release, defaults
from rl_sampling.parameters import PARAMETERS

#: verl's own top-level configs. The adapter has their sampling defaults.
OWN_CONFIGS = ("ppo_trainer", "ppo_megatron_trainer")
SECTIONS = ("actor_rollout_ref", "trainer", "algorithm")

SAMPLING = {
    **{name: Key(f"{ROLLOUT}.{name}", "training", HYDRA.get(name, REMOVE)) for name in PARAMETERS},
    **{VAL + name: Key(f"{ROLLOUT}.{VAL}{name}", "validation", HYDRA.get(VAL + name, REMOVE)) for name in PARAMETERS},
    **{name: Key(f"{ROLLOUT}.{name}") for name in ("generation_kwargs", "logprobs_mode", ENGINE_MODE)},
}
KEYS = SAMPLING | {
    "name": Key(f"{ROLLOUT}.name", choices=PATHS),
    "mode": Key(f"{ROLLOUT}.mode", choices=("async", "sync")),
    "calculate_log_probs": Key(f"{ROLLOUT}.calculate_log_probs", choices=FLAG),
    **{name: Key(name, choices=FLAG) for name in CORRECTIONS},
}
LAYOUT = Layout(
    tuple(key.name for key in SAMPLING.values()),
    foreign=r"(reward|reward_model|distillation|custom_reward_function|critic)\.|.*\.override_config\.",
    whole=False,
)


def recognises(own: Tree) -> bool:
    defaults = own.get("defaults")
    parents = defaults.value if isinstance(defaults, Leaf) else []
    return "actor_rollout_ref" in own or (isinstance(parents, list) and any(name in parents for name in OWN_CONFIGS))


def parents(path: Path, defaults: Leaf) -> list[Path | None]:
    entries = defaults.value
    if not isinstance(entries, list):
        raise defaults.error("defaults must be a list")
    # An entry with a colon or an @ picks from one of verl's own config groups.
    names = [name.removesuffix(".yaml") for name in entries if isinstance(name, str) and "@" not in name]
    names = [name for name in names if name.rpartition("/")[2] not in OWN_CONFIGS]
    files = [None if name == "_self_" else path.parent / f"{name}.yaml" for name in names]
    return files if None in files else [*files, None]


def fits(settings: Settings, release: Release) -> bool:
    return True


def read(launch: Launch, release: Release, path: str) -> Settings:
    base = merge(_defaults(release.version), launch.base)
    tree, refused = compose(base, launch.overrides, LAYOUT, lambda _: "penalty-needs-a-plus")
    notes, engine = [], find(tree, KEYS["name"].name)
    if not isinstance(engine, Leaf) or engine.value == MISSING:
        tree = put(tree, KEYS["name"].name, None)
        if not path:
            notes.append(f"{KEYS['name'].name} is not set, and verl requires it; vllm was assumed.")
    if text_at(tree, f"{ROLLOUT}.agent.agent_loop_config_path"):
        notes.append("Your own agent loops are not read. The result holds for verl's, which yours may change.")
    model = text_at(tree, "actor_rollout_ref.model.path")
    return Settings(tree, KEYS, take(tree, KEYS), path, refused, (), LAYOUT.strays(tree), model, notes)


@cache
def _defaults(version: str) -> Tree:
    tree: Tree = {}
    for key, value in defaults(Release(version)).items():
        tree = put(tree, KEYS[key].name, Leaf(value))
    return tree
