"""vLLM: penalty, temperature, min-p, top-k, top-p."""

from math import isfinite
from typing import Any

from rl_sampling.distribution import RAW, Distribution
from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.filters import GREEDY, MinP, Penalty, Temperature, TopK, TopP, greedy_by
from rl_sampling.parameters import neutral
from rl_sampling.values import Config, Params, inherit

SAMPLERS = ("triton", "torch")
DEFAULTS = neutral("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
UNEXPECTED = "Unexpected keyword argument '{}'"
FLOOR = 0.01


def _naming(key: str, message: str) -> str:
    return f"{key} {message}, got {{0}}. (parameter={key}, value={{0}})"


def applied(p: Params, sampler: str, vocabulary: int) -> Distribution:
    if p.read("temperature", lambda t: 0 < t < FLOOR):
        p.change("temperature", FLOOR, "temperature-floor")
    p.require("repetition_penalty", isfinite, "repetition_penalty must be a finite number, got {0}.")
    p.require("repetition_penalty", lambda r: r > 0, "repetition_penalty must be greater than zero, got {0}.")
    p.require("temperature", isfinite, _naming("temperature", "must be a finite number"))
    p.require("temperature", lambda t: t >= 0, _naming("temperature", "must be non-negative"))
    p.require("temperature", lambda t: t <= 2, _naming("temperature", "must be in [0, 2]"))
    p.require("top_p", lambda x: 0.0 < x <= 1.0, _naming("top_p", "must be in (0, 1]"))
    p.require("top_k", lambda k: not k < -1, "top_k must be 0 (disable), or at least 1, got {0}.")
    p.require("top_k", lambda k: isinstance(k, int), "top_k must be an integer, got {0.__class__.__name__}")
    p.require("min_p", lambda x: 0.0 <= x <= 1.0, "min_p must be in [0, 1], got {0}.")

    penalty = Penalty(p["repetition_penalty"])
    if p["temperature"] == 0:
        return Distribution(penalty, greedy_by("temperature"))
    # The Triton kernel was seen to keep exactly k tokens when top-p is off, and could keep ties when it is on.
    top_k = TopK(p["top_k"], ties="first" if sampler == "triton" and p["top_p"] == 1 else "all")
    top_p = TopP(p["top_p"], ties="first" if sampler == "triton" else "last")
    return Distribution(penalty, Temperature(p["temperature"]), MinP(p["min_p"]), top_k, top_p)


def reported(sampled: Distribution, mode: str | None) -> Distribution:
    if mode in (None, "raw_logprobs"):
        return RAW
    if mode in ("raw_logits", "processed_logits"):
        raise Unsupported(f"with {mode} vLLM reports logits, which the adapter does not model")
    if mode != "processed_logprobs":
        raise Rejected(f"logprobs_mode={mode!r} is not one of its modes", "vllm", "logprobs_mode", "engine-logprobs")
    return sampled.only(Penalty) if GREEDY in sampled.steps else sampled


def served(body: Config, generation_config: Config | None = None) -> dict[str, Any]:
    """The parameters of a request to the OpenAI-style server: what it omits comes from the checkpoint."""
    return inherit("vllm", DEFAULTS, body, generation_config)


def require_bounded(params: Config) -> None:
    """What vLLM 0.28 and later ask of a request when they return each token's kept set."""
    p, needs = Params("vllm", params, "kept-set-replay"), "sampling distribution replay requires"
    p.require("temperature", lambda t: t > 0, f"{needs} temperature > 0")
    reasons = "to bound sampling mask size, reduce transfer overhead, and avoid potential OOMs"
    p.require("top_k", lambda k: k > 0, f"{needs} top_k > 0 {reasons}")
