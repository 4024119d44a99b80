"""The maths: each step maps logits to logits, and a dropped token has the logit -inf.

Two steps are equal when their parameter is. How they treat ties and exact boundaries does not count.
"""

import heapq
import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress, islice
from typing import ClassVar, Literal

Logits = Sequence[float]
Ids = Sequence[int]
#: Which of the tokens that tie at a cut stay: all of them, or just enough, from the lowest or the highest id.
Ties = Literal["all", "first", "last"]

DROPPED = -math.inf
#: Masses this close are equal, so that log(0.5) and log(0.25) add up to a boundary at 0.75.
EXACT = 1e-9
#: A vocabulary of real size (Qwen's), for questions that are asked without logits.
VOCABULARY = 151_936


def softmax(logits: Logits) -> list[float]:
    best = max(logits)
    weights = [math.exp(x - best) for x in logits]
    total = sum(weights)
    return [weight / total for weight in weights]


def _keep(logits: Logits, ranked: Logits, count: int, ties: Ties) -> list[float]:
    """Keep the `count` best logits. `ranked` holds at least those, best first."""
    cut = ranked[count - 1]
    kept = [x if x >= cut else DROPPED for x in logits]
    if ties != "all":
        tied = list(compress(range(len(kept)), map(cut.__eq__, kept)))
        for index in islice(tied if ties == "first" else reversed(tied), count - ranked.index(cut), None):
            kept[index] = DROPPED
    return kept


@dataclass(frozen=True)
class Step:
    value: float
    key: ClassVar[str]

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.key} {self.value:.12g}"

    @property
    def off(self) -> bool:
        return self.value == 1

    @property
    def greedy(self) -> bool:
        return False


@dataclass(frozen=True)
class Penalty(Step):
    """Lower the logit of each token seen so far, once however often it was seen."""

    key = "repetition_penalty"
    covers_prompt: bool = True

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        lowered = list(logits)
        for token in {*output, *(prompt if self.covers_prompt else ())}:
            x = logits[token]
            lowered[token] = x / self.value if x > 0 else x * self.value
        return lowered


@dataclass(frozen=True)
class Temperature(Step):
    key = "temperature"

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        best, value = max(logits), self.value  # shifted first, so that a tiny temperature cannot overflow
        return [x if x == DROPPED else (x - best) / value for x in logits]

    @property
    def greedy(self) -> bool:
        return 0 < self.value <= 1e-6


@dataclass(frozen=True)
class TopK(Step):
    key = "top_k"
    ties: Ties = field(default="all", compare=False)

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        count = min(math.ceil(self.value), len(logits))
        return _keep(logits, heapq.nlargest(count, logits), count, self.ties)

    @property
    def off(self) -> bool:
        return self.value <= 0

    @property
    def greedy(self) -> bool:
        return self.value == 1


class Argmax(TopK):
    """A sampler's greedy branch, which skips temperature and the filters."""


GREEDY = Argmax(1, ties="first")


@dataclass(frozen=True)
class TopP(Step):
    """Keep the fewest tokens whose mass reaches `value`, or with `exceed`, passes it."""

    key = "top_p"
    ties: Ties = field(default="all", compare=False)
    exceed: bool = field(default=False, compare=False)

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        ranked = sorted([x for x in logits if x != DROPPED], reverse=True)
        best = ranked[0]
        mass = list(accumulate([math.exp(x - best) for x in ranked]))
        target = (self.value + (EXACT if self.exceed else -EXACT)) * mass[-1]
        return _keep(logits, ranked, min(bisect_left(mass, target) + 1, len(ranked)), self.ties)

    @property
    def off(self) -> bool:
        return self.value >= 1

    @property
    def greedy(self) -> bool:
        return self.value * VOCABULARY <= 1


@dataclass(frozen=True)
class MinP(Step):
    """Keep the tokens that are at least `value` times as likely as the best."""

    key = "min_p"

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        cut = max(logits) + math.log(self.value) - EXACT
        return [x if x >= cut else DROPPED for x in logits]

    @property
    def off(self) -> bool:
        return self.value <= 0

    @property
    def greedy(self) -> bool:
        return self.value == 1
