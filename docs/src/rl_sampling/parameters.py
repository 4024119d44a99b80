"""Each sampling parameter, described once. Which of them a system takes is said by that system's adapter."""

from dataclasses import dataclass
from typing import Any

from rl_sampling.filters import MinP, Penalty, Step, Temperature, TopK, TopP


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: type
    #: The value at which it changes nothing.
    neutral: Any
    #: What it does to the logits. `do_sample` has no step of its own.
    step: type[Step] | None
    #: Whether it can change which token greedy decoding picks.
    survives_greedy: bool = False


PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter("temperature", float, 1.0, Temperature),
        Parameter("top_p", float, 1.0, TopP),
        Parameter("top_k", int, 0, TopK),
        Parameter("min_p", float, 0.0, MinP),
        Parameter("repetition_penalty", float, 1.0, Penalty, survives_greedy=True),
        Parameter("do_sample", bool, True, None),
    )
}


def neutral(*names: str) -> dict[str, Any]:
    """These parameters, each at the value that changes nothing."""
    return {name: PARAMETERS[name].neutral for name in names}


def parameter_of(key: str) -> str:
    """`val_top_k`, `val_kwargs.top_k` and `generation_kwargs.top_k` are all about `top_k`."""
    return key.rpartition(".")[2].removeprefix("val_")
