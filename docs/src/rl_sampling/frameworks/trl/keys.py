"""The fields of TRL's config classes with their defaults, and how to tell from a config which trainer it is for."""

import re
import tomllib
from collections.abc import Callable, Collection
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.frameworks.trl.releases import BATCHING, GUIDED_REGEX, PAGED, SAMPLING, STRUCTURED_REGEX, Release
from rl_sampling.model.parameters import neutral
from rl_sampling.model.values import pick

NAME = "trl"
EXTRAS = "generation_kwargs"
CORRECTION = "vllm_importance_sampling_correction"
WEIGHT_MODE = "vllm_importance_sampling_mode"
MASK = "off_policy_mask_threshold"
EVALUATION = "eval_strategy"
SLEEP = "vllm_enable_sleep_mode"
REGEXES = (GUIDED_REGEX, STRUCTURED_REGEX)
#: The fields that matter here and that some releases lack.
DATED = (*SAMPLING, EXTRAS, *REGEXES, PAGED, BATCHING, "vllm_mode", CORRECTION, WEIGHT_MODE, MASK, SLEEP)

GRPO, RLOO, ASYNC = "GRPO", "RLOO", "AsyncGRPO"
MODELLED = (GRPO, RLOO, ASYNC)
#: A config that has one of these is for a trainer that samples groups of completions.
GROUP_KEYS = ("num_generations", "max_completion_length")


class Trainer(NamedTuple):
    #: Its config class, without "Config".
    name: str
    #: The key that gave it away, if one did.
    key: str = ""

    @property
    def shown_by(self) -> str:
        """What a finding about the trainer points at."""
        return self.key or "--target"


def trainer_of(path: str) -> str:
    return {"grpo": GRPO, "rloo": RLOO, "async": ASYNC}[path.partition("-")[0]]


def defaults(trainer: str, release: Release) -> dict[str, Any]:
    """Those of the dated fields that a trainer's config class has in a release."""
    values = neutral(*SAMPLING) | {"min_p": None, EXTRAS: None}
    values |= {"temperature": release.default_temperature, "top_k": release.default_top_k}
    if trainer == ASYNC:
        return pick(values, *release.async_fields)
    own = pick(values, *release.named_fields) | dict.fromkeys(release.regex_fields)
    own |= dict.fromkeys(release.batching_fields, False)
    if len(release.vllm_modes) > 1:
        own["vllm_mode"] = release.vllm_modes[0]
    if trainer == GRPO and release.corrects:
        own[CORRECTION] = True
    if trainer == GRPO and release.weighs_by_sequence:
        own[WEIGHT_MODE] = "sequence_mask"
    if trainer in release.sleeps_in:
        own[SLEEP] = False
    if trainer == GRPO and release.has_mask:
        own[MASK] = None
    return own


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def fields(trainer: str) -> frozenset[str]:
    """The keywords that the config class of a modelled trainer takes in any release."""
    return frozenset(f"{_table()['fields']['inherited']} {_table()['fields'][trainer]}".split())


@cache
def own_keys() -> dict[str, str]:
    """The trainer that each telling key stands for, the most telling first."""
    return {key: trainer for trainer, keys in _table()["own"].items() for key in keys.split()}


def of_config(keys: Collection[str], text_of: Callable[[str], str]) -> Trainer | None:
    """The trainer that a config's keys, or the text under one of them, show."""
    table = _table()
    owners = own_keys() | ({} if any(key in keys for key in GROUP_KEYS) else table["common"])
    by_key = (Trainer(trainer, key) for key, trainer in owners.items() if key in keys)
    by_text = (Trainer(names[text_of(key)], key) for key, names in table["values"].items() if text_of(key) in names)
    return next(chain(by_key, by_text), None)


def of_entry(entry: str) -> Trainer | None:
    """The trainer that a config class or a script is named after: `OnlineDPOConfig`, `run_online_dpo.py`."""
    words = re.split(r"[^a-z0-9]+", entry.rpartition("/")[2].lower().removesuffix("config"))
    phrases = {"".join(words[start:end]) for end in range(len(words) + 1) for start in range(max(end - 4, 0), end)}
    named = [trainer for trainer in (GRPO, *_table()["own"]) if trainer.lower() in phrases]
    return Trainer(max(named, key=len)) if named else None
