"""TRL's config classes: their fields, their defaults and their guards, and the parser that fills them."""

import json
from collections.abc import Mapping
from typing import Any

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks import trl_trainers
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl_releases import (
    BATCHING,
    COLOCATE,
    GUIDED_REGEX,
    PAGED,
    SAMPLING,
    STRUCTURED_REGEX,
    Release,
)
from rl_sampling.frameworks.trl_trainers import ASYNC, GRPO, MODELLED, RLOO
from rl_sampling.parameters import PARAMETERS, neutral
from rl_sampling.values import Config, Params, grouped, pick

EXTRAS = "generation_kwargs"
CORRECTION = "vllm_importance_sampling_correction"
MASK = "off_policy_mask_threshold"
REGEXES = (GUIDED_REGEX, STRUCTURED_REGEX)
#: The fields that matter here and that some releases lack.
DATED = (*SAMPLING, EXTRAS, *REGEXES, PAGED, BATCHING, "vllm_mode", CORRECTION, MASK)
#: What a reader adds to a config: the trainer's name, the keys of the YAML file, the keys that were given as text,
#: and which unknown keys the parser is told to pass over.
TRAINER, IN_FILE, AS_TEXT, PASSES_OVER = "trainer", "in_file", "as_text", "passes_over"
#: It also adds these flags of a vLLM server that the same script starts.
SERVER_FLAGS = "vllm serve --"
SERVER_MODE, SERVER_MASK = f"{SERVER_FLAGS}logprobs_mode", f"{SERVER_FLAGS}return_sampling_mask"
SERVER_CHECKPOINT = f"{SERVER_FLAGS}generation_config"
SERVER_UNMODELLED = (f"{SERVER_FLAGS}override_generation_config", f"{SERVER_FLAGS}logits_processors")
SERVER_FACTS = (SERVER_MODE, SERVER_MASK, SERVER_CHECKPOINT, *SERVER_UNMODELLED)
FACTS = (TRAINER, IN_FILE, AS_TEXT, PASSES_OVER, *SERVER_FACTS)


def trainer_of(path: str) -> str:
    return {"grpo": GRPO, "rloo": RLOO, "async": ASYNC}[path.partition("-")[0]]


def named_trainer(config: Config) -> str:
    """The trainer that a config is for. With no sign of another, that is GRPO."""
    if TRAINER in config:
        return str(config[TRAINER])
    trainer = trl_trainers.of_config(config, lambda key: str(config.get(key)))
    return trainer.name if trainer else GRPO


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
    if trainer == GRPO and release.has_mask:
        own[MASK] = None
    return own


def unknown_key(trainer: str, release: Release, key: str, config: Config) -> str | None:
    """The error for a key that is no field, which depends on where it was written. None if it is dropped."""
    passes_over = config.get(PASSES_OVER)
    if key in config.get(IN_FILE, ()):
        refusal = f"Unknown arguments from config file: ['--{key}', ...]."
        return refusal if release.refuses_unknown_keys and not passes_over else None
    if key in config.get(AS_TEXT, ()):
        refusal = f"Some specified arguments are not used by the HfArgumentParser: ['--{key}', ...]"
        return None if passes_over == "any" else refusal
    return f"{trainer}Config.__init__() got an unexpected keyword argument '{key}'"


def construct(run: Run[Release], config: Config) -> Params:
    """The config object, in which `generation_kwargs` is always a mapping."""
    trainer, release = trainer_of(run.path), run.release
    if (named := named_trainer(config)) not in MODELLED:
        raise Unsupported(f"this config is for TRL's {named} trainer, which has no adapter", TRAINER, "other-trainers")
    p = Params("trl", defaults(trainer, release), "async-payload" if trainer == ASYNC else "grpo-paths")
    given = _nested({key: value for key, value in config.items() if key not in FACTS})
    for key, value in given.items():
        if key in p or (key not in DATED and key in trl_trainers.fields(trainer)):
            p[key] = value
        elif message := unknown_key(trainer, release, key, config):
            p.refuse(key, message, "async-payload" if trainer == ASYNC else "trl-fields")
        else:
            _dropped(run, key, value)
    _require_parsable(release, p, config.get(AS_TEXT, ()))
    if release.needs_generation_kwargs and run.path == "grpo-vllm" and p["vllm_mode"] == COLOCATE:
        p.read(EXTRAS, dict)
    p[EXTRAS] = _extras(release, p)
    if p.get("top_k", 0) is None and release.none_top_k == 0:
        p["top_k"] = 0
    if corrects(run.path, p):
        _guard(trainer, release, p)
    return p


def corrects(path: str, p: Config) -> bool:
    """Whether the trainer compares vLLM's logprobs with its own, for an importance weight."""
    return path == "async-grpo" or (path == "grpo-vllm" and bool(p.get(CORRECTION)))


def has_min_p(p: Params) -> bool:
    return bool(p.read("min_p", lambda x: (x or 0.0) > 0.0))


def grammar_key(p: Config) -> str:
    """The key that asks for structured outputs, as the guards look for it."""
    if p.get(STRUCTURED_REGEX) is not None:
        return STRUCTURED_REGEX
    return f"{EXTRAS}.structured_outputs" if "structured_outputs" in p[EXTRAS] else ""


def _nested(config: Config) -> dict[str, Any]:
    return {key: _nested(value) if isinstance(value, Mapping) else value for key, value in grouped(config).items()}


def _dropped(run: Run[Release], key: str, value: Any) -> None:
    """Record a key of the file that the parser passes over without a word."""
    if key in REGEXES and value:
        run.because("sent", "trl-fields", key, what=f"TRL {run.release} has no such field, and drops it.")
    elif key == EXTRAS and isinstance(value, Mapping):
        for name in value:
            run.because("sent", "trl-fields", name, key=f"{EXTRAS}.{name}")
    else:
        run.because("sent", "trl-fields", key)


def _require_parsable(release: Release, p: Params, as_text: tuple[str, ...]) -> None:
    """Refuse text that argparse cannot turn into the field's type."""
    for key in pick(p, *as_text):
        if key in SAMPLING and p[key] is None and not (key == "min_p" and release.parses_none):
            _refuse_text(p, key, PARAMETERS[key].kind, "None")
        if key == EXTRAS and p[key] is not None and not release.parses_json:
            _refuse_text(p, key, dict, json.dumps(p[key], default=str))


def _refuse_text(p: Params, key: str, kind: type, text: str) -> None:
    flags = "/".join(dict.fromkeys([f"--{key}", f"--{key.replace('_', '-')}"]))
    p.refuse(key, f"argument {flags}: invalid {kind.__name__} value: {text!r}", "trl-fields")


def _extras(release: Release, p: Params) -> dict[str, Any]:
    is_json = isinstance(p.get(EXTRAS), str) and release.parses_json
    extras = p.read(EXTRAS, json.loads) if is_json else p.get(EXTRAS) or {}
    if not isinstance(extras, Mapping):
        p.refuse(EXTRAS, f"{EXTRAS}={extras!r} is not a mapping", "generation-kwargs")
    return dict(extras)


def _guard(trainer: str, release: Release, p: Params) -> None:
    """What the config class refuses where the trainer would replay the kept set."""
    guards_more = release.guards_more and trainer == GRPO
    if release.top_k_advice and p["top_k"] == 0:
        cutting = "top_p" if p.read("top_p", lambda x: x < 1.0) else "min_p" if has_min_p(p) else ""
        if key := cutting or (grammar_key(p) if guards_more else ""):
            subject = (
                "`top_p < 1.0`, `min_p > 0.0` or structured outputs need"
                if guards_more
                else "`top_p < 1.0` or `min_p > 0.0` needs"
            )
            alternative = f" Alternatively, set `{CORRECTION}=False`." if trainer == GRPO else ""
            p.refuse(key, f"{subject} {release.top_k_advice}{alternative}", "trl-guards")
    if guards_more and p["repetition_penalty"] != 1:
        message = (
            f"`repetition_penalty != 1.0` needs `{CORRECTION}=False`: vLLM applies the penalty to the log-probs "
            "it returns and the trainer does not, so the importance sampling ratios are biased."
        )
        p.refuse("repetition_penalty", message, "trl-guards")
