"""Bash's integer arithmetic. None stands for a number that is not known."""

import operator
import re
from collections.abc import Callable

from rl_sampling.read.shell.state import State
from rl_sampling.read.shell.words import Gap, Place, Text, fields, known, spelled


def _quotient(left: int, right: int) -> int:
    """Divide towards zero."""
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


#: The operators between two numbers, from those that bind least.
_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda left, right: left << min(right, 99), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient, "%": lambda left, right: left - right * _quotient(left, right)},
    {"**": lambda left, right: int(left ** min(right, 99 + right % 2))},
]
OPERATORS = {sign: apply for level in _LEVELS for sign, apply in level.items()}
_RANKS = {sign: rank for rank, level in enumerate(_LEVELS) for sign in level}
_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "!": operator.not_, "~": operator.inv}
_TOKEN = re.compile(r"\w+|\+\+|--|\*\*|<<|>>|&&|\|\||[-+*/%<>=!]=|\S")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_ASSIGNED = re.compile(r"\b([A-Za-z_]\w*+)(?:\[[^\]]*\])?\s*(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)(\w+)")
#: Where an assignment may be skipped.
_CHOICE = re.compile(r"&&|\|\||\?")


class _NotFollowed(Exception):
    pass


def integer(text: str | None) -> int | None:
    """Read only a number without a leading zero, which means octal, and well within 64 bits."""
    return int(text) if text and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else None


def as_piece(number: int | None, place: Place) -> Text | Gap:
    if number is None:
        return Gap("the result of arithmetic that only running can give", place, is_word=True)
    return Text(str(number), place)


def calculate(expression: str, state: State, place: Place) -> int | None:
    """Work out an expression. If that fails, the variables that it assigns become unknown."""
    if (number := integer(expression)) is not None:
        return number
    assigned = [before or after for before, after in _ASSIGNED.findall(expression)]
    try:
        if assigned and _CHOICE.search(expression):
            raise _NotFollowed
        return _Calculation(expression, state, place).whole()
    except (_NotFollowed, ZeroDivisionError, ValueError):
        for name in assigned:
            state.set(name, (as_piece(None, place),))
        return None


class _Calculation:
    def __init__(self, expression: str, state: State, place: Place) -> None:
        self._tokens = ["", "", *reversed(_TOKEN.findall(expression))]
        self._state, self._place = state, place
        state.spend(len(self._tokens))

    def whole(self) -> int:
        number = self._assignment() if self._tokens[-1] else 0
        while self._take(","):
            number = self._assignment()
        self._expect("")
        return number

    def _take(self, *signs: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in signs else ""

    def _expect(self, sign: str) -> None:
        if self._tokens.pop() != sign:
            raise _NotFollowed

    def _assignment(self) -> int:
        name, sign = self._tokens[-1], self._tokens[-2]
        if _NAME.fullmatch(name) and sign in ("=", "+=", "-=", "*=", "/=", "%="):
            del self._tokens[-2:]
            if sign == "=":
                return self._assign(name, self._assignment())
            return self._assign(name, OPERATORS[sign[0]](self._number(name), self._assignment()))
        test = self._binary(0)
        if not self._take("?"):
            return test
        one = self._assignment()
        self._expect(":")
        other = self._assignment()
        return one if test else other

    def _binary(self, rank: int) -> int:
        number = self._unary()
        while _RANKS.get(self._tokens[-1], -1) >= rank:
            sign = self._tokens.pop()
            right = self._binary(_RANKS[sign] if sign == "**" else _RANKS[sign] + 1)
            number = _checked(integer(str(int(OPERATORS[sign](number, right)))))
        return number

    def _unary(self) -> int:
        if sign := self._take(*_UNARY):
            return int(_UNARY[sign](self._unary()))
        if self._take("("):
            number = self._assignment()
            self._expect(")")
            return number
        before = self._take("++", "--")
        name = self._tokens.pop()
        if not _NAME.fullmatch(name):
            return _checked(None if before else integer(name))
        number = self._number(name)
        if sign := before or self._take("++", "--"):
            changed = self._assign(name, OPERATORS[sign[0]](number, 1))
            return changed if before else number
        return number

    def _number(self, name: str) -> int:
        """A variable that is not set is 0."""
        value = self._state.get(name)
        if self._take("["):
            elements, at = fields(value), self._assignment()
            self._expect("]")
            is_plain = self._state.variable(name).storage != "mapping" and known(value) is not None
            if not is_plain or not 0 <= at < len(elements) or self._tokens[-1] in ("++", "--"):
                raise _NotFollowed
            value = elements[at]
        return _checked(integer(spelled(value).strip() or "0"))

    def _assign(self, name: str, number: int) -> int:
        if None in self._state.get(name):
            raise _NotFollowed
        self._state.set(name, (Text(str(_checked(integer(str(number)))), self._place),))
        return number


def _checked(number: int | None) -> int:
    if number is None:
        raise _NotFollowed
    return number
