"""SGLang: penalty on the output alone, temperature, then the tokens that both top-p and top-k keep, then min-p."""

from math import isnan
from typing import Any

from rl_sampling.distribution import Distribution
from rl_sampling.filters import MinP, Penalty, Temperature, Ties, TopK, TopP, greedy_by
from rl_sampling.parameters import neutral
from rl_sampling.values import INT32, NO_SUCH_KEYWORD, NOT_A_DISTRIBUTION, Config, Params, inherit

SAMPLERS = ("flashinfer", "torch")
DEFAULTS = neutral("temperature", "top_p", "top_k", "min_p", "repetition_penalty") | {"top_k": -1}
UNEXPECTED = NO_SUCH_KEYWORD


def applied(p: Params, sampler: str, vocabulary: int) -> Distribution:
    p |= {key: DEFAULTS[key] for key, value in p.items() if value is None}
    cold = p.read("temperature", lambda t: 0 <= t < 1e-6)
    if cold:
        p |= {"temperature": 1.0, "top_k": 1}
    p.require("temperature", lambda t: not t < 0, "temperature must be non-negative, got {0}.")
    p.require("top_p", lambda x: 0.0 < x <= 1.0, "top_p must be in (0, 1], got {0}.")
    p.require("min_p", lambda x: 0.0 <= x <= 1.0, "min_p must be in [0, 1], got {0}.")
    message = "top_k must be -1 (disable) or at least 1, got {0}."
    p.require("top_k", lambda k: k == -1 or not k < 1, message, "off-and-greedy-values")
    message = "repetition_penalty must be in (0, 2] (1.0 = no penalty), got {0}."
    p.require("repetition_penalty", lambda r: 0.0 < r <= 2.0, message)
    p.require("top_k", lambda k: k < 2**31, INT32)

    penalty, k = Penalty(p["repetition_penalty"], covers_prompt=False), int(p["top_k"])
    if k == 1:  # a batch of greedy requests skips temperature
        return Distribution(penalty, greedy_by("temperature" if cold else "top_k"))
    p.require("temperature", lambda t: not isnan(t), NOT_A_DISTRIBUTION)
    ties: Ties = "first" if sampler == "torch" else "all"
    top_k, top_p = TopK(k, ties), TopP(p["top_p"], ties, exceed=sampler == "torch")
    # Top-p first gives the intersection. With min-p, the FlashInfer path renormalises after top-k instead.
    cuts = (top_k, top_p) if sampler == "flashinfer" and p["min_p"] else (top_p, top_k)
    return Distribution(penalty, Temperature(p["temperature"]), *cuts, MinP(p["min_p"]))


def reported(sampled: Distribution, mode: str | None) -> Distribution:
    return sampled.only(Penalty) if mode == "original" else sampled.only(Penalty, Temperature)


def served(body: Config, generation_config: Config | None = None) -> dict[str, Any]:
    """The parameters of a chat request: what it omits comes from the checkpoint."""
    return inherit("sglang", DEFAULTS, body, generation_config)
