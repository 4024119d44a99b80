"""Bash's integer arithmetic. None stands for a number that is not known."""

import operator
import re
from collections.abc import Callable

from tree_sitter import Node

from rl_sampling.read.shell.state import State
from rl_sampling.read.shell.syntax import field, parts
from rl_sampling.read.shell.words import Gap, known

COMPARISONS: dict[str, Callable[[int, int], int]] = {
    **dict.fromkeys(["-eq", "=="], operator.eq),
    **dict.fromkeys(["-ne", "!="], operator.ne),
    **dict.fromkeys(["-lt", "<"], operator.lt),
    **dict.fromkeys(["-le", "<="], operator.le),
    **dict.fromkeys(["-gt", ">"], operator.gt),
    **dict.fromkeys(["-ge", ">="], operator.ge),
}
_OPERATORS = COMPARISONS | {"+": operator.add, "-": operator.sub, "*": operator.mul}
#: These agree with Bash's only for positive numbers.
_DIVISIONS: dict[str, Callable[[int, int], int]] = {"/": operator.floordiv, "%": operator.mod}
_ASSIGNED = re.compile(r"\b(\w+)\s*(?:\+\+|--|[-+*/%]?=(?!=))|(?:\+\+|--)(\w+)")


def integer(text: str | None) -> int | None:
    """Only a number without a leading zero, which means octal, and well within 64 bits."""
    return int(text) if text and re.fullmatch(r"0|-?[1-9]\d{0,17}", text) else None


def operand(text: str | None, state: State) -> int | None:
    """A number, or the name of a variable that holds one. An unset variable is 0."""
    if name := re.fullmatch(r"\$?\{?([A-Za-z_]\w*)\}?", text or ""):
        text = known(state.get(name[1]))
    return 0 if text == "" else integer(text)


def forget_assigned(expression: str, state: State, gap: Gap) -> bool:
    """Arithmetic that assigns is not followed: its variables become unknown."""
    names = [before or after for before, after in _ASSIGNED.findall(expression)]
    for name in names:
        state.set(name, (gap,))
    return bool(names)


def calculate(node: Node, number: Callable[[Node], int | None]) -> int | None:
    """An expression, given a way to read its operands."""
    if node.type in ("arithmetic_expansion", "compound_statement", "parenthesized_expression"):
        return calculate(parts(node)[0], number) if len(parts(node)) == 1 and not node.has_error else None
    if node.type != "binary_expression":
        return number(node)
    sign = field(node, "operator").type
    left, right = calculate(field(node, "left"), number), calculate(field(node, "right"), number)
    if left is None or right is None:
        return None
    if sign in _DIVISIONS and left >= 0 and right > 0:
        return _DIVISIONS[sign](left, right)
    return integer(str(int(_OPERATORS[sign](left, right)))) if sign in _OPERATORS else None
