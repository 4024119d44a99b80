"""Evaluate expressions, and bind their values to targets."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from rl_sampling.read.python import containers, operators
from rl_sampling.read.python.objects import Objects
from rl_sampling.read.python.values import (
    ABSENT,
    NONE,
    Known,
    Opaque,
    OwnClass,
    Passed,
    Scope,
    Thing,
    Value,
    blurred,
    holding,
    is_kind,
    may_be_absent,
    present,
    truth,
    used_at,
)
from rl_sampling.read.shell.words import Place

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(Objects):
    @abstractmethod
    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope) -> Value: ...

    @abstractmethod
    def unbound(self, name: str, scope: Scope, place: Place) -> Value:
        """Give what a name stands for if the file does not bind it."""

    @abstractmethod
    def hand_out(self, value: Value) -> None:
        """Record what a generator yields."""

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        self.spend()
        place = scope.at(node)
        match node:
            case ast.Constant(value=value):
                return Known(value, place)
            case ast.Name(id=name):
                return self.variable(name, scope, place)
            case ast.Attribute(value=owner, attr=name):
                return self.attribute(self.evaluate(owner, scope), name, place)
            case ast.Call():
                return self.call(self.evaluate(node.func, scope), self.passed(node, scope))
            case ast.Subscript(value=owner, slice=ast.Slice() as bounds):
                return containers.sliced(self, self.evaluate(owner, scope), self._bounds(bounds, scope), place)
            case ast.Subscript(value=owner, slice=key):
                return self.item(self.evaluate(owner, scope), self.evaluate(key, scope), place)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                known, more = self._unpacked(items, scope)
                return self.listed(known, place, more)
            case ast.Dict():
                return self._dict(node, scope)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node, scope)
            case ast.Lambda():
                return self.function(node, scope)
        return self._operation(node, scope, place)

    def _operation(self, node: ast.expr, scope: Scope, place: Place) -> Value:
        match node:
            case ast.IfExp(test=test, body=body, orelse=other):
                sides = [partial(self.evaluate, body, scope), partial(self.evaluate, other, scope)]
                holds = truth(self.evaluate(test, scope))
                return self.choose(sides, place) if holds is None else sides[0]() if holds else sides[1]()
            case ast.BoolOp(op=operator, values=operands):
                return self._short_circuit(operands, scope, stops_at=isinstance(operator, ast.Or))
            case ast.NamedExpr(target=target, value=assigned):
                value = self.evaluate(assigned, scope)
                self.assign(target, value, scope)
                return value
            case ast.Yield(value=inner) | ast.YieldFrom(value=inner):
                self.hand_out(self.evaluate(inner, scope) if inner else NONE)
                return Opaque("sent to a generator", place)
        inner_nodes = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return operators.applied(self, node, [self.evaluate(each, scope) for each in inner_nodes], place)

    def _short_circuit(self, operands: Sequence[ast.expr], scope: Scope, *, stops_at: bool) -> Value:
        first = self.evaluate(operands[0], scope)
        if len(operands) == 1 or truth(first) is stops_at:
            return first
        rest = partial(self._short_circuit, operands[1:], scope, stops_at=stops_at)
        return self.choose([lambda: first, rest], scope.at(operands[0])) if truth(first) is None else rest()

    def _bounds(self, bounds: ast.Slice, scope: Scope) -> list[Value]:
        return [self.evaluate(each, scope) if each else NONE for each in (bounds.lower, bounds.upper, bounds.step)]

    def variable(self, name: str, scope: Scope, place: Place) -> Value:
        searched: Scope | None = scope.shared.get(name, scope)
        while searched:
            if name in searched.slots and (searched is scope or not isinstance(searched, OwnClass)):
                return present(searched.slots[name])
            searched = searched.parent
        return self.unbound(name, scope, place)

    def bind(self, name: str, value: Value, scope: Scope, place: Place) -> None:
        """Set a variable, in an outer scope if its name is declared `global` or `nonlocal`."""
        self.write(scope.shared.get(name, scope), name, value, place)

    def _unpacked(self, nodes: Sequence[ast.expr], scope: Scope) -> tuple[list[Value], Opaque | None]:
        """Evaluate items or arguments, up to the first `*` of unknown length, and join all from there on."""
        known: list[Value] = []
        loose: list[Value] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                (loose or known).append(self.evaluate(node, scope))
                continue
            items, rest = self.members(self.evaluate(node.value, scope), scope.at(node))
            if loose or rest or any(map(may_be_absent, items)):
                loose += [*filter(None, [rest]), *map(present, items)]
            else:
                known += items
        if not loose:
            return known, None
        return known, holding(loose, blurred(loose[0]).reason, blurred(loose[0]).place)

    def passed(self, call: ast.Call, scope: Scope) -> Passed:
        args, more = self._unpacked(call.args, scope)
        keywords: dict[str, Value] = {}
        rest = None
        for keyword in call.keywords:
            value = self.evaluate(keyword.value, scope)
            if keyword.arg:
                keywords[keyword.arg] = used_at(value, scope.at(keyword))
                continue
            value = containers.joined(self, value)
            if isinstance(value, Thing) and value.kind == "dict":
                # A key that is given twice is an error, so no unknown key replaces a written one.
                keywords = {str(key): each for key, each in value.entries()} | keywords
                rest = rest or value.rest
            else:
                rest = blurred(used_at(containers.any_item(self, value, scope.at(keyword)), scope.at(keyword)))
        return Passed(scope.at(call), args, keywords, more, rest)

    def _dict(self, node: ast.Dict, scope: Scope) -> Thing:
        result = self.new("dict", scope.at(node))
        for key, item in zip(node.keys, node.values, strict=True):
            if key is None:
                containers.update(self, result, self.evaluate(item, scope), scope.at(item))
            else:
                self.set_item(result, self.evaluate(key, scope), self.evaluate(item, scope), scope.at(item))
        return self.as_made(result)

    def _comprehension(self, node: Comprehension, outer: Scope) -> Thing:
        place = outer.at(node)
        scope = self.made(Scope("scope", place, source=outer.source, parent=outer))
        result = self.new("dict" if isinstance(node, ast.DictComp) else "list", place)

        def add() -> None:
            if isinstance(node, ast.DictComp):
                key, value = self.evaluate(node.key, scope), self.evaluate(node.value, scope)
                self.set_item(result, key, value, getattr(value, "place", place) if isinstance(value, Known) else place)
            else:
                self.append(result, self.evaluate(node.elt, scope), place)

        def step(clauses: Sequence[ast.comprehension | ast.expr]) -> bool:
            match clauses:
                case [ast.comprehension() as loop, *others]:
                    iterable = self.evaluate(loop.iter, scope)
                    self.each(iterable, loop.target, scope, partial(step, [*loop.ifs, *others]))
                case [ast.expr() as test, *others]:
                    holds = truth(self.evaluate(test, scope))
                    if holds is None:
                        self.fork([partial(step, others), lambda: True], place)
                    elif holds:
                        step(others)
                case _:
                    add()
            return True

        step(node.generators)
        return self.as_made(result)

    def each(self, iterable: Value, target: ast.expr, scope: Scope, body: Callable[[], bool]) -> bool:
        """Follow a loop. The body gives whether the loop goes on after it, and this whether the loop runs out."""
        place = scope.at(target)

        def turn(item: Value) -> bool:
            self.assign(target, present(item), scope)
            return body()

        items, rest = self.members(iterable, place)
        for item in items:
            goes_on = self.fork([partial(turn, item), lambda: True], place) if may_be_absent(item) else turn(item)
            if not goes_on:
                return False
        if rest:
            self.repeat(partial(turn, rest), place)
        return True

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        """Bind a target, or delete it if the value is `ABSENT`."""
        place = scope.at(target)
        match target:
            case ast.Name(id=name):
                self.bind(name, value, scope, place)
            case ast.Attribute(value=owner, attr=name):
                self.set_attribute(self.evaluate(owner, scope), name, value, place)
            case ast.Subscript(value=owner, slice=key):
                self.set_item(self.evaluate(owner, scope), self.evaluate(key, scope), value, place)
            case ast.Starred(value=inner):
                self.assign(inner, value, scope)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for inner, item in zip(targets, self._spread(value, targets, place), strict=True):
                    self.assign(inner, item, scope)

    def _spread(self, value: Value, targets: Sequence[ast.expr], place: Place) -> list[Value]:
        """Give each target of an unpacking its value."""
        if value is ABSENT:
            return [ABSENT for _ in targets]
        if is_kind(value, "model"):  # some loaders return the tokenizer too
            return [value, *(Opaque("a tokenizer", place, "transformers.()") for _ in targets[1:])][: len(targets)]
        star = next((at for at, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
        if isinstance(value, Opaque) and value.closed and star is None:
            return [self.item(value, Known(at), place) for at in range(len(targets))]
        items, rest = self.members(value, place)
        if not rest and not any(map(may_be_absent, items)):
            if star is None and len(items) == len(targets):
                return items
            if star is not None and len(items) >= len(targets) - 1:
                end = len(items) - len(targets) + star + 1
                return [*items[:star], self.listed(items[star:end], place), *items[end:]]
        cause = rest or Opaque("unpacked in a way that is not followed", place)
        unknown = holding([*map(present, items), cause], cause.reason, cause.place) if items else cause
        return [unknown for _ in targets]
