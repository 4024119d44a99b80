"""The cases that every engine is given: edge values, worked cases and seeded random mixes."""

import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

FIVE = ("temperature", "top_k", "top_p", "min_p", "repetition_penalty")
ADDITIVE = ("presence_penalty", "frequency_penalty")
RANDOM_CASES = 300
NAN, INF = math.nan, math.inf

LOGITS = [2, 1, 0.5, -1]
EDGES = {
    "temperature": [None, -1, -1.0, 0.8, 2, 2.0, 2.5, "0.8", True, NAN, INF],
    "top_k": [-2, 2, 3, 4, 5, 2**31, 2.0, 2.5, "2", True, NAN, INF],
    "top_p": [-0.1, 1e-9, 0.8, 1.5, "0.8", True, NAN, INF],
    "min_p": [None, -0.1, 0.3, 1, 1.0, 1.5, "0.3", True, NAN, INF],
    "repetition_penalty": [None, -1.0, 0, 0.0, 0.5, 2, 2.0, 2.5, "1.1", True, NAN, INF],
    **{name: [None, -2.5, -2, 0, 0.0, 1.5, 2, 2.5, "0.5", True, NAN, INF] for name in ADDITIVE},
}
OFF_AND_GREEDY = [
    {},
    *({"top_k": value} for value in (None, -1, 0, 1)),
    *({"top_p": value} for value in (None, 0, 0.0, 1, 1.0)),
    *({"temperature": value} for value in (0, 0.0, 1, 1.0)),
    *({"min_p": value} for value in (0, 0.0)),
    *({"repetition_penalty": value} for value in (1, 1.0)),
    *({"temperature": 0.0, "top_k": value} for value in (-2, -1, 0, 1, 2)),
    *({"temperature": 0.0, "top_p": value} for value in (0.0, 0.8, 1.5)),
    *({"top_k": value, "top_p": 0.8} for value in (-1, 0, 1)),
    *({"top_k": 2, "top_p": value} for value in (0.0, 1.0)),
    {"temperature": 0.0, "top_k": 1, "top_p": 0.0},
    {"temperature": 0.5, "top_k": 1},
]
# Each pair keeps float32 and float64 agreeing on which probabilities underflow to zero.
TINY_TEMPERATURES = [
    ([1, 0.99, 0.9, 0.8], (1e-7, 1e-6, 1e-5, 0.005, 0.01, 0.02)),
    ([0.002, 0.001, 0, -0.001], (1e-4, 1e-3)),
    ([2e-6, 1e-6, 0, -1e-6], (1e-9, 5e-7, 1e-6, 1e-5)),
]
ORDER = [
    ([0.4, 0.3, 0.15, 0.1, 0.05], {"top_k": 3, "top_p": 0.8}),
    ([0.4, 0.3, 0.15, 0.1, 0.05], {"top_k": 2, "top_p": 0.5}),
    ([0.4, 0.3, 0.15, 0.1, 0.05], {"min_p": 0.3, "top_p": 0.8}),
    ([0.4, 0.3, 0.2, 0.1], {"top_k": 2, "top_p": 0.5}),
    ([0.4, 0.3, 0.2, 0.1], {"temperature": 0.5, "top_p": 0.5}),
    ([0.4, 0.3, 0.2, 0.1], {"temperature": 0.5, "min_p": 0.3}),
]
# The probabilities are exactly 1/2, 1/4, 1/8 and 1/8.
HALVES = [0, -math.log(2), -math.log(4), -math.log(4)]
# Logits, parameters, and whether a filter may cut through a tie.
TIES = [
    (HALVES, {"top_p": 0.5}, False),
    (HALVES, {"top_p": 0.75}, True),
    (HALVES, {"min_p": 0.5}, False),
    ([2, 1, 1, 1, 0], {"top_k": 2}, True),
    ([2, 1, 1, 1, 0], {"top_k": 2, "top_p": 0.99}, True),
    ([2, 1, 1, 1, 0], {"top_p": 0.6}, True),
    ([3, 2, 2, 2, 1, 0], {"top_k": 2}, True),
    ([1, 1, 0, -1], {"top_k": 1}, True),
    ([1, 1, 0, -1], {"temperature": 0.0}, True),
    ([1, 1, 0, -1], {"min_p": 1.0}, False),
    ([0, 0, 0, 0], {"top_k": 2}, True),
    *(([0, 0, 0, 0], {"top_p": value}, True) for value in (0.25, 0.5, 0.6, 0.75)),
]
# Prompt, output, and parameters beside a penalty of 1.5.
PENALTIES = [
    ([0], [], {}),
    ([0], [1], {}),
    ([1], [0], {}),
    ([0], [0], {}),
    ([0, 0, 0], [1, 1, 1], {}),
    ([3], [], {}),
    ([2], [3], {}),
    ([0], [1, 3], {"repetition_penalty": 0.5}),
    ([1], [0], {"temperature": 0.5}),
    ([2], [0], {"top_k": 1}),
    ([0], [], {"temperature": 0.0}),
    ([2], [0], {"temperature": 0.0}),
]
# The same, beside a presence or a frequency penalty of 0.8.
ADDITIVE_PENALTIES = [
    ([0], [], {}),
    ([0], [1], {}),
    ([2], [0, 0, 0, 3], {}),
    ([2], [0, 0, 1], {"presence_penalty": 0.8, "frequency_penalty": -0.3}),
    ([2], [0, 1, 1, 3], {"repetition_penalty": 1.5}),
    ([2], [0, 0], {"temperature": 0.5}),
    ([2], [0], {"top_p": 0.4}),
    ([2], [0], {"top_k": 1}),
    ([2], [0], {"temperature": 0.0}),
]
PENALTY_LOGITS = [2, 1.5, 0, -1]
# The same, beside a constraint.
CONSTRAINED = [
    ([1, 0, 3, 1], [], {}),
    ([1, 0, 3, 1], [], {"temperature": 0.5, "top_k": 2}),
    ([1], [], {"top_k": 1}),
    ([0], [1], {"repetition_penalty": 1.5}),
]
LOGPROBS = [
    {},
    *({"temperature": value} for value in (0.0, 0.5, 1.5)),
    *({"top_k": value} for value in (1, 2)),
    *({"top_p": value} for value in (0.5, 0.9, 1.0)),
    *({"temperature": value, "top_k": 1} for value in (0.0, 0.5)),
    {"temperature": 0.0, "top_k": 2},
    {"temperature": 0.0, "top_p": 0.8},
    {"temperature": 0.8, "top_k": 3},
    {"temperature": 0.8, "top_p": 0.9},
    {"temperature": 1.5, "top_p": 0.7},
    {"temperature": 0.8, "top_k": 3, "top_p": 0.9},
    {"min_p": 0.3},
    {"repetition_penalty": 1.5},
    {"temperature": 0.0, "repetition_penalty": 1.5},
    {"temperature": 0.8, "top_k": 3, "repetition_penalty": 1.5},
    {"presence_penalty": 1.5},
    {"temperature": 0.0, "frequency_penalty": 0.5},
    {"temperature": 0.8, "top_p": 0.9, "presence_penalty": 1.5, "frequency_penalty": 0.5},
]


@dataclass(frozen=True)
class Case:
    """One decoding step: the logits, the engine's own keywords, and the token ids so far."""

    behaviour: str
    logits: list[float]
    params: dict
    prompt: list[int] = field(default_factory=list)
    output: list[int] = field(default_factory=list)
    ties: bool = False


def sampling_cases(engine: str, off: dict, *, one_filter: bool = False) -> Iterator[Case]:
    """Yield the cases for an engine; ``off`` maps each parameter that it takes to a value that disables it.

    With ``one_filter``, few random cases set both top-k and top-p.
    """
    for name in EDGES:
        for value in EDGES[name] if name in off else [0.5]:
            yield _plain("accepted-ranges", {name: value})
    yield _plain("other-keys", {"regex" if engine != "sglang" else "bad_words": "a"})
    for logits, temperatures in TINY_TEMPERATURES:
        yield from (Case("temperature-floor", logits, {"temperature": value}) for value in temperatures)
    worked = [
        *(_plain("off-and-greedy-values", params) for params in OFF_AND_GREEDY),
        *(Case("ties-and-boundaries", logits, params, ties=ties) for logits, params, ties in TIES),
        *(
            Case("repetition-penalty", PENALTY_LOGITS, {"repetition_penalty": 1.5} | params, prompt, output)
            for prompt, output, params in PENALTIES
        ),
        *(
            Case("presence-penalty", PENALTY_LOGITS, {name: 0.8} | params, prompt, output)
            for name in ADDITIVE
            for prompt, output, params in ADDITIVE_PENALTIES
        ),
        *(Case("filter-order", [round(math.log(p), 4) for p in shares], params) for shares, params in ORDER),
    ]
    yield from (case for case in worked if case.params.keys() <= off.keys())
    generator = random.Random(engine)
    candidates = (_random_case(generator, off, one_filter) for _ in itertools.count())
    yield from itertools.islice(filter(_is_clear_cut, candidates), RANDOM_CASES)


def logprob_cases(off: dict) -> Iterator[Case]:
    """Yield the cases that tell raw, tempered and filtered logprobs apart."""
    return (_plain("engine-logprobs", params) for params in LOGPROBS if params.keys() <= off.keys())


def constraint_cases(constraints: list[dict]) -> Iterator[Case]:
    """Yield each constraint alone, then with each step whose order beside it could matter."""
    for constraint, (prompt, output, params) in itertools.product(constraints, CONSTRAINED):
        yield Case("constraints", PENALTY_LOGITS, constraint | params, prompt, output)


def other_key_cases(keys: dict) -> Iterator[Case]:
    """Yield a case for each of the keys that are said to leave the distribution alone."""
    return (_plain("other-keys", {"temperature": 0.8, key: value}) for key, value in keys.items())


def _plain(behaviour: str, params: dict) -> Case:
    history = ([0], [1]) if any("penalty" in name for name in params) else ()
    return Case(behaviour, LOGITS, params, *history)


def _random_case(generator: random.Random, off: dict, one_filter: bool) -> Case:
    size = round(generator.triangular(4, 12.4, 4))
    logits = [generator.randint(-250, 250) / 100 for _ in range(size)]
    values = {
        "temperature": generator.randint(4, 20) / 10,
        "top_k": generator.randint(1, size),
        "top_p": generator.randint(30, 99) / 100,
        "min_p": generator.randint(1, 40) / 100,
        "repetition_penalty": generator.randint(7, 20) / 10,
    }
    chances = {"temperature": 0.6, "top_k": 0.6, "top_p": 0.7, "min_p": 0.35, "repetition_penalty": 0.2}
    params = {
        name: off[name] if generator.random() < 0.08 else values[name]
        for name in off
        if name in chances and generator.random() < chances[name]
    }
    if one_filter and {"top_k", "top_p"} <= params.keys() and generator.random() < 0.85:
        del params[generator.choice(["top_k", "top_p"])]
    history = [generator.choices(range(size), k=generator.randint(least, 3)) for least in (1, 0)]
    return Case("filter-order", logits, params, *(history if "repetition_penalty" in params else ()))


def _is_clear_cut(case: Case, margin: float = 1e-4) -> bool:
    """Return whether rounding cannot decide the kept set, whatever the filters' order and the penalty's scope."""
    params = {"temperature": 1, "top_p": 1, "min_p": 0, "repetition_penalty": 1} | case.params
    penalty = params["repetition_penalty"]
    for seen in (case.output, case.prompt + case.output):
        logits = [(x / penalty if x > 0 else x * penalty) if i in seen else x for i, x in enumerate(case.logits)]
        weights = sorted((math.exp((x - max(logits)) / params["temperature"]) for x in logits), reverse=True)
        sums = list(itertools.accumulate(weights))
        gaps = [
            weights[-1],
            *(1 - lower / higher for higher, lower in itertools.pairwise(weights)),
            *(abs(weight - params["min_p"]) for weight in weights),
            *(abs(part / whole - params["top_p"]) for part, whole in itertools.combinations(sums, 2)),
        ]
        if min(gaps) < margin:
            return False
    return bool(case.params)
