"""A config at each of its stages, and how far apart those are on given logits."""

import math
import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rl_sampling.errors import Unsupported
from rl_sampling.model.constraints import Constraint
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.filters import Ids, Logits
from rl_sampling.model.metrics import Metric, Pair
from rl_sampling.recorded import positions
from rl_sampling.stages import Cause, Stage


@dataclass(frozen=True)
class Trace:
    """One config, followed from the file to the loss."""

    #: The config, over the framework's defaults.
    written: dict[str, Any]
    #: The engine that samples.
    engine: str
    #: The sampling keys that reach the engine.
    sent: dict[str, Any]
    #: What the engine samples from.
    applied: Distribution
    #: What the engine's logprobs describe. None where it returns none.
    reported: Distribution | None
    #: What the trainer assumes. None in validation and evaluation.
    scored: Distribution | None
    #: Whether the reported logprobs enter the loss.
    weighted: bool = False
    #: Whether the loss multiplies the weights of a response's tokens, and does not weigh each token alone.
    by_sequence: bool = False
    #: Whether the framework's metrics compare the reported logprobs with the trainer's.
    metered: bool = True
    #: The keys that the checkpoint's `generation_config.json` can fill in.
    inherits: tuple[str, ...] = ()
    #: The probability that the trainer uses for a token outside its own kept set.
    outside: float = 0.0
    #: Each place where a value is dropped, floored, inherited, overridden or left out, in the order of the stages.
    causes: tuple[Cause, ...] = ()
    #: What the answer assumes, in sentences.
    notes: tuple[str, ...] = ()

    @property
    def on_policy(self) -> bool:
        """Whether the distribution sampled, the logprobs reported and the distribution scored are the same.

        It is false too where a setting has a hazard that these cannot show, such as an engine with stale weights.
        """
        if self.causes_at("rollout", "correction"):
            return False
        return self.scored is None or (self.applied == self.scored and self.reported in (None, self.scored))

    def causes_at(self, *stages: Stage) -> list[Cause]:
        return [cause for cause in self.causes if cause.stage in stages]

    def weights(self, logits: Logits, prompt: Ids = (), output: Ids = ()) -> list[float | None]:
        """Each token's importance weight, scored over reported, when trainer and engine hold the same model.

        A token that is never sampled has None. Where the engine reports nothing, the applied distribution stands in.
        """
        return _weights(*(stage(logits, prompt, output) for stage in self._stages()), outside=self.outside)

    def typical_weight(self) -> float:
        """The geometric mean of a sampled token's weight, on the recorded logits.

        A response of n tokens typically weighs this to the power n.
        """
        return typical_ratio(*self._stages(), self.outside)

    def expected(self, metric: Metric) -> float:
        """The value that a metric would have on the recorded logits, with no rounding."""
        try:
            return _expected(metric, self._stages(), self.outside)
        except OverflowError:
            return math.inf

    def _stages(self) -> tuple[Distribution, Distribution, Distribution]:
        if self.scored is None:
            raise ValueError("validation and evaluation score nothing, so there is no importance weight")
        return self.applied, self.reported or self.applied, self.scored


@lru_cache(maxsize=1024)
def typical_ratio(sampled: Distribution, below: Distribution, above: Distribution, outside: float) -> float:
    """The geometric mean of `above` over `below`, for tokens drawn from `sampled` at the recorded positions."""
    if below == above:
        return 1.0
    total = 0.0
    for rows in zip(*map(_recorded, (sampled, below, above)), strict=True):
        pairs = zip(rows[0], _weights(*rows, outside=outside), strict=True)
        total += sum(p * (math.log(weight) if weight else -math.inf) for p, weight in pairs if weight is not None)
    return math.exp(min(total / len(positions()), 700))


@lru_cache(maxsize=256)
def _expected(metric: Metric, stages: tuple[Distribution, ...], outside: float) -> float:
    total = 0.0
    lost = outside or sys.float_info.min  # a probability that underflows has no logarithm
    for rows in zip(*map(_recorded, stages), strict=True):
        for sampled, reported, scored in zip(*rows, strict=True):
            if sampled and reported:
                total += sampled * metric.of(Pair(math.log(reported), math.log(scored or lost)))
    return total / len(positions())


@lru_cache(maxsize=256)
def _recorded(distribution: Distribution) -> list[list[float]]:
    if constraints := distribution.only(Constraint).steps:
        raise Unsupported(f"{constraints[0]} cannot be applied to the recorded logits, which have no token ids")
    return [distribution(position.logits, position.prompt, position.output) for position in positions()]


def _weights(*rows: list[float], outside: float) -> list[float | None]:
    return [(above or outside) / below if p and below else None for p, below, above in zip(*rows, strict=True)]
