"""Where the reading of a script stands.

Both sides of a branch that cannot be decided are followed, and what they leave different is unknown.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read.shell.scope import Binding, ShellScope
from rl_sampling.read.shell.words import OUTSIDE, Gap, Place, Text, Value, known, not_followed, opaque, output_of

#: Statements followed and pieces of text expanded, over a script and all that it reads.
MAX_STEPS = 200_000
#: A statement takes about as long as this many pieces, and a program or a file that is looked at as so many more.
STATEMENT, COMMAND = 10, 50
#: So many characters of text, or variables copied, count as one step.
_A_STEP = 20
#: How many name references may lead to a variable.
_MAX_REFERENCES = 8

#: Whether a statement succeeds. None if only running could tell.
Status = bool | None
Leap = Literal["exit", "return", "break", "continue"]


class _Jump(NamedTuple):
    """A jump that has yet to arrive, with all that it left with."""

    kind: Leap
    #: How many loops it has yet to leave.
    levels: int
    scope: ShellScope
    status: Status
    doubt: Gap | None
    #: Stands for the condition that it was not made.
    mark: object


class State:
    def __init__(self, script: str, scope: ShellScope, *, persists: bool) -> None:
        self._script, self._persists, self._steps = script, persists, 0
        self.scope = scope
        #: False after a jump, until the place where it leads.
        self.reached = True
        #: That of the last statement.
        self.status: Status = True
        #: The undecided branches that are being followed, the innermost last.
        self._doubts: list[Gap] = []
        self._jumps: list[_Jump] = []
        #: Where the script, called as it was, gives up. Mostly that is a demand for a path, so reading may go on.
        self.refusal: Place | None = None
        #: How many functions are being followed, and how many loops in the innermost.
        self.functions = self.loops = 0

    @property
    def doubt(self) -> Gap | None:
        return self._doubts[-1] if self._doubts else None

    @property
    def conditions(self) -> frozenset[object]:
        """All that only running could tell, and that has to hold for this point to be reached."""
        return frozenset([*self._doubts, *(jump.mark for jump in self._jumps)])

    @property
    def pending_jumps(self) -> int:
        return len(self._jumps)

    def referent(self, name: str) -> str | None:
        """Name the variable that a name stands for, through any name references. None if that is not known."""
        for _ in range(_MAX_REFERENCES):
            variable = self.scope.variables.get(name)
            if variable is None or variable.storage != "reference":
                return name
            name = known(variable.value) or ""
            if not name.isidentifier():
                break
        return None

    def variable(self, name: str, place: Place = OUTSIDE) -> Binding:
        variable = self.scope.variable(name, place)
        if variable.storage == "reference":
            referent = self.referent(name)
            unknown = Binding((not_followed("a name reference", place),))
            variable = self.scope.variable(referent, place) if referent else unknown
        if variable.value:
            self.charged(variable.value)
        return variable

    def get(self, name: str, place: Place = OUTSIDE) -> Value:
        return self.variable(name, place).value

    def set(self, name: str, value: Value, keys: tuple[str, ...] = ()) -> None:
        """Replace a variable's whole value."""
        referent, scope = self.referent(name), self.scope
        if referent is None:
            scope.forget(Gap("open to change through a name reference that is not followed", OUTSIDE))
            return
        old = scope.variable(referent)
        if old.storage not in ("readonly", "unfollowed"):
            exports_all = scope.option("allexport")
            exported = old.exported if old.exported or exports_all is False else exports_all
            scope.variables[referent] = Binding(value, exported, old.storage, keys)

    def charged(self, value: Value) -> Value:
        size = 0
        for piece in value:
            size += len(piece.text) if isinstance(piece, Text) else _A_STEP * (piece.size if piece else 1)
        self.spend(len(value) + size // _A_STEP)
        return value

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Unreadable(self._script, f"takes more than the limit of {MAX_STEPS:,} steps to expand")

    def snapshot(self) -> ShellScope:
        self.spend(len(self.scope.variables) // _A_STEP)
        return self.scope.copy()

    def branch(self, answer: Status, place: Place, yes: Callable[[], Status], no: Callable[[], Status]) -> Status:
        """Follow the side that a test chooses, or both."""
        if answer is None and self.reached:
            return self.fork(Gap("decided by a test that only running can answer", place), yes, no)
        return yes() if answer else no()

    def fork(self, doubt: Gap, yes: Callable[[], Status], no: Callable[[], Status]) -> Status:
        before = self.snapshot()
        self._doubts.append(opaque(doubt))
        self.status = None
        one = yes()
        scope, reached = self.scope, self.reached
        self.scope, self.reached, self.status, self._doubts[-1] = before, True, None, opaque(doubt)
        other = no()
        self._doubts.pop()
        return self._join(scope, one, other, doubt) if reached else other

    def refuse(self, place: Place) -> bool:
        """Note that the script gives up here, if that is certain."""
        is_certain = not self._doubts and all(jump.kind == "exit" for jump in self._jumps)
        if is_certain:
            self.refusal = self.refusal or place
            if not self._persists:
                self.jump("exit", False)
        return is_certain

    def jump(self, kind: Leap, status: Status, levels: int = 1) -> None:
        self._jumps.append(_Jump(kind, levels, self.snapshot(), status, self.doubt, object()))
        self.reached = False

    def landing(self, kinds: tuple[Leap, ...], body: Callable[[], Status]) -> Status:
        """Follow a stretch of code at whose end its jumps of some kinds arrive."""
        first = len(self._jumps)
        status = body()
        own, self._jumps[first:] = self._jumps[first:], []
        doubts = (jump.doubt for jump in own if jump.doubt)
        doubt = next(doubts, None) or Gap("decided by a test that only running can answer", Place(self._script, None))
        for jump in own:
            if jump.kind in kinds and (jump.levels == 1 or "exit" in kinds):
                status = self._join(jump.scope, jump.status, status, doubt)
            else:  # each loop has one landing for `break`
                is_passing = "break" in kinds and jump.kind in ("break", "continue")
                self._jumps.append(jump._replace(levels=jump.levels - 1) if is_passing else jump)
        return status

    def _join(self, other: ShellScope, its_status: Status, status: Status, doubt: Gap) -> Status:
        """Go on with what holds both here and on another way to this point."""
        if not self.reached:
            self.scope, self.reached = other, True
            return its_status
        self.spend(len(other.variables) // _A_STEP)
        self.scope.join(other, doubt)
        return status if status == its_status else None

    def subshell(self, body: Callable[[], Status]) -> Status:
        """Follow code of which nothing comes back but its status and what it has read and printed."""
        outer, refusal, loops = self.scope, self.refusal, self.loops
        self.scope, self.loops = self.snapshot(), 0
        status = self.landing(("exit", "return"), body)
        outer.input, outer.output = self.scope.input, self.scope.output
        if self.refusal != refusal or self.scope.option("errexit") is not False:
            status = None
        if self.refusal and self.refusal != refusal and outer.output:  # it was read on past its end
            outer.output = (output_of(self.refusal),)
        self.scope, self.reached, self.refusal, self.loops = outer, True, refusal, loops
        return status

    def call(self, body: Callable[[], Status]) -> Status:
        """Follow a function's body, and then put back what its local variables hide."""
        first, loops = len(self._jumps), self.loops
        self.functions, self.loops = self.functions + 1, 0
        status = self.landing(("return",), body)
        for scope in self._scopes_since(first):
            for key in [key for key in scope.hidden if key[1] == self.functions]:
                scope.variables[key[0]] = scope.hidden.pop(key)
        self.functions, self.loops = self.functions - 1, loops
        return status

    @contextmanager
    def temporarily(self, names: Iterable[str]) -> Iterator[None]:
        """Put these variables back afterwards."""
        first, outer = len(self._jumps), {name: self.scope.variable(name) for name in names}
        yield
        for scope in self._scopes_since(first):
            scope.variables |= outer

    def redirected(self, body: Callable[[], Status], input: Value | None, *, captures: bool) -> tuple[Status, Value]:
        """Follow code with another input, if one is given. If it `captures`, give what the code prints."""
        first, outer_input, outer_output = len(self._jumps), self.scope.input, self.scope.output
        self.scope.input = outer_input if input is None else input
        self.scope.output = () if captures else outer_output
        status = body()
        printed = (self.scope.output or ()) if len(self._jumps) == first else (output_of(OUTSIDE),)
        for scope in self._scopes_since(first):
            scope.input = scope.input if input is None else outer_input
            scope.output = outer_output if captures else scope.output
        return status, printed

    def _scopes_since(self, jump: int) -> list[ShellScope]:
        """List this scope, and those of the later jumps that are still under way."""
        return [self.scope, *(each.scope for each in self._jumps[jump:])]
