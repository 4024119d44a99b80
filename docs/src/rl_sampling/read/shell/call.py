"""One call of a builtin."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rl_sampling.read.shell import assignments
from rl_sampling.read.shell.assignments import Assigned
from rl_sampling.read.shell.state import State, Status
from rl_sampling.read.shell.words import (
    Gap,
    Place,
    Text,
    Value,
    spelled,
)

Outcome = Status | Literal["unfollowed"]
#: The outcome of a call that may have done anything.
UNFOLLOWED: Outcome = "unfollowed"


class Call(NamedTuple):
    state: State
    name: str
    arguments: Sequence[Value]
    place: Place

    @property
    def texts(self) -> list[str]:
        return [spelled(argument) for argument in self.arguments]

    @property
    def unknown(self) -> Gap:
        return Gap(f"set by `{self.name}` to what only running can give", self.place)

    def assign(self, name: str, value: Value | list[tuple[str | None, Value]]) -> Outcome:
        target = assignments.of_word((Text(name, self.place),), self.place)
        if target is None:
            return UNFOLLOWED
        assignments.assign(self.state, Assigned(target.name, value, self.place, target.key))
        return True
