"""Follow statements. Each gives whether the code after it is reached."""

import ast
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from rl_sampling.read.python import containers, operators
from rl_sampling.read.python.expressions import Expressions
from rl_sampling.read.python.memory import BRANCH, GENERATOR, Region
from rl_sampling.read.python.reach import mentions
from rl_sampling.read.python.values import (
    ABSENT,
    NONE,
    Function,
    Opaque,
    Passed,
    Scope,
    Thing,
    Value,
    holding,
    is_kind,
    truth,
)

_TRY = "set in a `try` block that may stop early"


@dataclass
class Frame:
    """One call of a function, or the run of a module."""

    returns: Region
    scope: Scope
    function: Function | None = None
    #: The first argument, which `super()` takes.
    receiver: Value | None = None
    results: list[Value] = field(default_factory=list)
    #: For each loop that is being followed: its `break` and its `continue` statements.
    loops: list[tuple[Region, Region]] = field(default_factory=list)
    #: How many of its own undecided branches the current statement is in.
    doubts: int = 0
    yields: bool = False


class Blocks(Expressions):
    frame: Frame
    #: Whether the code that is being followed is called by a running trainer.
    is_training = False

    @abstractmethod
    def call_now(self, callee: Value, given: Opaque) -> Opaque:
        """Follow a function that other code may call, with any of `given` for each argument."""

    @abstractmethod
    def train(self, trainer: Thing) -> None: ...

    @abstractmethod
    def define_class(self, node: ast.ClassDef, scope: Scope) -> Value: ...

    @abstractmethod
    def do_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None: ...

    def hand_out(self, value: Value) -> None:
        self.frame.results.append(value)
        self.frame.yields = True

    def block(self, nodes: Sequence[ast.stmt], scope: Scope) -> bool:
        for node in nodes:
            if not self._statement(node, scope):
                return False
            if self.suspended:
                self.loosen(list(self.suspended.values()), GENERATOR, scope.at(node))
        return True

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        self.spend()
        match node:
            case ast.Expr(value=value):
                self.evaluate(value, scope)
                return not _exits(value) or self._reads_on()
            case ast.Assign(targets=targets, value=value):
                result = self.evaluate(value, scope)
                for target in targets:
                    self.assign(target, result, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.assign(target, self.evaluate(value, scope), scope)
            case ast.AugAssign():
                self._augment(node, scope)
            case ast.Delete(targets=targets):
                for target in targets:
                    self.assign(target, ABSENT, scope)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                self.bind(name, self.function(node, scope), scope, scope.at(node))
            case ast.ClassDef(name=name):
                self.bind(name, self.define_class(node, scope), scope, scope.at(node))
            case ast.Import() | ast.ImportFrom():
                self.do_import(node, scope)
            case ast.Global() | ast.Nonlocal():
                scope.shared |= {name: _home(node, name, scope) for name in node.names}
            case _:
                return self._control(node, scope)
        return True

    def _control(self, node: ast.stmt, scope: Scope) -> bool:
        match node:
            case ast.If(test=test, body=body, orelse=other):
                holds = truth(self.evaluate(test, scope))
                if holds is None or self._may_be_switched_on(other if holds else body):
                    return self._branches([body, other], scope, node)
                return self.block(body if holds else other, scope)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, scope)
            case ast.Try() | ast.TryStar():
                return self._try(node, scope)
            case ast.With() | ast.AsyncWith():
                return self._with(node, scope)
            case ast.Match():
                return self._match(node, scope)
            case ast.Return(value=value):
                self.frame.results.append(self.evaluate(value, scope) if value else NONE)
                self.leave(self.frame.returns)
            case ast.Break() | ast.Continue() if self.frame.loops:
                breaks, continues = self.frame.loops[-1]
                self.leave(breaks if isinstance(node, ast.Break) else continues)
            case ast.Raise():
                return self._reads_on()
            case _:
                return True
        return False

    def _may_be_switched_on(self, skipped: Sequence[ast.stmt]) -> bool:
        """Whether code that is switched off makes a config, in a script whose launch is not known."""
        names = self.library.classes
        return self.invocation.words is None and any(names & mentions(each).names for each in skipped)

    def _reads_on(self) -> bool:
        """Whether to go on after an exit. One that is certain is for want of an argument that a real launch has."""
        return not self.frame.doubts

    def _branches(self, blocks: Sequence[Sequence[ast.stmt]], scope: Scope, node: ast.stmt) -> bool:
        self.frame.doubts += 1
        goes_on = self.fork([partial(self.block, each, scope) for each in blocks], scope.at(node))
        self.frame.doubts -= 1
        return goes_on

    def _augment(self, node: ast.AugAssign, scope: Scope) -> None:
        old, change = self.evaluate(node.target, scope), self.evaluate(node.value, scope)
        place = scope.at(node)
        if isinstance(old, Thing) and old.kind in ("dict", "list", "copy") and isinstance(node.op, ast.Add | ast.BitOr):
            containers.update(self, old, change, place)
            return
        for each in old.options if isinstance(old, Opaque) else [old]:
            if isinstance(each, Thing) and each.kind in ("dict", "list"):
                self.blur(each, holding([change], "changed in place in a way that is not followed", place))
        self.assign(node.target, operators.arithmetic(self, node.op, [old, change], place), scope)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, scope: Scope) -> bool:
        place, breaks = scope.at(node), self.region()

        def turn() -> bool:
            continues = self.region()
            self.frame.loops.append((breaks, continues))
            goes_on = self.block(node.body, scope)
            self.frame.loops.pop()
            return self.rejoin(continues, place, goes_on=goes_on)

        if isinstance(node, ast.While):
            self.evaluate(node.test, scope)
            self.repeat(lambda: turn() and self.evaluate(node.test, scope), place)
            runs_out = True
        else:
            runs_out = self.each(self.evaluate(node.iter, scope), node.target, scope, turn)
        return self.rejoin(breaks, place, goes_on=runs_out and self.block(node.orelse, scope))

    def _try(self, node: ast.Try | ast.TryStar, scope: Scope) -> bool:
        place, start = scope.at(node), len(self.history)
        outer = [self.frame.returns, *(region for loop in self.frame.loops for region in loop)]
        left = [len(region.paths) for region in outer]
        end = start

        def body() -> bool:
            nonlocal end
            goes_on = self.block(node.body, scope)
            end = len(self.history)
            return goes_on and self.block(node.orelse, scope)

        def handle(handler: ast.ExceptHandler) -> bool:
            self.loosen(self.history[start:end], _TRY, place)
            if handler.name:
                self.write(scope, handler.name, Opaque("an exception", place), place)
            self.frame.doubts += 1
            goes_on = self.block(handler.body, scope)
            self.frame.doubts -= 1
            return goes_on

        goes_on = self.fork([body, *(partial(handle, each) for each in node.handlers)], place)
        final = len(self.history)
        goes_on = self.block(node.finalbody, scope) and goes_on
        # The `finally` block also runs on the way out by `return` or `break`.
        for path in (path for region, count in zip(outer, left, strict=True) for path in region.paths[count:]):
            for thing, key, value, written in self.history[final:]:
                path[thing, key] = holding([path.get((thing, key), value), value], BRANCH, written)
        return goes_on

    def _with(self, node: ast.With | ast.AsyncWith, scope: Scope) -> bool:
        place, exits, may_swallow = scope.at(node), [], False
        for item in node.items:
            value = self.evaluate(item.context_expr, scope)
            may_swallow |= isinstance(item.context_expr, ast.Call) and _last_name(item.context_expr) == "suppress"
            if is_kind(value, "object"):
                exits.append(self.attribute(value, "__exit__", place))
                value = self.call(self.attribute(value, "__enter__", place), Passed(place))
            if item.optional_vars:
                self.assign(item.optional_vars, value, scope)
        goes_on = True
        if may_swallow:
            self.maybe(partial(self.block, node.body, scope), _TRY, place)
        else:
            goes_on = self.block(node.body, scope)
        for method in exits:
            self.call(method, Passed(place, more=Opaque("an exception", place)))
        return goes_on

    def _match(self, node: ast.Match, scope: Scope) -> bool:
        place = scope.at(node)
        part = holding([self.evaluate(node.subject, scope)], "taken apart by `match`", place)
        for pattern in (inner for case in node.cases for inner in ast.walk(case.pattern)):
            if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                self.bind(name, part, scope, place)
        for case in node.cases:
            if case.guard:
                self.maybe(partial(self.evaluate, case.guard, scope), BRANCH, place)
        return self._branches([*(case.body for case in node.cases), []], scope, node)


def _last_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _exits(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and _last_name(node) == "exit" and ast.unparse(node.func) in ("exit", "sys.exit")


def _home(node: ast.Global | ast.Nonlocal, name: str, scope: Scope) -> Scope:
    """Find the scope in which a declared name is bound."""
    while scope.parent:
        scope = scope.parent
        if isinstance(node, ast.Nonlocal) and name in scope.slots:
            break
    return scope
