"""Follow a script's control flow: lists, pipelines, redirections, branches and loops."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from rl_sampling.read.shell import conditions, nodes
from rl_sampling.read.shell.disk import Disk
from rl_sampling.read.shell.expansion import Expander
from rl_sampling.read.shell.nodes import Statement
from rl_sampling.read.shell.scope import ShellFunction
from rl_sampling.read.shell.state import STATEMENT, State, Status
from rl_sampling.read.shell.words import (
    HOLE,
    Gap,
    Place,
    Text,
    Value,
    fields,
    not_followed,
    opaque,
    output_of,
    spelled,
    texts_of,
    trimmed,
    uncounted,
)
from rl_sampling.read.strays import NAMED

#: After so many rounds a loop is taken to be of unknown length. So is one that may have been left so many times.
_MAX_ROUNDS, _MAX_RETRIES = 200, 10
#: In so many more rounds, what its variables may hold has to settle.
_MAX_OPEN_ROUNDS = 5
#: A loop over a list that undecided branches have built is followed for each of them, up to this size of their gap.
_MAX_CHOICE_SIZE = 30
_IN_OPEN_LOOP = "changed in a loop whose length only running can tell"


class Statements(ABC):
    def __init__(self, state: State, disk: Disk) -> None:
        self.state, self.disk = state, disk
        self.words = Expander(state, disk, self._substituted)
        #: How many substitutions have been followed.
        self.substitutions = 0

    @abstractmethod
    def simple(self, node: nodes.Simple) -> Status:
        """Follow a command or an assignment."""

    @abstractmethod
    def broken(self, node: nodes.Broken) -> Status:
        """Account for code that cannot be parsed."""

    @abstractmethod
    def in_subshell(self, body: Callable[[], Status]) -> Status: ...

    def run(self, node: Statement) -> Status:
        state = self.state
        if not state.reached:
            return None
        state.spend(STATEMENT)
        state.status = self.simple(node) if isinstance(node, nodes.Simple) else self._compound(node)
        return state.status

    def _compound(self, node: Statement) -> Status:
        state = self.state
        match node:
            case nodes.Block(statements):
                status: Status = True
                for statement in statements:
                    status = self.run(statement)
                return status
            case nodes.If(test, then, otherwise, place):
                return state.branch(self.run(test), place, partial(self.run, then), partial(self.run, otherwise))
            case nodes.AndOr(first, rest, place):
                return self._and_or(self.run(first), rest, place)
            case nodes.Redirected():
                return self._redirected(node)
            case nodes.Brackets(terms):
                return conditions.double(self.words, terms)
            case nodes.Arithmetic():
                number = self.words.number(node)
                return None if number is None else number != 0
            case nodes.Negated(body):
                return conditions.negated(self.run(body))
            case nodes.Subshell(body, in_background=False):
                return self.in_subshell(partial(self.run, body))
            case nodes.Subshell(body):
                with self.disk.job(is_child=True):
                    self.in_subshell(partial(self.run, body))
                return True
            case nodes.Pipeline(stages):
                self._pipeline(stages)
            case nodes.Switch(word):
                return self._switch(node, spelled(self.words.string(word)), 0)
            case nodes.For() | nodes.While():
                state.loops += 1
                state.landing(("break",), partial(self._loop, node))
                state.loops -= 1
            case nodes.Definition(name, body):
                old = state.scope.functions.get(name)
                exported = (isinstance(old, ShellFunction) and old.exported) or bool(state.scope.option("allexport"))
                state.scope.functions = {**state.scope.functions, name: ShellFunction(body, exported)}
                return True
            case nodes.Broken():
                return self.broken(node)
        return None

    def _and_or(self, status: Status, rest: Sequence[tuple[bool, Statement]], place: Place) -> Status:
        for at, (needs, statement) in enumerate(rest):
            if status is None:
                yes, no = (partial(self._and_or, answer, rest[at:], place) for answer in (True, False))
                return self.state.branch(None, place, yes, no)
            if status == needs:
                status = self.run(statement)
        return status

    def _substituted(self, node: nodes.Substitution) -> Value:
        """Give what `$(...)` prints, or for `<(...)` the name of a file that holds that."""
        given = (not_followed("input", node.place),) if node.sign == ">" else None
        body = partial(self.in_subshell, partial(self.run, node.body))
        self.state.status, printed = self.state.redirected(body, given, captures=True)
        self.substitutions += 1
        if node.sign == "$":
            return trimmed(printed)
        name = (Gap("the name of a pipe", node.place, is_word=True),)
        self.disk.write(name, node.place, printed)
        return name

    def _pipeline(self, stages: Sequence[Statement]) -> None:
        state, printed = self.state, None
        for stage in stages[:-1]:
            _, printed = state.redirected(partial(self.in_subshell, partial(self.run, stage)), printed, captures=True)
        last = partial(self.run, stages[-1])
        choice = partial(
            state.branch, state.scope.option("lastpipe"), Place("", None), last, partial(self.in_subshell, last)
        )
        state.redirected(choice, printed, captures=False)

    def _redirected(self, node: nodes.Redirected) -> Status:
        given: Value | None = None
        output: tuple[nodes.Redirect, Value] | None = None
        for redirect in node.redirects:
            target, sign = self.words.string(redirect.target), redirect.operator.lstrip("0123456789")
            stream = redirect.operator.removesuffix(sign)
            if sign[0] == "<" and stream in ("", "0"):
                text = target if sign == "<<" else self.disk.text(target) if sign == "<" else None
                given = (not_followed("input", redirect.place),) if text is None else text
            elif ">" in sign and stream in ("", "1") and not sign.startswith("{"):
                output = redirect, target
            elif ">" in sign and _is_file(sign, target):
                self.disk.write(target, redirect.place)
        status, printed = self.state.redirected(partial(self.run, node.body), given, captures=output is not None)
        if isinstance(node.body, nodes.Simple) and len(node.body.words) < 2 and _stays(node.body):
            # `exec >log` holds from here on, and `$(<file)` prints the file.
            self.state.scope.input = (
                self.state.scope.input if given is None else (not_followed("input", node.body.place),)
            )
            self.state.scope.write((output_of(node.body.place),))
            printed = (output_of(node.body.place),) if node.body.words else printed
        if output and _is_file(output[0].operator, output[1]):
            self._write(*output, printed)
        return status

    def _write(self, redirect: nodes.Redirect, name: Value, printed: Value) -> None:
        start = self.disk.text(name) if redirect.operator.endswith(">>") else ()
        sets_sampling = re.search(NAMED, spelled(printed)) is not None and not redirect.operator.startswith("&")
        self.disk.write(name, redirect.place, None if start is None else start + printed, is_any=sets_sampling)

    def _switch(self, node: nodes.Switch, text: str, first: int) -> Status:
        for at, clause in enumerate(node.clauses[first:], first):
            answer = conditions.any_of(conditions.fits(self.words, text, pattern) for pattern in clause.patterns)
            if answer is not False:
                own, others = partial(self._clause, node, text, at), partial(self._switch, node, text, at + 1)
                return self.state.branch(answer, node.place, own, others)
        return True

    def _clause(self, node: nodes.Switch, text: str, at: int) -> Status:
        status, end = self.run(node.clauses[at].body), node.clauses[at].end
        if end == ";;" or not node.clauses[at + 1 :] or not self.state.reached:
            return status
        goes_on = self._clause if end == ";&" else self._switch
        goes_on(node, text, at + 1)
        return None

    def _loop(self, node: nodes.For | nodes.While) -> Status:
        if isinstance(node, nodes.For):
            return self._for(node, self.words.arguments(node.words))
        state, jumps = self.state, self.state.pending_jumps
        answer = self.run(node.test)
        for _ in range(_MAX_ROUNDS):
            if not answer or not state.reached or state.pending_jumps > jumps + _MAX_RETRIES:
                break
            before = state.snapshot()
            answer = self._round_and_test(node)
            if answer and state.scope == before:  # it would never end
                return None
        if answer is not False:
            self._some_rounds(node.place, partial(self._round_and_test, node))
        return None

    def _round_and_test(self, node: nodes.While) -> Status:
        self._round(node.body)
        self.run(node.step)
        return self.run(node.test)

    def _round(self, body: Statement) -> Status:
        self.state.status = None
        return self.state.landing(("continue",), partial(self.run, body))

    def _for(self, node: nodes.For, items: Sequence[Value]) -> Status:
        jumps = self.state.pending_jumps
        for count, item in enumerate(items):
            if not self.state.reached:
                break
            if self.state.pending_jumps > jumps and count and _is_countdown(items[count:]):
                unknown = Gap(_IN_OPEN_LOOP, node.place, is_word=True)
                self._some_rounds(node.place, partial(self._round_with, node, (unknown,)))
                break
            gap = uncounted([item])
            if gap and gap.has_fields and len(item) == 1 and gap.size <= _MAX_CHOICE_SIZE:
                one, other = (partial(self._for, node, fields(option)) for option in gap.options)
                self.state.fork(gap, one, other)
            elif gap:
                name = gap.options[0] if gap.options[1:] == ((),) and len(item) == 1 else (opaque(gap),)
                self._some_rounds(node.place, partial(self._round_with, node, name))
            else:
                self._round_with(node, item)
        return None

    def _round_with(self, node: nodes.For, item: Value) -> Status:
        self.state.set(node.name, tuple(piece for piece in item if spelled((piece,))) or item)
        return self._round(node.body)

    def _some_rounds(self, place: Place, round: Callable[[], Status]) -> None:
        """Follow a loop of unknown length, until no variable can come to hold anything new."""
        state, before = self.state, self._held()
        for _ in range(_MAX_OPEN_ROUNDS):
            state.branch(None, place, round, lambda: None)
            held = self._held()
            changing = [name for name in held if held[name] != before.get(name)]
            if not changing or not state.reached:
                return
            before = held
        for name in changing:
            state.set(name, (Gap(_IN_OPEN_LOOP, place),))
        state.branch(None, place, round, lambda: None)

    def _held(self) -> dict[str, frozenset[str]]:
        variables = self.state.scope.variables
        self.state.spend(len(variables) // 4)
        return {name: texts_of(each.value) for name, each in variables.items()}


def _is_countdown(items: Sequence[Value]) -> bool:
    """Whether a loop's items are many numbers, as they are where it waits for something."""
    return len(items) > 2 * _MAX_RETRIES and all(spelled(item).isdigit() for item in items)


def _is_file(operator: str, target: Value) -> bool:
    text = spelled(target)
    return not text.startswith("/dev/") and not (operator.endswith("&") and re.fullmatch(rf"[\d{HOLE}]*-?", text))


def _stays(node: nodes.Simple) -> bool:
    """Whether a command is nothing but its redirections, or `exec` with them."""
    return all(len(word) == 1 and isinstance(word[0], Text) and word[0].text == "exec" for word in node.words)
