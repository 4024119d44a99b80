"""A run's logged figures by what they measure: the gap's size on one scale, and its lean."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rl_sampling.diagnose.estimates import SURE
from rl_sampling.diagnose.history import History
from rl_sampling.diagnose.signs import LEAST_MASS
from rl_sampling.diagnose.tokens import Floats
from rl_sampling.diagnose.trend import ROUNDING
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.metrics import Measure

#: What each measure of size was under the noise that gave `ROUNDING`, the steadiest measure first.
USUAL = {
    Measure.SIZE: ROUNDING,
    Measure.APART: 0.007,
    Measure.JS: 0.0003,
    Measure.K3: 0.0012,
    Measure.KL: 0.0012,
    Measure.ERROR: 1.03,
    Measure.K1: 0.0012,
}
#: No few tokens can move these. A step in which they jump had many tokens go wrong.
STEADY = (Measure.SIZE, Measure.APART)
#: The share of the gap's size by which noise can lower a mean weight, through a cap or weights too rare to be drawn.
LOST_TO_TAILS = 1 / 5
#: The gap's variance is at most this many times the square of its size. It was 3 in our runs; a surer model's is more.
MOST_VARIANCE = 12
#: No log gives the size of a batch, so errors are those of a small one: in responses, or else in tokens.
RESPONSES, TOKENS = 8, 500
#: A smaller weight is logged as 0.
_UNDERFLOW = 1e-38


class Figure(NamedTuple):
    name: str
    values: Floats


class Lean(NamedTuple):
    """The median over some steps of a mean weight, and the range in which noise would leave it."""

    weight: float
    low: float
    high: float

    @property
    def shows(self) -> bool:
        return not self.low <= self.weight <= self.high


class Figures:
    def __init__(self, history: History) -> None:
        logs = FRAMEWORKS[history.framework].logs
        measures = {**logs.logged, **logs.revised(history.columns)}
        self.of = {
            measure: Figure(name, values)
            for name, values in history.columns.items()
            if (measure := measures[name]) and not np.isnan(values).all()
        }
        if Measure.K1 in self.of and Measure.K3 in self.of:
            k1, k3 = self.of[Measure.K1], self.of[Measure.K3]
            self.of.setdefault(Measure.WEIGHT, Figure(f"1 + {k3.name} - {k1.name}", 1 + k3.values - k1.values))
        #: Each measure of size that is logged, on one scale.
        self.sizes = {measure: as_size(measure, self.of[measure].values) for measure in USUAL if measure in self.of}
        if Measure.K3 in self.sizes:
            self.sizes.pop(Measure.K1, None)  # it is far less precise

    def median(self, measure: Measure, part: slice) -> float:
        """Give NaN for a measure that those steps lack."""
        return middle(self.of[measure].values[part]) if measure in self.of else math.nan

    def size(self, part: slice) -> float:
        """Give the median size, by the steadiest measure."""
        return middle(next(iter(self.sizes.values()))[part])

    @cached_property
    def per_token(self) -> bool:
        """Whether the logged weights are of tokens. Those cannot be further from 1 than the gap allows."""
        weights = self.of[Measure.WEIGHT].values
        if Measure.K1 in self.of and Measure.K3 in self.of:
            return True
        if Measure.ERROR in self.of:
            reach = self.of[Measure.ERROR].values - 1
        else:
            reach = 1.5 * np.fmax.reduce(list(self.sizes.values()))
        if np.mean(np.abs(weights - 1) > reach + LEAST_MASS) > 1 / 10:
            return False
        every = slice(None)
        least, greatest = (self.median(each, every) for each in (Measure.LEAST_WEIGHT, Measure.GREATEST_WEIGHT))
        # The furthest weight of a token is that of the largest gap. A masked one is 0, and says nothing.
        furthest = max((abs(math.log(weight)) for weight in (least, greatest) if weight > 0), default=0)
        return not furthest > 1.2 * self.median(Measure.LARGEST, every)

    def lean(self, part: slice, slack: float = 1) -> Lean | None:
        """Hold the mean weight of some steps against noise, whose range is widened `slack` times."""
        if Measure.WEIGHT not in self.of or not self.sizes:
            return None
        weights = self.of[Measure.WEIGHT].values[part]
        weights = weights[weights > -math.inf]  # which NaN is not
        # A lean adds to every measure of size, and least to a divergence, which therefore tells most of the noise.
        size = float(np.fmin.reduce([middle(values[part]) for values in self.sizes.values()]))
        length = self.median(Measure.LENGTH, part)
        if not len(weights) or not size < 1 / _UNDERFLOW:
            return None
        weight = middle(weights)
        if self.per_token:
            tokens = RESPONSES * length if length >= 1 else TOKENS
            scatter = max(2 * size / math.sqrt(tokens), middle(np.abs(weights - weight)) if weight < math.inf else 0)
            reach = slack * (LEAST_MASS + LOST_TO_TAILS * size + SURE * scatter / math.sqrt(len(weights)))
            return Lean(weight, 1 - reach, 1 + reach)
        if not 1 <= length < math.inf:
            return None
        # The log of a response's weight is a sum over its tokens. Under noise its mean is minus half its variance.
        variance = length * float(np.fmin(MOST_VARIANCE * size * size, size * abs(self.median(Measure.LARGEST, part))))
        chance = SURE * math.sqrt(variance / (RESPONSES * len(weights))) + LEAST_MASS
        low = math.exp(-slack * (variance / 2 + chance))
        return Lean(weight, low if low > _UNDERFLOW else 0, 1 + slack * (LOST_TO_TAILS + chance))

    def mean_gap(self, part: slice) -> float:
        """Give the median of the mean signed gap, or NaN if the figures do not tell it."""
        if Measure.K1 in self.of:
            return -self.median(Measure.K1, part)
        if Measure.K3 in self.of and Measure.WEIGHT in self.of and self.per_token:
            return middle((self.of[Measure.WEIGHT].values - 1 - self.of[Measure.K3].values)[part])
        return math.nan


def middle(values: Floats) -> float:
    """Give the median of the values that are there, or NaN."""
    present = values[~np.isnan(values)]
    return float(np.median(present)) if len(present) else math.nan


def as_size(measure: Measure, values: Floats) -> Floats:
    """Give the mean absolute gap of the noise that would give a measure these values."""
    if measure is Measure.ERROR:
        return ROUNDING * np.log(np.maximum(values, 1)) / math.log(USUAL[measure])
    times = np.abs(values) / USUAL[measure]
    # A divergence grows with the square of the gap.
    return ROUNDING * (times if measure in STEADY else np.sqrt(times))
