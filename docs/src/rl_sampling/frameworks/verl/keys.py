"""verl's config: its defaults, and the keys that each release has.

The adapter names a key of `actor_rollout_ref.rollout` without that prefix, one of the actor or the model as
`actor.strategy`, and any other by its full name.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.model.values import Config

NAME = "verl"
ROLLOUT = "actor_rollout_ref.rollout"
VAL = "val_kwargs."
CORRECTION = "algorithm.rollout_correction."
#: Keys that start so are not in the rollout section.
OTHER_SECTIONS = ("actor.", "model.", "model_engine", "algorithm.", "trainer.", "distillation.")

#: What Hydra's files hold in every release that has the key. The config classes' own defaults for validation differ.
HYDRA = {"temperature": 1.0, "top_p": 1, "top_k": -1, "do_sample": True}
HYDRA |= {f"{VAL}temperature": 0, f"{VAL}top_p": 1.0, f"{VAL}top_k": -1, f"{VAL}do_sample": False}
FUSED, KERNELS = "model.use_fused_kernels", "model.fused_kernel_options.impl_backend"
#: FSDP takes LoRA's rank from the first, and Megatron from the second.
LORA_RANKS = ("model.lora_rank", "model.lora.rank")
#: This key was only ever in commits between 0.5.0 and 0.6.0, but scripts still name it.
TIS_CAP = "actor.tis_imp_ratio_cap"


def rollout_section(entry: str) -> str:
    """Name the rollout's section. `main_generation` has it at the top of its config."""
    return "rollout" if entry == "generation" else ROLLOUT


def full_name(key: str, rollout: str = ROLLOUT) -> str:
    if key.startswith(("actor.", "model.")):
        return f"actor_rollout_ref.{key}"
    return key if key.startswith(OTHER_SECTIONS) else f"{rollout}.{key}"


@cache
def names(table: str, version: str = "") -> frozenset[str]:
    """The names in one table of `keys.toml`: those of a release, or of any."""
    spans = _tables()[table].items()
    return frozenset(
        name for span, held in spans if not version or version in Release.within(span) for name in held.split()
    )


@cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def switches_in(config: str, version: str) -> dict[str, bool]:
    """Give the switches that one of verl's configs has, by their full names, each with whether it has a value."""
    marked = sorted(names("switches", version) | names(config, version))
    return {full_name(name.removesuffix("?")): not name.endswith("?") for name in marked}


def defaults(release: Release) -> dict[str, Any]:
    """The rollout's keys that bear on sampling and that Hydra knows without a `+`."""
    switches = {
        "mode": "sync" if release.has_sync_mode else "async",
        "calculate_log_probs": release.keeps_logprobs,
        "logprobs_mode": "processed_logprobs",
    }
    # A commit between two releases has a key if it has the code that reads it.
    dated = {
        "val_kwargs": release.has_val_kwargs or release.has_agent_loop or release.has_chat_scheduler,
        "calculate_log_probs": release.can_keep_logprobs,
        "logprobs_mode": release.has_logprobs_mode,
        "mode": "mode" in names("rollout", release.like) or not release.has_sync_mode,
    }
    known = names("rollout", release.like) - dated.keys() | {key for key, is_read in dated.items() if is_read}
    return {key: value for key, value in (HYDRA | switches).items() if key.partition(".")[0] in known}


def strategy(config: Config) -> str:
    """What trains the actor. `model_engine` chooses the actor's whole section, in which `strategy` may still be set."""
    return str(config.get("actor.strategy") or config.get("model_engine") or "fsdp")


def has_old_actor(release: Release, config: Config) -> bool:
    """Whether the actors that came before the model engines train."""
    return release.has_old_actors and config.get("trainer.use_legacy_worker_impl") != "disable"


def is_above(value: object, limit: int) -> bool:
    return isinstance(value, int | float) and value > limit


def added_parameters(config: Config) -> dict[str, str]:
    """The rollout's sampling keys that Hydra's files lack, each with the parameter that it is about."""
    heads = {key: key.removeprefix(VAL).partition(".")[0] for key in config if key not in HYDRA}
    return {VAL * key.startswith(VAL) + name: name for key, name in heads.items() if name in PARAMETERS}
