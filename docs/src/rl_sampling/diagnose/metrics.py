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
        #: One for each metric.
        self.values = [0.0] * len(_METRICS)

    def add(self, engine: Floats, trainer: Floats) -> "Totals":
        if not (finite := np.isfinite(trainer)).all():
            engine, trainer = engine[finite], trainer[finite]
        if not len(engine):
            return self
        self.tokens += len(engine)
        with np.errstate(all="ignore"):  # the frameworks' own metrics overflow too
            pair = Pair(engine, trainer, np)
            for at, metric in enumerate(_METRICS):
                self.values[at] = float(_reduction(metric).reduce(metric.of(pair), initial=self.values[at]))
        return self

    def merged(self, other: "Totals") -> "Totals":
        both = Totals()
        both.tokens = self.tokens + other.tokens
        pairs = zip(_METRICS, self.values, other.values, strict=True)
        both.values = [float(_reduction(metric)(own, others)) for metric, own, others in pairs]
        return both

    def metrics(self) -> Metrics:
        """Give each metric's value, or None for one that has no finite value."""
        return {metric.name: self._value(metric, total) for metric, total in zip(_METRICS, self.values, strict=True)}

    def _value(self, metric: Metric, total: float) -> float | None:
        if not self.tokens or not isfinite(total):
            return None
        return total if metric.is_maximum else total / self.tokens


def _reduction(metric: Metric) -> np.ufunc:
    return np.maximum if metric.is_maximum else np.add
