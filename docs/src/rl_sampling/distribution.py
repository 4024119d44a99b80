"""A chain of steps that turns logits into probabilities, and that can be compared without any."""

import math
from dataclasses import dataclass
from functools import cached_property

from rl_sampling.filters import (
    DROPPED,
    GREEDY,
    VOCABULARY,
    Ids,
    Logits,
    MinP,
    Penalty,
    Step,
    Temperature,
    TopK,
    TopP,
    softmax,
)


class Distribution:
    """Steps in the order in which they run. Call it with logits to get probabilities.

    Two distributions are equal when they agree on a vocabulary of real size, ties and exact boundaries aside.
    """

    def __init__(self, *steps: Step) -> None:
        self.steps = tuple(step for step in steps if not step.off)

    def __call__(self, logits: Logits, prompt: Ids = (), output: Ids = ()) -> list[float]:
        """The probability of each token. `prompt` and `output` are the token ids so far."""
        logits = _checked(logits, [*prompt, *output])
        for step in self.steps:
            logits = step(logits, prompt, output)
        if any(isinstance(step, DividedLogprobs) for step in self.steps):
            return [math.exp(x) for x in logits]
        return softmax(logits)

    @cached_property
    def effective(self) -> tuple[Step, ...]:
        if any(step.greedy for step in self.steps):
            return (*self.only(Penalty).steps, GREEDY)
        return tuple(step for step in self.steps if not (isinstance(step, TopK) and step.value >= VOCABULARY))

    @property
    def parameters(self) -> dict[str, float]:
        """The effective parameters, in order. One that is off is absent, and greedy is `top_k` 1."""
        return {step.key: step.value for step in self.effective}

    @property
    def greedy(self) -> bool:
        """Whether only the best token is left."""
        return GREEDY in self.effective

    def only(self, *kinds: type[Step]) -> "Distribution":
        return Distribution(*(step for step in self.steps if isinstance(step, kinds)))

    def replayed(self, temperature: float) -> "Distribution":
        """What a trainer scores when it applies its own temperature to the tokens that this distribution keeps."""
        own = Distribution(Temperature(temperature), *self.only(TopK, TopP, MinP).steps)
        return self if own == self else Distribution(KeptSet(1, self), Temperature(temperature))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Distribution) and self.effective == other.effective

    def __hash__(self) -> int:
        return hash(self.effective)

    def __repr__(self) -> str:
        return ", ".join("greedy" if step == GREEDY else str(step) for step in self.effective) or "raw"


RAW = Distribution()


@dataclass(frozen=True)
class KeptSet(Step):
    """Drop what another distribution drops. It reads the model's logits, so it comes first."""

    key = "kept_set"
    sampler: Distribution

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        sampled = self.sampler(logits, prompt, output)
        return [x if probability else DROPPED for x, probability in zip(logits, sampled, strict=True)]

    def __str__(self) -> str:
        return "the sampler's kept set"

    @property
    def off(self) -> bool:
        return False


@dataclass(frozen=True)
class DividedLogprobs(Step):
    """Temperature applied after the softmax, with no renormalisation: the result does not sum to 1."""

    key = "logprobs_divided_by"

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        return [math.log(p) / self.value if p else DROPPED for p in softmax(logits)]

    def __str__(self) -> str:
        return f"raw logprobs divided by {self.value:.12g}"


def _checked(logits: Logits, seen: Ids) -> list[float]:
    try:
        values = list(map(float, logits))
    except (TypeError, ValueError):
        raise ValueError("logits must be a flat sequence of numbers") from None
    if not values:
        raise ValueError("logits is empty: give one number for each token")
    if any(map(math.isnan, values)) or not math.isfinite(max(values)):
        raise ValueError("logits must be finite or -inf, and at least one must be finite")
    for token in seen:
        if not isinstance(token, int) or not 0 <= token < len(values):
            raise ValueError(f"token id {token!r} is outside the vocabulary of {len(values)} logits")
    return values
