"""What each framework would log for these tokens."""

from math import isfinite

import numpy as np

from rl_sampling.diagnose.tokens import Floats
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.metrics import Metric, Pair

Metrics = dict[str, float | None]

_METRICS = [metric for framework in FRAMEWORKS.values() for metric in framework.logs.metrics]


class Totals:
    """Running sums and maxima, over the tokens whose logprobs are both finite."""

    def __init__(self) -> None:
        self.tokens = 0
        self.values = dict.fromkeys(_METRICS, 0.0)

    def add(self, engine: Floats, trainer: Floats) -> "Totals":
        if not (finite := np.isfinite(trainer)).all():
            engine, trainer = engine[finite], trainer[finite]
        if not len(engine):
            return self
        self.tokens += len(engine)
        with np.errstate(all="ignore"):  # the frameworks' own metrics overflow too
            pair = Pair(engine, trainer, np)
            for metric, so_far in self.values.items():
                self.values[metric] = float(_reduction(metric).reduce(metric.of(pair), initial=so_far))
        return self

    def merged(self, other: "Totals") -> "Totals":
        both = Totals()
        both.tokens = self.tokens + other.tokens
        both.values = {each: float(_reduction(each)(own, other.values[each])) for each, own in self.values.items()}
        return both

    def metrics(self) -> Metrics:
        """Give each metric's value, or None for one that has no finite value."""
        return {metric.name: self._value(metric) for metric in _METRICS}

    def _value(self, metric: Metric) -> float | None:
        total = self.values[metric]
        if not self.tokens or not isfinite(total):
            return None
        return total if metric.is_maximum else total / self.tokens


def _reduction(metric: Metric) -> np.ufunc:
    return np.maximum if metric.is_maximum else np.add
