"""Tests and patterns. Each answers None where only running could tell."""

import glob
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from tree_sitter import Node

from rl_sampling.read.shell.arithmetic import COMPARISONS, integer
from rl_sampling.read.shell.expansion import Expander
from rl_sampling.read.shell.words import is_empty, known

_QUOTED = ("string", "raw_string")
#: The regular expressions that are followed: plain text and alternatives, which take no time to match.
_ALTERNATIVES = re.compile(r"\^?([\w.|-]+|\([\w.|-]+\))\$?")
#: What Bash's patterns have and Python's lack.
_EXTENDED = re.compile(r"""[("'{]|\[[\^:]""")


def negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def any_of(answers: Iterable[bool | None]) -> bool | None:
    seen = set(answers)
    return True if True in seen else None if None in seen else False


def test(words: Expander, node: Node) -> bool | None:
    """`[ ... ]` or `[[ ... ]]`. The grammar's precedence is not Bash's, so its tree is flattened first."""
    return None if node.has_error else _expression(words, list(_terms(node))[1:-1], node.children[0].type == "[[")


def _terms(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield from _terms(child) if child.type in ("binary_expression", "unary_expression") else [child]


def _expression(words: Expander, terms: list[Node], double: bool) -> bool | None:
    texts = [words.source.text(term) for term in terms]
    for joint in ("||", "-o", "&&", "-a"):
        if joint in texts[1:]:
            at = texts.index(joint, 1)
            sides = [_expression(words, side, double) for side in (terms[:at], terms[at + 1 :])]
            return any_of(sides) if joint in ("||", "-o") else negated(any_of(map(negated, sides)))
    match texts:
        case ["!", _, *_]:
            return negated(_expression(words, terms[1:], double))
        case [_] if terms[0].type == "parenthesized_expression":
            return _expression(words, list(_terms(terms[0]))[1:-1], double)
        case ["-z", _]:
            return is_empty(words.string(terms[1]))
        case ["-n", _] if not double and not words.arguments(terms[1:]):
            return True  # `[ -n $empty ]` tests the word "-n"
        case ["-n", _] | [_]:
            return negated(is_empty(words.string(terms[-1])))
        case [_, "=" | "==" | "!=" as sign, _, *_] if double:
            same = matches(words, known(words.string(terms[0])), terms[2:])
            return negated(same) if sign == "!=" else same
        case [_, sign, _]:
            if not double and any(len(words.arguments([side])) != 1 for side in terms[::2]):
                return False  # `[` fails on an unquoted operand that is empty
            return _compared(words, terms[0], sign, terms[2])
    return None


def _compared(words: Expander, left: Node, sign: str, right: Node) -> bool | None:
    one, other = known(words.string(left)), known(words.string(right))
    if one is None or other is None:
        return None
    if sign in ("=", "==", "!="):
        return (one == other) != (sign == "!=")
    if sign == "=~" and right.type in _QUOTED:
        return other in one
    if sign == "=~":
        return bool(re.search(other, one)) if _ALTERNATIVES.fullmatch(words.source.text(right)) else None
    first, second = integer(one), integer(other)
    if first is None or second is None or not sign.startswith("-") or sign not in COMPARISONS:
        return None
    return bool(COMPARISONS[sign](first, second))


def matches(words: Expander, text: str | None, pattern: Iterable[Node]) -> bool | None:
    """Whether the text fits a pattern of `case` or `[[ == ]]`, which the grammar gives in several parts."""
    whole = ""
    for part in (part for node in pattern for part in (node.children if node.type == "concatenation" else [node])):
        value = known(words.string(part))
        if value is None or (part.type not in _QUOTED and _EXTENDED.search(value)):
            return None
        whole += glob.escape(value) if part.type in _QUOTED else value
    return True if whole == "*" else None if text is None else fnmatchcase(text, whole)
