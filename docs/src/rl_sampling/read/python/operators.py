"""Arithmetic, comparisons and formatted strings."""

import ast
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from rl_sampling.read.python import containers
from rl_sampling.read.python.objects import Objects
from rl_sampling.read.python.values import (
    ABSENT,
    Known,
    NotPlain,
    Opaque,
    Thing,
    Value,
    holding,
    is_kind,
    may_be_absent,
    plain,
    present,
    same,
    truth,
)
from rl_sampling.read.shell.words import Place

_ARITHMETIC: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_ORDER: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TYPES = {f"builtins.{name}" for name in ("bool", "int", "float", "str")}
#: Longer texts and larger numbers are not kept, so that a file cannot fill the memory by doubling one.
MAX_TEXT, MAX_NUMBER = 4000, 2**64


def applied(run: Objects, node: ast.expr, operands: Sequence[Value], place: Place) -> Value:
    """Give the value of an expression whose operands have all been evaluated."""
    match node:
        case ast.UnaryOp(op=ast.Not()):
            holds = truth(operands[0])
            return computed(operands, place) if holds is None else Known(not holds, place)
        case ast.BinOp(op=sign) | ast.UnaryOp(op=sign):
            return arithmetic(run, sign, operands, place)
        case ast.Compare(ops=signs):
            answers = [_compared(run, sign, *pair, place) for sign, pair in zip(signs, pairwise(operands), strict=True)]
            is_decided = False in answers or None not in answers
            return Known(all(answers), place) if is_decided else computed(operands, place)
        case ast.FormattedValue(conversion=-1, format_spec=None) if isinstance(operands[0], Known):
            return Known(str(operands[0].value), place)
        case ast.JoinedStr():
            with suppress(NotPlain):
                return bounded("".join(map(plain, operands)), operands, place)
        case ast.Await():
            return operands[0]
    return computed(operands, place)


def computed(operands: Sequence[Value], place: Place) -> Opaque:
    """Give an unknown result, with the reason of the first operand that is not known."""
    cause = next((each for each in operands if isinstance(each, Opaque)), None)
    return Opaque(cause.reason, cause.place) if cause else Opaque("computed in a way that is not followed", place)


def bounded(result: Any, operands: Sequence[Value], place: Place) -> Value:
    """Give a computed constant, at the place of the flag or file that it came from, if any."""
    if abs(result) > MAX_NUMBER if isinstance(result, int) else len(str(result)) > MAX_TEXT:
        return computed((), place)
    pinned = next((each for each in operands if isinstance(each, Known) and each.pinned), None)
    return Known(result, pinned.place, pinned=True) if pinned else Known(result, place)


def arithmetic(run: Objects, sign: ast.AST, operands: Sequence[Value], place: Place) -> Value:
    first = operands[0]
    if isinstance(first, Thing) and (first.kind, type(sign)) in (("dict", ast.BitOr), ("list", ast.Add)):
        result = containers.copied(run, first, place)
        containers.update(run, result, operands[1], place)
        return run.as_made(result)
    constants = [each.value for each in operands if isinstance(each, Known)]
    are_numbers = all(isinstance(each, int | float) for each in constants)
    if len(constants) == len(operands) and (are_numbers or isinstance(sign, ast.Add | ast.Div)):
        with suppress(KeyError, TypeError, ArithmeticError):
            return bounded(_ARITHMETIC[type(sign)](*constants), operands, place)
    unknown = computed(operands, place)
    options = (inner for each in operands for inner in (each.options if isinstance(each, Opaque) else [each]))
    held = [each for each in options if is_kind(each, "dict", "list")]
    return holding(held, unknown.reason, unknown.place)


def _compared(run: Objects, sign: ast.cmpop, left: Value, right: Value, place: Place) -> bool | None:
    if isinstance(left, Opaque) and left.closed:
        answers = {_compared(run, sign, option, right, place) for option in left.options}
        return answers.pop() if len(answers) == 1 else None
    if isinstance(sign, ast.In | ast.NotIn):
        holds = contains(run, right, left, place)
    elif isinstance(sign, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        holds = _equal(left, right, by_identity=isinstance(sign, ast.Is | ast.IsNot))
    else:
        with suppress(NotPlain, TypeError):
            return bool(_ORDER[type(sign)](plain(left), plain(right)))
        return None
    return None if holds is None else holds != isinstance(sign, ast.NotIn | ast.NotEq | ast.IsNot)


def _equal(left: Value, right: Value, *, by_identity: bool = False) -> bool | None:
    if isinstance(left, Known) and isinstance(right, Known):
        return same(left, right) if by_identity else bool(left.value == right.value)
    if isinstance(left, Opaque) and isinstance(right, Opaque) and {left.name, right.name} <= _TYPES:
        return left.name == right.name
    if isinstance(left, Thing) and isinstance(right, Known):
        return False if by_identity or not is_kind(left, "object") else None
    return None


def contains(run: Objects, container: Value, item: Value, place: Place) -> bool | None:
    if isinstance(container, Known) and isinstance(item, Known):
        with suppress(TypeError):
            return item.value in container.value
    if not isinstance(container, Thing) or not isinstance(item, Known):
        return None
    if container.kind in ("dict", "environment"):
        found = run.lookup(container, item, place)
        return False if found is ABSENT else None if may_be_absent(found) else True
    items, rest = run.members(container, place)
    if any(_equal(each, item) for each in items):
        return True
    return None if rest or any(_equal(present(each), item) is not False for each in items) else False
