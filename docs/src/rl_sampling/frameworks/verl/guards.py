"""What verl's config classes refuse before any rollout."""

from rl_sampling.frameworks.verl.fork import fields
from rl_sampling.frameworks.verl.keys import (
    LORA_RANKS,
    OTHER_SECTIONS,
    TIS_CAP,
    VAL,
    defaults,
    has_old_actor,
    is_above,
    strategy,
)
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.model.values import Config, Params

UNEXPECTED = "{}.__init__() got an unexpected keyword argument '{}'"


def rollout_config(config: Config, version: str = Release.VERSIONS[-1]) -> Params:
    """The config over Hydra's defaults, once verl's config classes have taken it."""
    return accepted(Release(version), config)


def accepted(release: Release, config: Config) -> Params:
    """Lay the config over the release's defaults, and raise where verl refuses it."""
    known = fields(release, "RolloutConfig")
    penalty = {"repetition_penalty": 1.0} if "repetition_penalty" in known else {}
    p = Params("verl", defaults(release) | penalty | dict(config))
    for key in config:
        if key not in known and (error := unexpected(release, key, config)):
            p.refuse(key, error, "verl-extra-keys")
    if not release.has_sync_mode:
        message = "Rollout mode 'sync' has been removed. Please set `actor_rollout_ref.rollout.mode=async` or remove"
        p.require("mode", lambda mode: mode != "sync", f"{message} the mode setting entirely.", "verl-sync-removed")
    if release.has_val_kwargs and p[f"{VAL}do_sample"]:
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
    if not key.startswith(OTHER_SECTIONS) and section not in fields(release, "RolloutConfig"):
        return UNEXPECTED.format("RolloutConfig", section)
    if key.startswith(VAL) and keyword not in fields(release, "SamplingConfig"):
        return UNEXPECTED.format("SamplingConfig", keyword)
    return None


def misplaced(release: Release, key: str, config: Config) -> str | None:
    """The error for a key that is known to be a field of no class. None in a section that takes any key."""
    section, _, keyword = key.partition(".")
    actor = "McoreActorConfig" if strategy(config) == "megatron" else "FSDPActorConfig"
    classes = {"actor": actor, "model": "HFModelConfig", "agent": "AgentLoopConfig", "multi_turn": "MultiTurnConfig"}
    if _builds_reference(release, config):
        classes["ref"] = actor
    if release.has_config_class and section in classes and "." not in keyword:
        return UNEXPECTED.format(classes[section], keyword)
    return None


def _builds_reference(release: Release, config: Config) -> bool:
    """Whether `ref` becomes a config class. With LoRA, the actor without its adapter is the reference policy."""
    is_needed = config.get("actor.use_kl_loss") or config.get("algorithm.use_kl_in_reward")
    has_lora = any(is_above(config.get(key), 0) for key in LORA_RANKS)
    return bool(release.has_reference_class and is_needed and not has_lora and not has_old_actor(release, config))


def takes(release: Release, key: str) -> bool:
    """Whether a rollout key can be written: it does not raise, and one for validation is there to be read."""
    return unexpected(release, key, {}) is None and (key in defaults(release) or not key.startswith(VAL))
