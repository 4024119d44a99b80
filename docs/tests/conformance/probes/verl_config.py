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
    "actor.ppo_micro_batch_size_per_gpu": 1,
    "log_prob_micro_batch_size_per_gpu": 1,
    "tensor_model_parallel_size": 1,
    "max_model_len": 1024,
    "ref.log_prob_micro_batch_size_per_gpu": 1,
    "model.use_remove_padding": False,
    "algorithm.adv_estimator": "grpo",
    "data.max_prompt_length": 1,
    "data.max_response_length": len(RESPONSE),
    "trainer.balance_batch": False,
    "trainer.val_before_train": False,
    "trainer.logger": [],
}
#: Where a key starts with none of these, it is one of the rollout section.
SECTIONS = ("actor.", "ref.", "model.", "algorithm.", "data.", "trainer.", "distillation.")


@contextmanager
def _untraced() -> Iterator[None]:
    """Hydra and OmegaConf run none of verl's code in these calls, and tracing them would triple their time."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


for _owner, _name in ((hydra, "compose"), (OmegaConf, "merge"), (OmegaConf, "resolve"), (DictConfig, "__deepcopy__")):
    setattr(_owner, _name, _untraced()(getattr(_owner, _name)))


def compose(overrides: list[str], name: str = NAMES[0]) -> DictConfig:
    with hydra.initialize_config_dir(str(package() / "trainer" / "config"), version_base=None):
        return hydra.compose(name, overrides)


def with_values(engine: str, values: dict[str, Any]) -> DictConfig:
    """The config that `++key=value` gives, without composing it again. References to these keys keep their defaults."""
    return _updated(_resolved(NAMES[values.get("actor.strategy") == "megatron"], engine), values)


def unresolved(values: dict[str, Any]) -> DictConfig:
    """The same, for keys that others refer to."""
    return _updated(defaults(NAMES[0]), values)


@cache
def defaults(name: str) -> DictConfig:
    return compose([], name)


@cache
def _resolved(name: str, engine: str) -> DictConfig:
    config = _updated(defaults(name), SMALLEST | {"name": engine, "model.path": checkpoint()})
    OmegaConf.resolve(config)  # as verl's task runner does
    return config


def _updated(config: DictConfig, values: dict[str, Any]) -> DictConfig:
    config = copy.deepcopy(config)
    for key, value in values.items():
        OmegaConf.update(config, full_name(key), value, force_add=True)
    return config


def full_name(key: str) -> str:
    if key.startswith(("actor.", "ref.", "model.")):
        return f"actor_rollout_ref.{key}"
    return key if key.startswith(SECTIONS) else f"actor_rollout_ref.rollout.{key}"


def as_workers_take_it(section: DictConfig) -> Any:
    """A section as its config class, where the release has one."""
    return find("utils.config:omega_conf_to_dataclass")(section) if "_target_" in section else section
