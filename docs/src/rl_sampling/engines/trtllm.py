"""TRT-LLM's PyTorch backend: temperature, top-k, top-p. It takes min-p and the penalties, and ignores them."""

from typing import Any

from rl_sampling.engines.releases import TRTLLM as Release
from rl_sampling.model.distribution import RAW, Distribution
from rl_sampling.model.filters import Temperature, TopK, TopP, greedy_by
from rl_sampling.model.parameters import neutral
from rl_sampling.model.values import NO_SUCH_KEYWORD, NOT_AN_INT, Params, without_none

SAMPLERS = ("flashinfer", "torch")
IGNORED = ("min_p", "repetition_penalty", "presence_penalty", "frequency_penalty")
OFF = neutral("temperature", "top_p", "top_k", *IGNORED)
DEFAULTS = dict.fromkeys(OFF)
UNEXPECTED = NO_SUCH_KEYWORD
TORCH_FLOOR = 1e-5


def takes(release: Release) -> dict[str, Any]:
    return DEFAULTS


def applied(p: Params, release: Release, sampler: str, vocabulary: int) -> Distribution:
    given = without_none(p)
    p |= OFF | given
    p.require("top_p", lambda x: 0 <= x <= 1, "require 0 <= top_p <= 1, got top_p={0}")
    p.require("top_k", lambda k: not k < 0, "require top_k >= 0, got top_k={0}", "off-and-greedy-values")
    p.require("temperature", lambda t: t >= 0, "require temperature >= 0, got temperature={0}")
    if sampler != "torch":  # the C++ executor's checks; "torch" is the Python sampler alone
        p.require("top_p", lambda x: x > 0, "Assertion failed: topP.value() > 0.f")
        p.require("repetition_penalty", lambda r: r > 0, "Assertion failed: repetitionpenalty.value() > 0.f")
        p.require("min_p", lambda x: 0 <= x <= 1, "Assertion failed: minP.value() >= 0.f && minP.value() <= 1.0f")

    for key in IGNORED:
        p.change(key, OFF[key], "accepted-ranges")
    none_given = given.keys().isdisjoint(["temperature", "top_p", "top_k"])
    if none_given or p["temperature"] == 0 or p["top_p"] == 0 or p["top_k"] == 1:
        return Distribution(greedy_by("top_k" if p["top_k"] == 1 else "temperature"))
    p.require("top_k", lambda k: isinstance(k, int), NOT_AN_INT)
    if sampler == "torch":
        temperature = Temperature(max(p["temperature"], TORCH_FLOOR))
        return Distribution(temperature, TopK(p["top_k"]), TopP(p["top_p"], ties="first"))
    return Distribution(Temperature(p["temperature"]), TopK(p["top_k"]), TopP(p["top_p"]))


def reported(sampled: Distribution, mode: str | None, release: Release) -> Distribution:
    return RAW
