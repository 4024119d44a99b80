"""A shell's variables at one point of a script.

Both sides of a branch that cannot be decided are followed, and a variable that they leave different is unknown.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import Unknown
from rl_sampling.read.environment import Environment
from rl_sampling.read.shell import paths
from rl_sampling.read.shell.words import OUTSIDE, Gap, Place, Text, Value, either, first_gap, known, spelled

#: Statements followed and pieces of text expanded, over a script and all that it reads.
MAX_STEPS = 200_000
#: A statement takes about as long as this many pieces.
STATEMENT = 15
#: So many characters of text, or variables copied, count as one step.
_A_STEP = 20
#: Variables that Bash or the scheduler sets only when the script runs.
_SET_BY_RUNNING = re.compile(r"[$!?_-]|RANDOM|SECONDS|LINENO|HOSTNAME|E?UID|PPID|PIPESTATUS|BASH\w*|(SLURM|PBS)_\w+")
#: The shell's own variables. "@" holds the positional arguments.
_OWN = ("0", "@", "PWD", "IFS", "BASH_SOURCE")
#: The key for what any other variable may hold, after code that could not be read.
_ANY = "<any>"

Variables = dict[str, Value]
#: Whether a statement succeeds. None if only running could tell.
Status = bool | None


class _Jump(NamedTuple):
    """A `return`, `break` or `continue` that has yet to arrive, with the variables that it left with."""

    kind: str
    variables: Variables
    doubt: Gap | None


class State:
    def __init__(self, script: str, environment: Mapping[str, str], persist: bool) -> None:
        self._script, self._environment, self._persist, self._steps = script, environment, persist, 0
        self.variables: Variables = dict.fromkeys(_OWN, ()) | {"PWD": (Text(os.getcwd(), OUTSIDE),)}
        #: The names that a child process sees, and whether `set -a` adds each name that is set.
        self.exported = set(environment)
        self.exports_all = False
        #: The files that the script has written to so far.
        self.written: dict[str, Place] = {}
        #: False after an `exit`, `return`, `break` or `continue`, until the place where it leads.
        self.reached = True
        #: The undecided branch that is being followed.
        self.doubt: Gap | None = None
        #: Where the script, called as it was, gives up. Mostly that is a demand for a path, so reading may go on.
        self.refusal: Place | None = None
        self.jumps: list[_Jump] = []

    def get(self, name: str, place: Place = OUTSIDE) -> Value:
        return self.charged(self._held(self.variables, name, place))

    def _held(self, variables: Variables, name: str, place: Place) -> Value:
        if name in variables or _ANY in variables:
            return variables[name if name in variables else _ANY]
        if _SET_BY_RUNNING.fullmatch(name):
            return (Gap(f"${name}, which is set only when the script runs", place),)
        return (Text(self._environment[name], OUTSIDE),) if name in self._environment else ()

    def set(self, name: str, value: Value) -> None:
        self.variables[name] = value
        if self.exports_all:
            self.exported.add(name)

    def write(self, name: str, place: Place) -> None:
        if name.endswith((".yaml", ".yml")):  # of all files, only a config can matter
            self.written = self.written | {paths.joined(known(self.get("PWD")), name): place}

    def forget(self, gap: Gap) -> None:
        """Code that could not be read may have set any variable."""
        self.variables = {name: self.variables[name] for name in _OWN} | {_ANY: (gap,)}

    def charged(self, value: Value) -> Value:
        self.spend(len(value) + sum(len(piece.text) for piece in value if isinstance(piece, Text)) // _A_STEP)
        return value

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Unreadable(self._script, f"takes more than the limit of {MAX_STEPS:,} steps to expand")

    def snapshot(self) -> Variables:
        self.spend(len(self.variables) // _A_STEP)
        return dict(self.variables)

    def fork(self, doubt: Gap, yes: Callable[[], Status], no: Callable[[], Status]) -> Status:
        outer, before, self.doubt = self.doubt, self.snapshot(), doubt
        one = yes()
        variables, reached = self.variables, self.reached
        self.variables, self.reached = before, True
        other = no()
        if reached:
            self._join(variables, doubt)
        self.doubt = outer
        return one if one == other else None

    def refuse(self, place: Place) -> bool:
        """Note that the script gives up here, if that is certain."""
        is_certain = not self.doubt and not self.jumps
        if is_certain:
            self.refusal, self.reached = self.refusal or place, self._persist
        return is_certain

    def jump(self, kind: str) -> None:
        if kind != "exit":
            self.jumps.append(_Jump(kind, self.snapshot(), self.doubt))
        self.reached = False

    @contextmanager
    def landing(self, kind: str) -> Iterator[None]:
        """A stretch of code at whose end its jumps of one kind arrive."""
        outer, self.jumps = self.jumps, []
        yield
        doubts = (jump.doubt for jump in self.jumps if jump.doubt)
        doubt = next(doubts, Gap("decided by a branch that only running can tell", Place(self._script, None)))
        for jump in self.jumps:
            if jump.kind == kind:
                self._join(jump.variables, doubt)
            else:
                outer.append(jump)
        self.jumps = outer

    def _join(self, other: Variables, doubt: Gap) -> None:
        """Go on with what holds both here and on another way to this point."""
        if not self.reached:
            self.variables, self.reached = other, True
            return
        ours = self.snapshot()
        for name in ours.keys() | other.keys():
            if ours.get(name) is not other.get(name):
                one, another = (self.charged(self._held(variables, name, doubt.place)) for variables in (other, ours))
                self.variables[name] = either(one, another, doubt)

    @contextmanager
    def subshell(self) -> Iterator[None]:
        outer = self.variables, self.exported, self.exports_all, self.jumps, self.reached, self.refusal
        self.variables, self.exported, self.jumps = self.snapshot(), set(self.exported), []
        yield
        self.variables, self.exported, self.exports_all, self.jumps, self.reached, self.refusal = outer

    def exports(self) -> Environment:
        """What the script itself adds to a child's environment."""
        self.spend(len(self.variables) // _A_STEP)
        own = {name: _as_exported(value) for name, value in self.variables.items() if name in self.exported}
        unread = first_gap(self.variables.get(_ANY, ()))
        return Environment(own, Unknown(unread.reason) if unread else None)

    def keep_exported(self) -> None:
        """Become a child process."""
        self.exports_all = False
        kept = self.exported | {"PWD", _ANY}
        self.variables = dict.fromkeys(_OWN, ()) | {name: v for name, v in self.variables.items() if name in kept}

    @contextmanager
    def temporarily(self, names: Iterable[str]) -> Iterator[Variables]:
        """Put these variables back afterwards, and any more that are added to the mapping."""
        outer = {name: self.get(name) for name in names}
        yield outer
        self.variables |= outer


def _as_exported(value: Value) -> str | Unknown:
    gap = first_gap(value)
    return Unknown(gap.reason) if gap else spelled(value)
