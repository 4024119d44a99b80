"""verl's config: its defaults, the keys that each release has, and what it refuses before any rollout.

The adapter names a key of `actor_rollout_ref.rollout` without that prefix, one of the actor or the model as
`actor.strategy`, and any other by its full name.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from rl_sampling.frameworks.verl_releases import Release
from rl_sampling.parameters import PARAMETERS
from rl_sampling.values import Config, Params

ROLLOUT = "actor_rollout_ref.rollout"
VAL = "val_kwargs."
CORRECTION = "algorithm.rollout_correction."
#: Keys that start so are not in the rollout section. `launch.` holds what the command says and the config does not.
OTHER_SECTIONS = ("actor.", "model.", "model_engine", "algorithm.", "trainer.", "distillation.", "launch.")

#: What Hydra's files hold in every release. The config classes' own defaults for validation differ.
HYDRA = {"temperature": 1.0, "top_p": 1, "top_k": -1, "do_sample": True}
HYDRA |= {f"{VAL}temperature": 0, f"{VAL}top_p": 1.0, f"{VAL}top_k": -1, f"{VAL}do_sample": False}
#: This key was only ever in commits between 0.5.0 and 0.6.0, but scripts still name it.
TIS_CAP = "actor.tis_imp_ratio_cap"
UNEXPECTED = "{}.__init__() got an unexpected keyword argument '{}'"


def rollout_section(entry: str) -> str:
    """`main_generation` has its rollout at the top of its config."""
    return "rollout" if entry == "generation" else ROLLOUT


def full_name(key: str, rollout: str = ROLLOUT) -> str:
    if key.startswith(("actor.", "model.")):
        return f"actor_rollout_ref.{key}"
    return key if key.startswith(OTHER_SECTIONS) else f"{rollout}.{key}"


@cache
def names(table: str, version: str = "") -> frozenset[str]:
    """The names in one table of `verl_config.toml`: those of a release, or of any."""
    spans = _tables()[table].items()
    return frozenset(
        name for span, held in spans if not version or version in Release.within(span) for name in held.split()
    )


@cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def defaults(release: Release) -> dict[str, Any]:
    """The rollout's keys that bear on sampling and that Hydra knows without a `+`."""
    switches = {
        "mode": "sync" if release.has_sync_mode else "async",
        "calculate_log_probs": release.keeps_logprobs,
        "logprobs_mode": "processed_logprobs",
    }
    return HYDRA | {key: value for key, value in switches.items() if key in names("rollout", release.like)}


def rollout_config(config: Config, version: str = Release.VERSIONS[-1]) -> Params:
    """The config over Hydra's defaults, once verl's config classes have taken it."""
    release = Release(version)
    penalty = {"repetition_penalty": 1.0} if "repetition_penalty" in names("RolloutConfig", version) else {}
    p = Params("verl", defaults(release) | penalty | dict(config))
    for key in config:
        if error := unexpected(release, key, config):
            p.refuse(key, error, "verl-extra-keys")
    if not release.has_sync_mode:
        message = "Rollout mode 'sync' has been removed. Please set `actor_rollout_ref.rollout.mode=async` or remove"
        p.require("mode", lambda mode: mode != "sync", f"{message} the mode setting entirely.", "verl-sync-removed")
    if p[f"{VAL}do_sample"]:
        message = "validation gen temperature should be greater than 0 when enabling do_sample"
        p.require("temperature", lambda t: t > 0, message, "verl-validation-guard")
    return p


def unexpected(release: Release, key: str, config: Config) -> str | None:
    """The error of the config class that lacks a key. It is known for the rollout's keys, and for `TIS_CAP`."""
    if not release.has_config_class:
        return None
    section, keyword, *_ = (*key.split("."), "")
    if key == TIS_CAP and config[key] not in (None, -1):
        return misplaced(release, key, config)
    if not key.startswith(OTHER_SECTIONS) and section not in names("RolloutConfig", release.like):
        return UNEXPECTED.format("RolloutConfig", section)
    if key.startswith(VAL) and keyword not in names("SamplingConfig", release.like):
        return UNEXPECTED.format("SamplingConfig", keyword)
    return None


def misplaced(release: Release, key: str, config: Config) -> str | None:
    """The error for a key that is known to be a field of no class. None in a section that takes any key."""
    section, _, keyword = key.partition(".")
    actor = "McoreActorConfig" if strategy(config) == "megatron" else "FSDPActorConfig"
    classes = {"actor": actor, "model": "HFModelConfig", "agent": "AgentLoopConfig", "multi_turn": "MultiTurnConfig"}
    if release.has_config_class and section in classes and "." not in keyword:
        return UNEXPECTED.format(classes[section], keyword)
    return None


def strategy(config: Config) -> str:
    """What trains the actor. `model_engine` chooses the actor's whole section, in which `strategy` may still be set."""
    return str(config.get("actor.strategy") or config.get("model_engine") or "fsdp")


def added_parameters(config: Config) -> dict[str, str]:
    """The rollout's sampling keys that Hydra's files lack, each with the parameter that it is about."""
    heads = {key: key.removeprefix(VAL).partition(".")[0] for key in config if key not in HYDRA}
    return {VAL * key.startswith(VAL) + name: name for key, name in heads.items() if name in PARAMETERS}
