"""transformers `generate()`: constraints and the penalty, temperature, top-k, top-p, min-p. An omitted top-k is 50."""

from typing import Any

from rl_sampling.engines.keys import keys_of
from rl_sampling.engines.releases import Transformers as Release
from rl_sampling.engines.releases import precedes
from rl_sampling.model.distribution import Distribution, steps_for
from rl_sampling.model.filters import MinP, Temperature, TopK, TopP, greedy_by
from rl_sampling.model.parameters import neutral
from rl_sampling.model.values import NOT_AN_INT, Config, Params, pick, without_none

PINNED = Release.at()
SAMPLERS = ("torch",)
OFF = neutral("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
DEFAULTS = OFF | {"top_k": 50, "do_sample": True}
BANS = ("no_repeat_ngram_size", "bad_words_ids", "min_new_tokens", "suppress_tokens")
#: What version 4's `GenerationConfig()` holds.
LIBRARY = neutral("sequence_bias", *BANS) | DEFAULTS | {"min_p": None, "min_new_tokens": None, "do_sample": False}
UNEXPECTED = (
    "The following `model_kwargs` are not used by the model: ['{}'] "
    "(note: typos in the generate arguments will also show up in this list)"
)


def takes(release: Release) -> dict[str, Any]:
    return DEFAULTS | neutral("sequence_bias", *BANS)


def _one_or_positive_float(value: Any) -> bool:
    return bool(value == 1 or (isinstance(value, float) and value > 0))


def applied(p: Params, release: Release, sampler: str, vocabulary: int) -> Distribution:
    p |= OFF | without_none(p)  # a keyword that is None turns its step off
    message = "`penalty` has to be a strictly positive float, but is {0}"
    p.require("repetition_penalty", _one_or_positive_float, message)
    message = "`sequence_bias` has to be a non-empty dictionary, or non-empty list of lists but is {0}."
    p.require("sequence_bias", lambda pairs: pairs not in ([], {}), message, "constraints")
    message = "`bad_words_ids` has to be a non-empty list, but is {0}."
    p.require("bad_words_ids", lambda words: words != [], message, "constraints")
    first = steps_for(p, "sequence_bias", "repetition_penalty", *BANS)
    if not p["do_sample"]:
        return Distribution(*first, greedy_by("temperature" if p["temperature"] == 0 else "do_sample"))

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
    return Distribution(*first, Temperature(p["temperature"]), *cuts)


def reported(sampled: Distribution, mode: str | None, release: Release) -> None:
    """`generate()` returns no logprobs."""


def served(body: Config, generation_config: Config | None = None, release: Release = PINNED) -> dict[str, Any]:
    """The parameters of a `GenerationConfig`, which the checkpoint's may fill in. It ignores those that it lacks."""
    keys, checkpoint = keys_of("transformers"), generation_config or {}
    given = {key: value for key, value in body.items() if not keys.lacks(key, takes(release))}
    theirs = without_none(pick(checkpoint, *OFF, "sequence_bias", *BANS, *keys.unmodelled))
    if release.fills_none:
        return DEFAULTS | theirs | without_none(given)
    params = DEFAULTS | given
    # The checkpoint counts only if it was saved by a version that has this rule, or does not say by which.
    if release.replaces_defaults and not precedes(str(checkpoint.get("transformers_version", "4.50")), "4.50"):
        theirs |= pick(checkpoint, "do_sample")
        params |= {key: value for key, value in theirs.items() if key not in given or given[key] == LIBRARY.get(key)}
        if release.greedy_at_zero and params["temperature"] == 0:
            params["do_sample"] = False
    return params


def inheritable(body: Config, release: Release) -> list[str]:
    if release.replaces_defaults:
        return [key for key in OFF if body.get(key, LIBRARY[key]) == LIBRARY[key]]
    return [key for key in OFF if release.fills_none and body.get(key) is None]
