"""What TRL's parser and config classes make of a config, and what they refuse."""

import json
from collections.abc import Mapping
from typing import Any

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl.facts import Facts
from rl_sampling.frameworks.trl.keys import (
    ASYNC,
    CORRECTION,
    DATED,
    EXTRAS,
    GRPO,
    MODELLED,
    REGEXES,
    defaults,
    fields,
    trainer_of,
)
from rl_sampling.frameworks.trl.releases import (
    COLOCATE,
    SAMPLING,
    STRUCTURED_REGEX,
    Release,
)
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.model.values import Config, Params, grouped, pick
from rl_sampling.read.launch import Lenience


def unknown_key(trainer: str, release: Release, key: str, facts: Facts) -> str | None:
    """The error for a key that is no field, which depends on where it was written. None if it is dropped."""
    if key in facts.in_file:
        refusal = f"Unknown arguments from config file: ['--{key}', ...]."
        return refusal if release.refuses_unknown_keys and facts.lenience is Lenience.STRICT else None
    if key in facts.as_text:
        refusal = f"Some specified arguments are not used by the HfArgumentParser: ['--{key}', ...]"
        return None if facts.lenience is Lenience.ANY else refusal
    return f"{trainer}Config.__init__() got an unexpected keyword argument '{key}'"


def construct(run: Run[Release, Facts], config: Config) -> Params:
    """The config object, in which `generation_kwargs` is always a mapping."""
    trainer, release = trainer_of(run.path), run.release
    if (named := run.facts.trainer).name not in MODELLED:
        message = f"this config is for TRL's {named.name} trainer, which has no adapter"
        raise Unsupported(message, named.shown_by, "other-trainers")
    p = Params("trl", defaults(trainer, release), "async-payload" if trainer == ASYNC else "grpo-paths")
    for key, value in _nested(config).items():
        if key in p or (key not in DATED and key in fields(trainer)):
            p[key] = value
        elif refusal := unknown_key(trainer, release, key, run.facts):
            p.refuse(key, refusal, "async-payload" if trainer == ASYNC else "trl-fields")
        else:
            _dropped(run, key, value)
    _require_parsable(release, p, run.facts.as_text)
    if release.needs_generation_kwargs and run.path == "grpo-vllm" and p.get("vllm_mode") == COLOCATE and EXTRAS in p:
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


def _dropped(run: Run[Release, Facts], key: str, value: Any) -> None:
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


def _cutting_key(p: Params) -> str:
    """Name the filter that needs a top-k, if one is on."""
    if p.read("top_p", lambda x: x < 1.0):
        return "top_p"
    return "min_p" if has_min_p(p) else ""


def _guard(trainer: str, release: Release, p: Params) -> None:
    """Refuse what the config class refuses where the trainer would replay the kept set."""
    guards_more = release.guards_more and trainer == GRPO
    is_unbounded = release.top_k_advice and p["top_k"] == 0
    if is_unbounded and (key := _cutting_key(p) or (grammar_key(p) if guards_more else "")):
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
