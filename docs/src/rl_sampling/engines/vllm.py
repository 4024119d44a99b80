"""vLLM: constraints, penalties, temperature, min-p, top-k, top-p."""

from math import isfinite, isnan
from typing import Any

from rl_sampling.engines.keys import openai_request
from rl_sampling.engines.releases import VLLM as Release
from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.model.constraints import Grammar
from rl_sampling.model.distribution import Distribution, steps_for
from rl_sampling.model.filters import GREEDY, MinP, Temperature, Ties, TopK, TopP, greedy_by
from rl_sampling.model.parameters import neutral
from rl_sampling.model.values import Config, Params, pick, without_none

PINNED = Release.at()
SAMPLERS = ("triton", "flashinfer", "torch")
LOGPROBS_MODES = ("processed_logprobs", "raw_logprobs")
DEFAULTS = neutral("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
ADDITIVE = ("frequency_penalty", "presence_penalty")
UNEXPECTED = "Unexpected keyword argument '{}'"
FLOOR = 0.01
#: A temperature below this is greedy. Only 0 gets there in a release that has the floor.
GREEDY_BELOW = 1e-5


def takes(release: Release) -> dict[str, Any]:
    off = {} if release.takes_top_k_zero else {"top_k": -1}
    return DEFAULTS | off | neutral(*ADDITIVE, *_constraints(release))


def _constraints(release: Release) -> list[str]:
    """List the constraints that a release has, in the order in which they run."""
    has = {
        "structured_outputs": release.has_structured_outputs,
        "guided_decoding": release.has_constraints and not release.lacks_guided_decoding,
        "allowed_token_ids": release.has_constraints,
        "bad_words": release.has_bad_words,
        "min_tokens": release.has_min_tokens,
        "logit_bias": release.has_constraints,
    }
    return [name for name in has if has[name]]


def applied(p: Params, release: Release, sampler: str, vocabulary: int) -> Distribution:
    if release.floors_temperature and p.read("temperature", lambda t: 0 < t < FLOOR):
        p.change("temperature", FLOOR, "temperature-floor")
    _verify(p, release)
    first = steps_for(p, *_constraints(release), "repetition_penalty", *ADDITIVE)
    if p["temperature"] < GREEDY_BELOW:
        if p.get("n", 1) not in (None, 1):
            p.refuse("temperature", f"n must be 1 when using greedy sampling, got {p['n']}.", "off-and-greedy-values")
        return Distribution(*first, greedy_by("temperature"))
    # The Triton kernel was seen to keep exactly k tokens when top-p is off, and could keep ties when it is on.
    top_k = TopK(p["top_k"], ties="first" if sampler == "triton" and p["top_p"] == 1 else "all")
    ties: dict[str, Ties] = {"triton": "first", "flashinfer": "all", "torch": "last"}
    top_p, min_p = TopP(p["top_p"], ties[sampler]), MinP(p["min_p"])
    cuts = (min_p, top_k, top_p) if release.v1 else (top_k, top_p, min_p)
    return Distribution(*first, Temperature(p["temperature"]), *cuts)


def _verify(p: Params, release: Release) -> None:
    def naming(key: str, message: str) -> str:
        suffix = f" (parameter={key}, value={{0}})" if release.names_the_parameter else ""
        return f"{key} {message}, got {{0}}.{suffix}"

    for key in ("presence_penalty", "frequency_penalty"):
        p.require(key, lambda x: -2.0 <= x <= 2.0, f"{key} must be in [-2, 2], got {{0}}.")
    if not release.takes_any_penalty:
        p.require("repetition_penalty", lambda r: 0.0 < r <= 2.0, "repetition_penalty must be in (0, 2], got {0}.")
    if release.bounds_temperature:
        p.require("repetition_penalty", isfinite, "repetition_penalty must be a finite number, got {0}.")
        p.require("temperature", isfinite, naming("temperature", "must be a finite number"))
        p.require("temperature", lambda t: t <= 2.0, naming("temperature", "must be in [0, 2]"))
    p.require("repetition_penalty", lambda r: not r <= 0.0, "repetition_penalty must be greater than zero, got {0}.")
    p.require("temperature", lambda t: not t < 0.0, naming("temperature", "must be non-negative"))
    p.require("top_p", lambda x: 0.0 < x <= 1.0, naming("top_p", "must be in (0, 1]"))
    if release.takes_top_k_zero:
        p.require("top_k", lambda k: not k < -1, "top_k must be 0 (disable), or at least 1, got {0}.")
    else:
        message = "top_k must be -1 (disable), or at least 1, got {0}."
        p.require("top_k", lambda k: k != 0 and not k < -1, message, "off-and-greedy-values")
    if release.floors_temperature:
        p.require("top_k", lambda k: isinstance(k, int), "top_k must be an integer, got {0.__class__.__name__}")
    p.require("min_p", lambda x: 0.0 <= x <= 1.0, "min_p must be in [0, 1], got {0}.")
    message = "allowed_token_ids is not None and empty!"
    if release.has_constraints:
        p.require("allowed_token_ids", lambda ids: ids is None or len(ids), message, "constraints")
    for key in ("temperature", "repetition_penalty"):
        p.require(key, lambda x: not isnan(x), f"{key}={{0}} makes the probabilities NaN")


def reported(sampled: Distribution, mode: str | None, release: Release) -> Distribution:
    if mode is not None and not release.has_modes:
        message = "EngineArgs.__init__() got an unexpected keyword argument 'logprobs_mode'"
        raise Rejected(message, "vllm", "logprobs_mode", "older-releases")
    if mode in ("raw_logits", "processed_logits"):
        raise Unsupported(f"with {mode} vLLM reports logits, which the adapter does not model")
    if mode not in (None, *LOGPROBS_MODES):
        raise Rejected(f"logprobs_mode={mode!r} is not one of its modes", "vllm", "logprobs_mode", "engine-logprobs")
    if release.v1 and mode != "processed_logprobs":
        return sampled.only(Grammar)  # its mask is on the logits before the sampler gets them
    stops_early = release.v1 and not release.processes_fully
    return sampled.before_temperature if stops_early or GREEDY in sampled.steps else sampled


def served(
    body: Config, generation_config: Config | None = None, release: Release = PINNED, endpoint: str = "completions"
) -> dict[str, Any]:
    """The parameters of a request to the OpenAI-style server: what it omits comes from the checkpoint."""
    bans_words = endpoint == "chat" or release.completions_ban_words
    fields = [key for key in takes(release) if key != "bad_words" or bans_words]
    inherited = without_none(pick(generation_config or {}, *inheritable(body, release)))
    return openai_request("vllm", pick(takes(release), *DEFAULTS) | inherited, fields, body)


def inheritable(body: Config, release: Release) -> list[str]:
    keys = (*DEFAULTS, *ADDITIVE) if release.inherits_all_penalties else DEFAULTS
    return [key for key in keys if release.inherits and body.get(key) is None]


def require_speculation(arguments: Config, sampled: Distribution, release: Release) -> None:
    """Rejection sampling keeps the distribution, for the parameters that it supports."""
    if not (config := arguments.get("speculative_config")):
        return
    if "synthetic" in str(config):  # the config may be a mapping, or JSON
        message = "with rejection_sample_method synthetic, vLLM accepts drafted tokens whatever the model says"
        raise Unsupported(message, "speculative_config", "speculative-decoding")
    for key in pick(sampled.parameters, "min_p", "logit_bias") if release.limits_speculation else ():
        message = "The min_p and logit_bias sampling parameters are not yet supported with speculative decoding."
        raise Rejected(message, "vllm", key, "speculative-decoding")


def require_bounded(params: Config) -> None:
    """What vLLM asks of a request when it returns each token's kept set."""
    p, needs = Params("vllm", params, "kept-set-replay"), "sampling distribution replay requires"
    p.require("temperature", lambda t: t > 0, f"{needs} temperature > 0")
    reasons = "to bound sampling mask size, reduce transfer overhead, and avoid potential OOMs"
    p.require("top_k", lambda k: k > 0, f"{needs} top_k > 0 {reasons}")
