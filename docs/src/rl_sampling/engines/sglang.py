"""SGLang: penalties on the output alone, constraints, temperature, what both top-p and top-k keep, then min-p."""

from math import isnan
from typing import Any

from rl_sampling.engines.keys import openai_request
from rl_sampling.engines.releases import SGLang as Release
from rl_sampling.errors import Unsupported
from rl_sampling.model.distribution import Distribution, steps_for
from rl_sampling.model.filters import MinP, Penalty, Temperature, Ties, TopK, TopP, greedy_by
from rl_sampling.model.parameters import neutral
from rl_sampling.model.values import INT32, NO_SUCH_KEYWORD, NOT_A_DISTRIBUTION, Config, Params, pick, without_none

PINNED = Release.at()
SAMPLERS = ("flashinfer", "torch")
DEFAULTS = neutral("temperature", "top_p", "top_k", "min_p", "repetition_penalty") | {"top_k": -1}
ADDITIVE = ("frequency_penalty", "presence_penalty")
GRAMMARS = ("regex", "json_schema", "ebnf", "structural_tag")
UNEXPECTED = NO_SUCH_KEYWORD


def takes(release: Release) -> dict[str, Any]:
    return DEFAULTS | neutral(*ADDITIVE, *_constraints(release))


def _constraints(release: Release) -> list[str]:
    return ["min_new_tokens", *GRAMMARS, *(["logit_bias"] if release.has_logit_bias else [])]


def applied(p: Params, release: Release, sampler: str, vocabulary: int) -> Distribution:
    if release.takes_none:
        p |= takes(release) | without_none(p)
    cold = p.read("temperature", lambda t: 0 <= t < 1e-6)
    if cold:
        p |= {"temperature": 1.0, "top_k": 1}
    _verify(p, release)
    if not release.applies_penalty:
        p.change("repetition_penalty", 1.0, "older-releases")
    p.require("repetition_penalty", lambda r: r != 0, "repetition_penalty=0 makes the probabilities NaN")

    penalty, k = Penalty(p["repetition_penalty"], covers_prompt=False), int(p["top_k"])
    first = *steps_for(p, *ADDITIVE), penalty, *steps_for(p, *_constraints(release))
    if k == 1:  # a batch of greedy requests skips temperature
        return Distribution(*first, greedy_by("temperature" if cold else "top_k"))
    p.require("temperature", lambda t: not isnan(t), NOT_A_DISTRIBUTION)
    ties: Ties = "first" if sampler == "torch" else "all"
    top_k, top_p = TopK(k, ties), TopP(p["top_p"], ties, exceed=sampler == "torch")
    # Top-p first gives the intersection. With min-p, the FlashInfer path renormalises after top-k instead.
    cuts = (top_k, top_p) if sampler == "flashinfer" and p["min_p"] else (top_p, top_k)
    return Distribution(*first, Temperature(p["temperature"]), *cuts, MinP(p["min_p"]))


def _verify(p: Params, release: Release) -> None:
    p.require("temperature", lambda t: not t < 0, "temperature must be non-negative, got {0}.")
    p.require("top_p", lambda x: 0.0 < x <= 1.0, "top_p must be in (0, 1], got {0}.")
    p.require("min_p", lambda x: 0.0 <= x <= 1.0, "min_p must be in [0, 1], got {0}.")
    message = "top_k must be -1 (disable) or at least 1, got {0}."
    p.require("top_k", lambda k: k == -1 or not k < 1, message, "off-and-greedy-values")
    for key in ADDITIVE:
        p.require(key, lambda x: -2.0 <= x <= 2.0, f"{key} must be in [-2, 2], got {{0}}.")
    if release.refuses_zero_penalty:
        message = "repetition_penalty must be in (0, 2] (1.0 = no penalty), got {0}."
        p.require("repetition_penalty", lambda r: 0.0 < r <= 2.0, message)
    else:
        p.require("repetition_penalty", lambda r: 0.0 <= r <= 2.0, "repetition_penalty must be in [0, 2], got {0}.")
    if len(grammars := list(without_none(pick(p, "regex", "json_schema", "ebnf")))) > 1:
        p.refuse(grammars[-1], "Only one of regex, json_schema, or ebnf can be set.", "constraints")
    p.require("top_k", lambda k: k < 2**31, INT32)


def reported(sampled: Distribution, mode: str | None, release: Release) -> Distribution:
    first = sampled.before_temperature
    if mode == "original" and release.has_original_mode:
        return first
    then = sampled.only(Temperature) if release.reports_unfiltered else sampled.only(Temperature, TopP)
    return Distribution(*first.steps, *then.steps)


def served(body: Config, generation_config: Config | None = None, release: Release = PINNED) -> dict[str, Any]:
    """The parameters of a chat request: what it omits comes from the checkpoint."""
    if generation_config is not None and release.inherits_top_k_50:
        generation_config = {"top_k": 50, **generation_config}
    inherited = without_none(pick(generation_config or {}, *inheritable(body, release)))
    return openai_request("sglang", DEFAULTS | inherited, takes(release), body)


def inheritable(body: Config, release: Release) -> list[str]:
    return [key for key in DEFAULTS if release.inherits and body.get(key) is None]


def require_speculation(arguments: Config, sampled: Distribution, release: Release) -> None:
    """Drafts are verified with temperature, top-k and top-p. The penalties are approximated or dropped."""
    if not arguments.get("speculative_algorithm"):
        return
    for key in pick(sampled.parameters, "min_p", "repetition_penalty", *ADDITIVE):
        message = f"with speculative decoding SGLang applies {key} only in part, or not at all"
        raise Unsupported(message, key, "speculative-decoding")
