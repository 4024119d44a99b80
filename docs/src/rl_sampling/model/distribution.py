"""A chain of steps that turns logits into probabilities, and that can be compared without any."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rl_sampling.model.arrays import checked_ids, checked_logits
from rl_sampling.model.filters import DROPPED, GREEDY, VOCABULARY, Ids, Logits, Scalar, Step, Temperature, TopK, softmax
from rl_sampling.model.parameters import PARAMETERS


class Distribution:
    """Steps in the order in which they run. Call it with logits to get probabilities.

    Two distributions are equal when they agree on a vocabulary of real size, ties and exact boundaries aside.
    """

    def __init__(self, *steps: Step) -> None:
        self.steps = tuple(step for step in steps if not step.off)

    def __call__(self, logits: Logits, prompt: Ids = (), output: Ids = ()) -> list[float]:
        """The probability of each token. `prompt` and `output` are the token ids so far."""
        logits = checked_logits(logits)
        prompt, output = checked_ids(prompt, "prompt", len(logits)), checked_ids(output, "output", len(logits))
        for step in self.steps:
            logits = step(logits, prompt, output)
        if any(isinstance(step, DividedLogprobs) for step in self.steps):
            return [math.exp(x) for x in logits]
        return softmax(logits)

    @cached_property
    def effective(self) -> tuple[Step, ...]:
        if any(step.greedy for step in self.steps):
            return (*self.before_temperature.steps, GREEDY)
        return tuple(step for step in self.steps if not (isinstance(step, TopK) and step.value >= VOCABULARY))

    @property
    def parameters(self) -> dict[str, Any]:
        """The effective parameters, in order. One that is off is absent, and greedy is `top_k` 1."""
        return {step.key: step.value for step in self.effective}

    @property
    def greedy(self) -> bool:
        """Whether only the best token is left."""
        return GREEDY in self.effective

    def only(self, *kinds: type[Step]) -> "Distribution":
        return Distribution(*(step for step in self.steps if isinstance(step, kinds)))

    @property
    def cuts(self) -> "Distribution":
        """The steps that only drop tokens."""
        return Distribution(*(step for step in self.steps if step.cuts))

    @property
    def before_temperature(self) -> "Distribution":
        """The penalties and constraints, which every engine applies first, and to greedy decoding too."""
        return Distribution(*filter(_survives_greedy, self.steps))

    def by_parameter(self) -> dict[str, Step]:
        """The effective step that stands for each parameter. A replayed kept set stands for its sampler's cuts."""
        steps: dict[str, Step] = {}
        for step in self.effective:
            if isinstance(step, KeptSet):
                steps |= {cut.parameter: step for cut in step.sampler.cuts.steps}
            else:
                steps[step.parameter] = step
        return steps

    def differences(self, other: "Distribution") -> list[str]:
        """The parameters in which `other` departs from this distribution. The order of the steps does not count."""
        mine, theirs = self.by_parameter(), other.by_parameter()
        names = [name for name in PARAMETERS if mine.get(name) != theirs.get(name)]
        if self.greedy != other.greedy:  # then the other filters do not matter
            asking = [step.parameter for step in (*self.steps, *other.steps) if step.greedy]
            return [asking[0], *(name for name in names if PARAMETERS[name].survives_greedy)]
        return [name for name in names if not isinstance(theirs.get(name), KeptSet)]

    def replayed(self, temperature: float) -> "Distribution":
        """What a trainer scores when it applies its own temperature to the tokens that this distribution keeps."""
        filters = (step for step in self.cuts.steps if not _survives_greedy(step))
        own = Distribution(*self.before_temperature.cuts.steps, Temperature(temperature), *filters)
        return self if own == self else Distribution(KeptSet(self), Temperature(temperature))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Distribution) and self.effective == other.effective

    def __hash__(self) -> int:
        return hash(self.effective)

    def __repr__(self) -> str:
        return ", ".join("greedy" if step == GREEDY else str(step) for step in self.effective) or "raw"


RAW = Distribution()


def asked(name: str, value: Any) -> Distribution:
    """The distribution that one written value asks for, whatever a system makes of it."""
    parameter = PARAMETERS[name]
    if value is None:
        return RAW
    if parameter.step is None:
        return RAW if value else Distribution(GREEDY)
    if parameter.step is Temperature and float(value) == 0:
        return Distribution(GREEDY)
    return Distribution(parameter.step.of(name, value))


def steps_for(params: Mapping[str, Any], *names: str) -> list[Step]:
    """The steps that these parameters ask for, in this order."""
    return [step for name in names for step in asked(name, params[name]).steps]


def _survives_greedy(step: Step) -> bool:
    return step.parameter in PARAMETERS and PARAMETERS[step.parameter].survives_greedy


@dataclass(frozen=True)
class KeptSet(Step):
    """Drop what another distribution drops. It reads the model's logits, so it comes first."""

    key = "kept_set"
    value = 1  # for "on", since it has no number of its own
    sampler: Distribution

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        sampled = self.sampler(logits, prompt, output)
        return [x if probability else DROPPED for x, probability in zip(logits, sampled, strict=True)]

    def __str__(self) -> str:
        return "the sampler's kept set"


@dataclass(frozen=True)
class DividedLogprobs(Scalar):
    """Temperature applied after the softmax, with no renormalisation: the result does not sum to 1."""

    key = "logprobs_divided_by"

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        return [math.log(p) / self.value if p else DROPPED for p in softmax(logits)]

    def __str__(self) -> str:
        return f"raw logprobs divided by {self.value:.12g}"

    @property
    def parameter(self) -> str:
        return Temperature.key
