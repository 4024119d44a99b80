"""Read a verl launch: Hydra overrides, over verl's defaults or over a config file."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from rl_sampling.behaviours.model import REMOVE
from rl_sampling.config.document import Leaf, Tree, Unknown
from rl_sampling.config.launch import Launch
from rl_sampling.config.overrides import Override
from rl_sampling.config.settings import FLAG, Key, Refusal, Settings, compose, take, text_at
from rl_sampling.config.strays import Layout
from rl_sampling.config.tree import MISSING, find, merge, put
from rl_sampling.config.verl_entry import OWN_CONFIGS as OWN_CONFIGS
from rl_sampling.config.verl_entry import Entry, checkout_defaults, entry_of
from rl_sampling.frameworks import verl
from rl_sampling.frameworks.verl_config import CORRECTION, HYDRA, ROLLOUT, TIS_CAP, VAL, defaults, full_name, names
from rl_sampling.frameworks.verl_releases import Release
from rl_sampling.frameworks.verl_rollout import CUSTOM_CODE, GREEDY, OWN_LOOPS
from rl_sampling.frameworks.verl_trainer import BYPASS, TEACHER, TEACHERS, VETO
from rl_sampling.parameters import PARAMETERS

SECTIONS = ("actor_rollout_ref", "trainer", "algorithm")
#: `main_generation` has its rollout section at the top, with these defaults.
GENERATION = {"top_p": 0.7, "top_k": 50}

#: Each switch, with one value of each kind that it can have.
SWITCHES: dict[str, tuple[Any, ...]] = {
    "name": verl.PATHS,
    "mode": ("async", "sync"),
    "n": (1, 2),
    "calculate_log_probs": FLAG,
    "multi_turn.enable": FLAG,
    "use_fire_sampling": FLAG,
    "agent.default_agent_loop": (OWN_LOOPS[0], "custom"),
    **dict.fromkeys(CUSTOM_CODE, (None, "custom")),
    "model_engine": ("dp", "megatron", "torchtitan"),
    "actor.strategy": ("fsdp", "megatron", "torchtitan"),
    "model.use_fused_kernels": FLAG,
    TIS_CAP: (-1, 2.0),
    "algorithm.adv_estimator": ("grpo", "remax"),
    "algorithm.use_kl_in_reward": FLAG,
    "algorithm.rollout_is": FLAG,
    "algorithm.rollout_is_threshold": (None, 2.0),
    f"{CORRECTION}rollout_is": (None, "token"),
    f"{CORRECTION}rollout_is_threshold": (2.0, None),
    f"{CORRECTION}rollout_rs": (None, "token_k1"),
    VETO: (None, 1e-4),
    BYPASS: FLAG,
    "trainer.val_only": FLAG,
    "trainer.val_before_train": (True, False),
    "trainer.test_freq": (-1, 1),
    "trainer.use_v1": (True, False),
    "trainer.use_legacy_worker_impl": ("auto", "disable"),
    "distillation.enabled": FLAG,
}
#: The sections whose keys are known in full, so that Hydra's refusal of any other is known too.
KNOWN_IN_FULL = re.compile(
    rf"{ROLLOUT}\.\w+|{CORRECTION}\w+|algorithm\.rollout_\w+|{full_name(TIS_CAP)}|distillation\b|model_engine\b"
)
FOREIGN = (
    r"(reward|reward_model|distillation|custom_reward_function|critic)\.|.*\.(override_config|custom)\."
    r"|.*\.engine_kwargs\.(?!vllm\.override_generation_config\.)"
)


def recognises(own: Tree) -> bool:
    defaults = own.get("defaults")
    parents = defaults.value if isinstance(defaults, Leaf) else []
    return "actor_rollout_ref" in own or (isinstance(parents, list) and any(name in parents for name in OWN_CONFIGS))


def fits(settings: Settings, release: Release) -> bool:
    """Not if it names a key that only other releases have. A sampling value is judged instead."""
    lacking = [refusal.override.name for refusal in settings.refused if refusal.override.prefix == ""]
    if any(_head(name) in _known("") - _known(release.like) for name in lacking):
        return False
    written = set(_section(settings.tree, ROLLOUT)) - set(PARAMETERS)
    if not release.has_config_class:
        return "_target_" not in written
    return written.isdisjoint(names("RolloutConfig") - names("RolloutConfig", release.like))


def read(launch: Launch, release: Release, path: str) -> Settings:
    entry = entry_of(launch)
    rollout = "rollout" if entry.name == "generation" else ROLLOUT
    keys, layout = dict(_keys(rollout)), _layout(rollout)
    checkout = checkout_defaults(launch, release.version)
    base = merge(_defaults(release.like, rollout), _values_of(checkout, keys))
    base = merge(base, entry.base)
    lacked = [] if entry.name == "generation" else list(_lacked(launch, release, merge(checkout, base), keys, layout))
    overrides = [override for override in launch.overrides if all(override is not each.override for each in lacked)]
    tree, refused = compose(base, overrides, layout, _explained_by)

    notes, engine = [], find(tree, keys["name"].name)
    if not isinstance(engine, Leaf) or engine.value == MISSING:
        tree = put(tree, keys["name"].name, None)
        if not path and release.has_config_class and entry.name != "generation":
            notes.append(f"{keys['name'].name} is not set, and verl requires it; vllm was assumed.")
    keys |= _further_keys(tree, rollout, keys, _section(checkout, ROLLOUT), release)
    leaves = _facts(entry) | take(tree, keys)
    keys, leaves = _for_the_phases_that_run(keys, leaves)
    model = text_at(tree, "model.path" if entry.name == "generation" else "actor_rollout_ref.model.path")
    return Settings(tree, keys, leaves, path, [*lacked, *refused], (), layout.strays(tree), model, notes)


@cache
def _keys(rollout: str) -> dict[str, Key]:
    keys = {
        **{name: Key(name, "training", HYDRA.get(name, REMOVE)) for name in PARAMETERS},
        **{VAL + name: Key(VAL + name, "validation", HYDRA.get(VAL + name, REMOVE)) for name in PARAMETERS},
        **{name: Key(name) for name in ("logprobs_mode", verl.ENGINE_MODE)},
        **{name: Key(name, choices=choices) for name, choices in SWITCHES.items()},
    }
    return {name: key._replace(name=full_name(name).replace(ROLLOUT, rollout)) for name, key in keys.items()}


@cache
def _layout(rollout: str) -> Layout:
    sampling = [key.name for name, key in _keys(rollout).items() if not key.choices or name == "calculate_log_probs"]
    return Layout(tuple(sampling), FOREIGN, whole=False)


@cache
def _defaults(version: str, rollout: str) -> Tree:
    """With a place for each switch that a remedy may set, so that its override is written without a plus."""
    release = Release(version)
    values = defaults(release) | ({} if rollout == ROLLOUT else GENERATION)
    values |= {BYPASS: False} if release.has_correction else {}
    values |= {TEACHER: None} if release.has_teachers else {}
    values |= {"algorithm.use_kl_in_reward": False, "model.use_fused_kernels": False}
    tree: Tree = {}
    for key, value in values.items():
        tree = put(tree, full_name(key).replace(ROLLOUT, rollout), Leaf(value))
    return tree


def _values_of(checkout: Tree, keys: dict[str, Key]) -> Tree:
    """A checkout's sampling values, as defaults: they have no file, since the user did not write them."""
    tree: Tree = {}
    for key in keys.values() if checkout else ():
        if key.asks and isinstance(leaf := find(checkout, key.name), Leaf):
            tree = put(tree, key.name, Leaf(leaf.value))
    return tree


@cache
def _known(version: str) -> frozenset[str]:
    """The full names in `KNOWN_IN_FULL` that a release has or, given none, that any has."""
    sections = {"top": "", "rollout": f"{ROLLOUT}.", "algorithm": "algorithm.", "rollout_correction": CORRECTION}
    return frozenset(section + name for table, section in sections.items() for name in names(table, version))


def _head(name: str) -> str:
    match = KNOWN_IN_FULL.match(name)
    return match[0] if match else ""


def _lacked(launch: Launch, release: Release, base: Tree, keys: dict[str, Key], layout: Layout) -> Iterator[Refusal]:
    """The overrides that Hydra refuses in the sections that are known in full. `compose` judges the sampling keys."""
    added, own = set(), {key.name for key in keys.values()}
    for override in launch.overrides:
        head = _head(override.name)
        if override.prefix.startswith("+"):
            added.add(head)
        is_there = not head or head in added or head in _known(release.like) or find(base, head) is not None
        if not (is_there or override.prefix or layout.meant(override.name)) and (refusal := override.refusal({})):
            # A key that no release has may be an attempt at a sampling setting.
            about_sampling = override.name in own or head not in _known("")
            yield Refusal(override, refusal[0], None, about_sampling, _explained_by(override))


def _explained_by(override: Override) -> str:
    if override.name.startswith("algorithm.") or override.name == full_name(TIS_CAP):
        return "verl-rollout-correction"
    if override.prefix == "+":
        return "verl-key-exists"
    return "penalty-needs-a-plus" if override.name == full_name("repetition_penalty") else "verl-no-such-key"


def _further_keys(tree: Tree, rollout: str, keys: dict[str, Key], checkout: Tree, release: Release) -> dict[str, Key]:
    """The keys that cannot be listed beforehand: those added to the rollout, the engines' own, and the teachers'."""
    section = _section(tree, rollout)
    usual = {*names("rollout", release.like), *names("RolloutConfig", release.like), *checkout}
    added = [name for name in section if name not in usual]
    added += [VAL + name for name in _section(section, "val_kwargs") if name not in names("SamplingConfig")]
    for engine in verl.PATHS:
        added += [f"engine_kwargs.{engine}.{name}" for name in _section(section, f"engine_kwargs.{engine}")]
    further = {name: Key(f"{rollout}.{name}", choices=("any",)) for name in added if name not in keys}
    for teacher in _section(tree, TEACHERS.removesuffix(".")):
        own = (f"{TEACHERS}{teacher}.inference.{name}" for name in GREEDY)
        further |= {name: Key(name) for name in own}
    return further


def _section(tree: Tree, name: str) -> Tree:
    section = find(tree, name)
    return section if isinstance(section, dict) else {}


def _facts(entry: Entry) -> dict[str, Leaf]:
    facts = {
        "launch.entry": entry.name,
        "launch.config_not_found": entry.not_found,
        "model_engine": "megatron" if entry.megatron else "",
    }
    return {key: Leaf(value) for key, value in facts.items() if value}


def _for_the_phases_that_run(keys: dict[str, Key], leaves: dict[str, Leaf]) -> tuple[dict[str, Key], dict[str, Leaf]]:
    """A key asks for nothing in a phase that never runs, and validation's values then reach no engine."""
    values = {key: leaf.value for key, leaf in leaves.items() if not isinstance(leaf.value, Unknown)}
    runs = {"training": verl.trains(values) or verl.is_generation(values), "validation": verl.validates(values)}
    keys = {name: key if runs.get(key.asks, True) else key._replace(asks="") for name, key in keys.items()}
    unused = () if runs["validation"] else [VAL + name for name in GREEDY]
    return keys, {key: leaf for key, leaf in leaves.items() if key not in unused}
