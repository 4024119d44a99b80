"""Megatron's dynamic engine: temperature, top-k, top-p. Its torch sampler takes only one of the two filters."""

from math import isnan
from operator import index
from typing import Any

from rl_sampling.engines.keys import passed_on
from rl_sampling.engines.releases import Megatron as Release
from rl_sampling.errors import Rejected
from rl_sampling.model.distribution import RAW, Distribution
from rl_sampling.model.filters import GREEDY, Temperature, TopK, TopP
from rl_sampling.model.values import INT32, NO_SUCH_KEYWORD, NOT_A_DISTRIBUTION, Config, Params

PINNED = Release.at()
SAMPLERS = ("flashinfer", "torch")
DEFAULTS = {"temperature": 1.0, "top_k": 0, "top_p": 0.0}
UNEXPECTED = NO_SUCH_KEYWORD
FLOOR = 1e-6


def takes(release: Release) -> dict[str, Any]:
    return DEFAULTS


def applied(p: Params, release: Release, sampler: str, vocabulary: int) -> Distribution:
    # The engine stores these in tensors, which take real numbers and nothing else.
    for key in DEFAULTS:
        p.require(key, lambda x: not isinstance(x, str), f"{key}={{0!r}} raises: new(): invalid data type 'str'")
    for key in ("temperature", "top_p"):
        p.require(key, lambda x: x is not None, f"{key}=None raises: must be real number, not NoneType")
    p.require("top_k", lambda k: k is None or abs(k) < 2**31, INT32)
    temperature, top_p = p.read("temperature", float), p.read("top_p", float)
    top_k = p.read("top_k", lambda k: int(k) if isinstance(k, float) else index(k))
    if top_p <= 0:
        p.change("top_p", 1.0, "off-and-greedy-values")

    if sampler == "flashinfer" and release.has_flashinfer:
        p.require("temperature", lambda t: not isnan(t), "temperature={0} makes every probability NaN")
        p.require(
            "top_p", lambda _: top_p >= 0, f"top_p={top_p} reaches FlashInfer unchecked, and no token can meet it"
        )
        if temperature < FLOOR:
            p.change("temperature", FLOOR, "temperature-floor")
        return Distribution(Temperature(max(temperature, FLOOR)), TopK(top_k), TopP(top_p or 1))

    if top_k > 0 and top_p > 0:
        p.refuse("top_p", "Cannot have top-p and top-k both greater than zero")
    p.require("top_p", lambda x: x <= 1, "top-p should be in (0,1]")
    if top_k == 1:
        return Distribution(GREEDY if temperature == 0 else TopK(1, ties="first"))
    p.require("top_k", lambda _: top_k <= vocabulary, "top-k is larger than logit size.")
    p.require("top_k", lambda _: top_k < vocabulary, "top-k is larger than vocab size.")
    p.require("temperature", lambda t: t != 0 and not isnan(t), NOT_A_DISTRIBUTION)
    return Distribution(Temperature(temperature), TopK(top_k), TopP(top_p if top_p > 0 else 1, "first", exceed=True))


def reported(sampled: Distribution, mode: str | None, release: Release) -> Distribution:
    if mode is not None and not release.has_modes:
        message = "InferenceConfig.__init__() got an unexpected keyword argument 'logprobs_mode'"
        raise Rejected(message, "megatron", "logprobs_mode", "older-releases")
    if mode != "processed_logprobs":
        return RAW
    if GREEDY in sampled.steps:
        raise Rejected("the torch sampler's logprobs are NaN at temperature 0", "megatron", "temperature")
    return sampled


def served(body: Config, generation_config: Config | None = None, release: Release = PINNED) -> dict[str, Any]:
    """The parameters of a request to the chat server. It reads three of them, and nothing from the checkpoint."""
    p = Params("megatron", DEFAULTS | {"top_p": 1.0} | passed_on("megatron", body, DEFAULTS))
    params = p | {key: p.read(key, type(default)) for key, default in DEFAULTS.items()}
    return params | {"top_k": 1, "top_p": 0.0} if params["temperature"] == 0 else params


def inheritable(body: Config, release: Release) -> list[str]:
    return []


def require_speculation(arguments: Config, sampled: Distribution, release: Release) -> None:
    if arguments.get("num_speculative_tokens") and arguments.get("logprobs_mode") == "processed_logprobs":
        message = "is not yet supported with speculative decoding (num_speculative_tokens > 0)."
        raise Rejected(
            f"logprobs_mode='processed_logprobs' {message}",
            "megatron",
            "num_speculative_tokens",
            "speculative-decoding",
        )
