"""The measures of the gap between an engine's logprobs and a trainer's, of which the frameworks make metrics."""

import math
from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple


class Pair:
    """A token's logprob on the two sides. With NumPy for `maths`, they are arrays for many tokens."""

    def __init__(self, engine: Any, trainer: Any, maths: ModuleType = math) -> None:
        self.engine, self.trainer, self.maths = engine, trainer, maths
        #: The logarithm of the importance weight.
        self.gap = trainer - engine

    @cached_property
    def size(self) -> Any:
        return abs(self.gap)

    @cached_property
    def weight(self) -> Any:
        return self.maths.exp(self.gap)

    @cached_property
    def k3(self) -> Any:
        """The estimate of the KL from the engine to the trainer that is never negative."""
        return self.weight - 1 - self.gap

    @cached_property
    def probabilities_apart(self) -> Any:
        return abs(self.maths.exp(self.trainer) - self.maths.exp(self.engine))


class Metric(NamedTuple):
    """A figure that a framework logs: the mean of a measure over the sampled tokens, or its maximum."""

    name: str
    of: Callable[[Pair], Any]
    is_maximum: bool = False


class Measure(Enum):
    """What a logged figure says of a step's sampled tokens, whatever a framework calls it."""

    #: The mean of the gap's absolute value, and its maximum.
    SIZE = auto()
    LARGEST = auto()
    #: The mean of exp of the gap's absolute value.
    ERROR = auto()
    #: The mean absolute difference of the two probabilities.
    APART = auto()
    #: Estimates of the KL from the engine to the trainer: minus the mean gap, the k3 estimate, or one of unknown form.
    K1 = auto()
    K3 = auto()
    KL = auto()
    #: The Jensen-Shannon divergence, which under noise is a quarter of the KL.
    JS = auto()
    #: The mean, least and greatest importance weight, of tokens or of whole responses. A cap may have lowered them.
    WEIGHT = auto()
    LEAST_WEIGHT = auto()
    GREATEST_WEIGHT = auto()
    #: The mean number of tokens in a response.
    LENGTH = auto()
