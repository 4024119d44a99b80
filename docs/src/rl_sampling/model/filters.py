"""The maths: each step maps logits to logits, and a dropped token has the logit -inf.

Two steps are equal when their parameter is. How they treat ties and exact boundaries does not count.
"""

import heapq
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, ClassVar, Literal, Self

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


def _keep(logits: Logits, cut: float, needed: int, ties: Ties) -> list[float]:
    """Keep the logits above `cut`, and those at it: all of them, or as many as are `needed`."""
    kept = [x if x >= cut else DROPPED for x in logits]
    if ties != "all" and kept.count(cut) > needed:
        tied = [index for index, x in enumerate(kept) if x == cut]
        for index in (tied if ties == "first" else tied[::-1])[needed:]:
            kept[index] = DROPPED
    return kept


def _nucleus(logits: Logits, share: float) -> tuple[float, int]:
    """The logit at which the best tokens reach `share` of the mass, and how many tokens at it that takes."""
    best = max(logits)

    def mass(values: Logits) -> float:
        return sum([math.exp(x - best) for x in values])

    rest = [x for x in logits if x != DROPPED]
    wanted = share * mass(rest)
    while len(rest) > 2000:  # halve the candidates, since sorting a whole vocabulary is more than linear
        pivot = sorted(rest[:: len(rest) // 100])[50]
        upper = [x for x in rest if x > pivot]
        if upper and (above := mass(upper)) >= wanted:
            rest = upper
        elif upper:
            rest, wanted = [x for x in rest if x <= pivot], wanted - above
        else:
            break
    rest.sort(reverse=True)
    last = min(bisect_left(list(accumulate([math.exp(x - best) for x in rest])), wanted), len(rest) - 1)
    return rest[last], last + 1 - rest.index(rest[last])


class Step:
    #: Its name and its value in `Distribution.parameters`.
    key: str
    value: Any
    #: Whether it only drops tokens, and leaves the others' logits as they are.
    cuts: ClassVar[bool] = False

    @classmethod
    def of(cls, key: str, value: Any) -> Self:
        """The step for a parameter's value."""
        raise NotImplementedError

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        raise NotImplementedError

    @property
    def parameter(self) -> str:
        """The parameter that put this step here."""
        return self.key

    @property
    def off(self) -> bool:
        return False

    @property
    def greedy(self) -> bool:
        return False


@dataclass(frozen=True)
class Scalar(Step):
    """A step that one number describes."""

    value: float

    @classmethod
    def of(cls, key: str, value: Any) -> Self:
        return cls(float(value))

    def __str__(self) -> str:
        return f"{self.key} {self.value:.12g}"

    @property
    def off(self) -> bool:
        return self.value == 1


@dataclass(frozen=True)
class Penalty(Scalar):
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
class FrequencyPenalty(Scalar):
    """Subtract `value` from a token's logit for each time that it is in the output."""

    key = "frequency_penalty"

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        lowered = list(logits)
        for token, count in Counter(output).items():
            lowered[token] -= self.value * count
        return lowered

    @property
    def off(self) -> bool:
        return self.value == 0


class PresencePenalty(FrequencyPenalty):
    """Subtract `value` once from the logit of each token in the output."""

    key = "presence_penalty"

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        return super().__call__(logits, prompt, list(set(output)))


@dataclass(frozen=True)
class Temperature(Scalar):
    key = "temperature"

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        best, value = max(logits), self.value  # shifted first, so that a tiny temperature cannot overflow
        return [x if x == DROPPED else (x - best) / value for x in logits]

    @property
    def greedy(self) -> bool:
        return 0 < self.value <= 1e-6


@dataclass(frozen=True)
class TopK(Scalar):
    key = "top_k"
    cuts = True
    ties: Ties = field(default="all", compare=False)

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        top = heapq.nlargest(math.ceil(self.value), logits)
        return _keep(logits, top[-1], top.count(top[-1]), self.ties)

    @property
    def off(self) -> bool:
        return self.value <= 0

    @property
    def greedy(self) -> bool:
        return self.value == 1


@dataclass(frozen=True)
class Argmax(TopK):
    """A sampler's greedy branch, which skips temperature and the filters."""

    asked_by: str = field(default="top_k", compare=False)

    @property
    def parameter(self) -> str:
        return self.asked_by


def greedy_by(parameter: str) -> Argmax:
    return Argmax(1, ties="first", asked_by=parameter)


GREEDY = greedy_by("top_k")


@dataclass(frozen=True)
class TopP(Scalar):
    """Keep the fewest tokens whose mass reaches `value`, or with `exceed`, passes it."""

    key = "top_p"
    cuts = True
    ties: Ties = field(default="all", compare=False)
    exceed: bool = field(default=False, compare=False)

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        return _keep(logits, *_nucleus(logits, self.value + (EXACT if self.exceed else -EXACT)), self.ties)

    @property
    def off(self) -> bool:
        return self.value >= 1

    @property
    def greedy(self) -> bool:
        return self.value * VOCABULARY <= 1


@dataclass(frozen=True)
class MinP(Scalar):
    """Keep the tokens that are at least `value` times as likely as the best."""

    key = "min_p"
    cuts = True

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        cut = max(logits) + math.log(self.value) - EXACT
        return [x if x >= cut else DROPPED for x in logits]

    @property
    def off(self) -> bool:
        return self.value <= 0

    @property
    def greedy(self) -> bool:
        return self.value == 1
