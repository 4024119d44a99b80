"""Means and slopes with their sampling error."""

import math
from typing import NamedTuple

import numpy as np

from rl_sampling.diagnose.tokens import Floats, Integers

#: How many standard errors make a result sure. Chance passes this about once in 5,000 tries, so a folder of steps
#: raises no alarm by luck.
SURE = 4
#: Tokens of one response are not independent, so errors come from the scatter between this many runs of neighbours.
#: With fewer tokens than that, nothing is estimated.
BLOCKS = 32


class Estimate(NamedTuple):
    value: float
    #: The standard error.
    error: float

    @property
    def low(self) -> float:
        return self.value - SURE * self.error

    @property
    def high(self) -> float:
        return self.value + SURE * self.error

    def exceeds(self, floor: float) -> bool:
        """Whether the effect is surely there, and also large enough to matter. More tokens do not lower the floor."""
        return self.low > 0 and self.value > floor

    def within(self, limit: float) -> bool:
        """Whether the effect is surely smaller than this, in either direction."""
        return -limit < self.low and self.high < limit

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, math.hypot(self.error, other.error))

    def size(self) -> "Estimate":
        return Estimate(abs(self.value), self.error)


UNKNOWN = Estimate(0, math.inf)


def mean(values: Floats) -> Estimate:
    """Give what `fit` gives with no predictor, without its matrices."""
    if len(values) < BLOCKS:
        return UNKNOWN
    value = float(values.mean())
    pulls = np.add.reduceat(values - value, _blocks(len(values))) / len(values)
    return Estimate(value, math.sqrt(np.square(pulls).sum() * BLOCKS / (BLOCKS - 1)))


def outnumber(some: int, others: int) -> bool:
    """Whether one count is clearly the larger, where noise would make it by far the smaller."""
    return some - others > SURE / 2 * math.sqrt(some + others)


def fit(values: Floats, *predictors: Floats) -> list[Estimate]:
    """The intercept and each slope, by least squares, with errors that are robust to clusters of neighbours."""
    design = np.column_stack([np.ones(len(values)), *predictors])
    products = design.T @ design
    if len(values) < BLOCKS or np.linalg.matrix_rank(products) < len(products):
        return [UNKNOWN] * len(products)
    inverse = np.linalg.inv(products)
    coefficients = inverse @ (design.T @ values)
    scores = design * (values - design @ coefficients)[:, None]
    pulls = np.add.reduceat(scores, _blocks(len(values))) @ inverse
    errors = np.sqrt(np.square(pulls).sum(0) * BLOCKS / (BLOCKS - len(products)))
    return list(map(Estimate, coefficients.tolist(), errors.tolist()))


def _blocks(count: int) -> Integers:
    return np.arange(BLOCKS) * count // BLOCKS
