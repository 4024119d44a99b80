"""The four stages of a sampling value, and how far apart they are on given logits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rl_sampling.distribution import Distribution
from rl_sampling.filters import Ids, Logits
from rl_sampling.recorded import Position


@dataclass(frozen=True)
class Trace:
    """One config, followed from the file to the loss."""

    __module__ = "rl_sampling"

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
    #: The keys that the checkpoint's `generation_config.json` can fill in.
    inherits: tuple[str, ...] = ()
    #: The probability that the trainer uses for a token outside its own kept set.
    outside: float = 0.0

    @property
    def on_policy(self) -> bool:
        """Whether the distribution sampled, the logprobs reported and the distribution scored are the same."""
        return self.scored is None or (self.applied == self.scored and self.reported in (None, self.scored))

    def weights(self, logits: Logits, prompt: Ids = (), output: Ids = ()) -> list[float | None]:
        """Each token's importance weight, scored over reported, when trainer and engine hold the same model.

        A token that is never sampled has None. Where the engine reports nothing, the applied distribution stands in.
        """
        return [weight for _, weight in self._weighted(logits, prompt, output)]

    def typical_weight(self, positions: Iterable[Position]) -> float:
        """The geometric mean of the weight of a sampled token. A response of n tokens weighs this to the power n."""
        means = []
        for position in positions:
            pairs = self._weighted(position.logits, position.prompt, position.output)
            means.append(sum(p * (math.log(w) if w else -math.inf) for p, w in pairs if w is not None))
        return math.exp(min(sum(means) / len(means), 700))

    def _weighted(self, logits: Logits, prompt: Ids, output: Ids) -> list[tuple[float, float | None]]:
        if self.scored is None:
            raise ValueError("validation and evaluation score nothing, so there is no importance weight")
        stages = (self.applied, self.reported or self.applied, self.scored)
        applied, reported, scored = (stage(logits, prompt, output) for stage in stages)
        return [
            (p, (score or self.outside) / report if p and report else None)
            for p, report, score in zip(applied, reported, scored, strict=True)
        ]
