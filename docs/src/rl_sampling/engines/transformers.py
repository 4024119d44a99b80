"""transformers `generate()`: penalty, temperature, top-k, top-p, min-p. An omitted top-k is 50."""

from typing import Any

from rl_sampling.distribution import Distribution
from rl_sampling.filters import MinP, Penalty, Temperature, TopK, TopP, greedy_by
from rl_sampling.parameters import neutral
from rl_sampling.values import NOT_AN_INT, Config, Params, pick, without_none

SAMPLERS = ("torch",)
OFF = neutral("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
DEFAULTS = OFF | {"top_k": 50, "do_sample": True}
UNEXPECTED = ""  # it has every sampling key


def _one_or_positive_float(value: Any) -> bool:
    return bool(value == 1 or (isinstance(value, float) and value > 0))


def applied(p: Params, sampler: str, vocabulary: int) -> Distribution:
    p |= OFF | without_none(p)  # a keyword that is None turns its step off
    message = "`penalty` has to be a strictly positive float, but is {0}"
    p.require("repetition_penalty", _one_or_positive_float, message)
    penalty = Penalty(p["repetition_penalty"])
    if not p["do_sample"]:
        return Distribution(penalty, greedy_by("do_sample"))

    message = (
        "`temperature` (={0}) has to be a strictly positive float, otherwise your next token scores will be invalid."
    )
    if p["temperature"] == 0 and isinstance(p["temperature"], float):
        message += " If you're looking for greedy decoding strategies, set `do_sample=False`."
    p.require("temperature", _one_or_positive_float, message)
    message = "`top_k` has to be a strictly positive integer, but is {0}"
    p.require("top_k", lambda k: k == 0 or (isinstance(k, int) and k > 0), message, "off-and-greedy-values")
    p.require("top_k", lambda k: k is not True, NOT_AN_INT)
    top_p = float(p["top_p"]) if p.read("top_p", lambda x: x < 1.0) else 1.0
    if top_p < 0:
        p.refuse("top_p", f"`top_p` has to be a float > 0 and < 1, but is {top_p}")
    p.require("min_p", lambda x: 0 <= x <= 1.0, "`min_p` has to be a float in the [0, 1] interval, but is {0}")
    cuts = TopK(p["top_k"]), TopP(top_p, ties="last"), MinP(p["min_p"])
    return Distribution(penalty, Temperature(p["temperature"]), *cuts)


def reported(sampled: Distribution, mode: str | None) -> None:
    """`generate()` returns no logprobs."""


def served(body: Config, generation_config: Config | None = None) -> dict[str, Any]:
    """The parameters of a `GenerationConfig`: there None means the checkpoint's value, or else the library's."""
    return DEFAULTS | without_none(pick(generation_config or {}, *OFF)) | without_none(pick(body, *DEFAULTS))
