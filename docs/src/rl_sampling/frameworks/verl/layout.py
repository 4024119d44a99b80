"""The keys that the verl reader looks for. `rollout` is the full name of the section that holds most of them."""

from collections.abc import Collection
from functools import cache
from typing import Any

from rl_sampling.engines import ENGINES
from rl_sampling.frameworks.settings import FLAG, Key
from rl_sampling.frameworks.verl import adapter, hazards
from rl_sampling.frameworks.verl.engine import CUSTOM_CODE, GREEDY, OWN_LOOPS
from rl_sampling.frameworks.verl.keys import (
    CORRECTION,
    FUSED,
    HYDRA,
    KERNELS,
    LORA_RANKS,
    ROLLOUT,
    TIS_CAP,
    VAL,
    full_name,
    names,
)
from rl_sampling.frameworks.verl.trainer import BYPASS, CENTERING, INVARIANT, TEACHERS, VETO
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read.document import Tree
from rl_sampling.read.strays import Layout
from rl_sampling.read.tree import find

#: Each switch, with one value of each kind that it can have. One that changes only a message has a single value.
SWITCHES: dict[str, tuple[Any, ...]] = {
    "name": ("vllm", "sglang", "trtllm"),
    "mode": ("async", "sync"),
    "n": (1, 2),
    "calculate_log_probs": FLAG,
    "multi_turn.enable": FLAG,
    "use_fire_sampling": FLAG,
    "agent.default_agent_loop": (OWN_LOOPS[0], "custom"),
    **dict.fromkeys(CUSTOM_CODE, (None, "custom")),
    "model_engine": ("dp", "megatron", "torchtitan"),
    "actor.strategy": ("fsdp", "fsdp2", "megatron", "torchtitan"),
    "actor.use_kl_loss": FLAG,
    FUSED: FLAG,
    KERNELS: ("auto",),
    **dict.fromkeys(LORA_RANKS, (0, 8)),
    **dict.fromkeys((hazards.MERGE, hazards.DETERMINISM, hazards.SGLANG_DETERMINISM, "detokenize"), FLAG),
    hazards.TRANSFER: ("naive", "nccl"),
    hazards.TRAINER_MODE: ("sync", "separate_async"),
    TIS_CAP: (-1, 2.0),
    "algorithm.adv_estimator": ("grpo", "remax"),
    "algorithm.use_kl_in_reward": FLAG,
    "algorithm.rollout_is": FLAG,
    "algorithm.rollout_is_threshold": (None, 2.0),
    "algorithm.rollout_is_level": ("token",),
    f"{CORRECTION}loss_type": ("ppo_clip",),
    f"{CORRECTION}rollout_is": (None, "token"),
    f"{CORRECTION}rollout_is_threshold": (2.0, None),
    f"{CORRECTION}rollout_rs": (None, "token_k1"),
    VETO: (None, 1e-4),
    BYPASS: FLAG,
    INVARIANT: FLAG,
    **dict.fromkeys(CENTERING, (0, 1)),
    "trainer.val_only": FLAG,
    "trainer.val_before_train": (True, False),
    "trainer.test_freq": (-1, 1),
    "trainer.use_v1": (True, False),
    "trainer.use_legacy_worker_impl": ("auto", "disable"),
    "distillation.enabled": FLAG,
}
#: Those that Hydra treats as keys. `model_engine` chooses a group of files.
HYDRA_SWITCHES = tuple(name for name in SWITCHES if name != "model_engine")
#: Where a sampling key is another model's, the user's own, or an engine's argument, which the adapter judges.
FOREIGN = (
    r"(distillation|critic|env|data\.sampler)\.|.*\.(override_config|custom)\."
    r"|.*\.engine_kwargs\.(?!vllm\.override_generation_config\.)"
)


@cache
def listed(rollout: str) -> dict[str, Key]:
    keys = {
        **{name: Key(name, "training", HYDRA.get(name, REMOVE)) for name in PARAMETERS},
        **{VAL + name: Key(VAL + name, "validation", HYDRA.get(VAL + name, REMOVE)) for name in PARAMETERS},
        **{name: Key(name) for name in ("logprobs_mode", adapter.ENGINE_MODE)},
        **{name: Key(name, choices=choices, selects_path=name == "name") for name, choices in SWITCHES.items()},
    }
    return {name: key._replace(name=full_name(name, rollout)) for name, key in keys.items()}


@cache
def layout(rollout: str) -> Layout:
    """Say where the sampling keys belong. No switch can be a stray, since other sections have a `name` too."""
    sampling = [key.name for name, key in listed(rollout).items() if not key.choices or name == "calculate_log_probs"]
    switches = tuple(map(full_name, HYDRA_SWITCHES)) if rollout == ROLLOUT else ()
    return Layout(tuple(sampling), FOREIGN, whole=False, switches=switches)


def further(tree: Tree, rollout: str, usual: Collection[str]) -> dict[str, Key]:
    """The keys that cannot be listed: the rollout's beyond its `usual` ones, the engines' own, and the teachers'."""
    added = [name for name in section(tree, rollout) if name not in usual]
    added += [VAL + name for name in section(tree, f"{rollout}.val_kwargs") if name not in names("SamplingConfig")]
    for engine in (f"engine_kwargs.{path}" for path in adapter.PATHS if path in ENGINES):
        added += [f"{engine}.{name}" for name in section(tree, f"{rollout}.{engine}")]
    # That such a key is there decides the verdict, whatever its value.
    keys = {name: Key(f"{rollout}.{name}", choices=("any",)) for name in added if name not in listed(rollout)}
    distils = getattr(find(tree, "distillation.enabled"), "value", False)
    for teacher in (TEACHERS + name for name in section(tree, TEACHERS.removesuffix(".")) if distils):
        keys[f"{teacher}.model_path"] = Key(f"{teacher}.model_path", choices=("any",))
        keys |= {f"{teacher}.inference.{name}": Key(f"{teacher}.inference.{name}", of_teacher=True) for name in GREEDY}
    return keys


def section(tree: Tree, name: str) -> Tree:
    found = find(tree, name)
    return found if isinstance(found, dict) else {}
