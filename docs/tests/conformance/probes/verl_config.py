"""verl's own Hydra configs, composed by Hydra."""

import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import hydra
from omegaconf import DictConfig, OmegaConf

from .tiny_model import checkpoint
from .verl_stand_ins import RESPONSE, find, package

NAMES = ("ppo_trainer", "ppo_megatron_trainer")
#: The smallest run: one prompt, one response, one step and no critic. None of it concerns sampling.
SMALLEST = {
    "actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu": 1,
    "actor_rollout_ref.rollout.log_prob_micro_batch_size_per_gpu": 1,
    "actor_rollout_ref.rollout.tensor_model_parallel_size": 1,
    "actor_rollout_ref.rollout.max_model_len": 1024,
    "actor_rollout_ref.ref.log_prob_micro_batch_size_per_gpu": 1,
    "actor_rollout_ref.model.use_remove_padding": False,
    "algorithm.adv_estimator": "grpo",
    "data.max_prompt_length": 1,
    "data.max_response_length": len(RESPONSE),
    "trainer.balance_batch": False,
    "trainer.val_before_train": False,
    "trainer.logger": [],
}
#: Where a key starts with none of these, it is one of the rollout section.
SECTIONS = ("actor.", "model.", "algorithm.", "trainer.", "distillation.")


@contextmanager
def _untraced() -> Iterator[None]:
    """Hydra and OmegaConf run none of verl's code here, and watching their calls would triple their time."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


@_untraced()
def compose(overrides: list[str], name: str = NAMES[0]) -> DictConfig:
    with hydra.initialize_config_dir(str(package() / "trainer" / "config"), version_base=None):
        return hydra.compose(name, overrides)


@_untraced()
def with_values(engine: str, values: dict[str, Any]) -> DictConfig:
    """The config that `++key=value` gives, without composing it again for each row."""
    megatron = values.get("actor.strategy") == "megatron"
    config = copy.deepcopy(defaults(NAMES[megatron]))
    values = {"name": engine, "model.path": checkpoint()} | values
    for key, value in (SMALLEST | {_full_name(key): value for key, value in values.items()}).items():
        OmegaConf.update(config, key, value, force_add=True)
    if "agent.agent_loop_config_path" in values:  # verl's task runner always does this, but it is slow
        OmegaConf.resolve(config)
    return config


@cache
def defaults(name: str) -> DictConfig:
    return compose([], name)


def _full_name(key: str) -> str:
    if key.startswith(("actor.", "model.")):
        return f"actor_rollout_ref.{key}"
    return key if key.startswith(SECTIONS) else f"actor_rollout_ref.rollout.{key}"


def as_workers_take_it(section: DictConfig) -> Any:
    """A section as its config class, where the release has one."""
    return find("utils.config:omega_conf_to_dataclass")(section) if "_target_" in section else section
