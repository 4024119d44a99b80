"""Tests and patterns. Each answers None where only running could tell."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from tree_sitter import Node

from rl_sampling.config.shell.arithmetic import COMPARISONS, integer
from rl_sampling.config.shell.expansion import Expander
from rl_sampling.config.shell.syntax import parts
from rl_sampling.config.shell.words import is_empty, known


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


def _expression(words: Expander, terms: list[Node], patterns: bool) -> bool | None:
    texts = [words.source.text(term) for term in terms]
    for joint in ("||", "-o", "&&", "-a"):
        if joint in texts[1:]:
            at = texts.index(joint, 1)
            sides = [_expression(words, side, patterns) for side in (terms[:at], terms[at + 1 :])]
            return any_of(sides) if joint in ("||", "-o") else negated(any_of(map(negated, sides)))
    match texts:
        case ["!", _, *_]:
            return negated(_expression(words, terms[1:], patterns))
        case [_] if terms[0].type == "parenthesized_expression":
            return _expression(words, list(_terms(terms[0]))[1:-1], patterns)
        case ["-z", _]:
            return is_empty(words.string(terms[1]))
        case ["-n", _] if not patterns and not words.arguments(terms[1:]):
            return True  # `[ -n $empty ]` tests the word "-n"
        case ["-n", _] | [_]:
            return negated(is_empty(words.string(terms[-1])))
        case [_, sign, _]:
            if not patterns and any(len(words.arguments([side])) != 1 for side in terms[::2]):
                return False  # `[` fails on an unquoted operand that is empty
            return _compared(words, terms[0], sign, terms[2], patterns)
    return None


def _compared(words: Expander, left: Node, sign: str, right: Node, patterns: bool) -> bool | None:
    one, other = known(words.string(left)), known(words.string(right))
    if one is None or other is None:
        return None
    if sign in ("=", "==", "!="):
        same = matches(words, one, right) if patterns else one == other
        return negated(same) if sign == "!=" else same
    first, second = integer(one), integer(other)
    if first is None or second is None or not sign.startswith("-") or sign not in COMPARISONS:
        return None
    return bool(COMPARISONS[sign](first, second))


def matches(words: Expander, text: str | None, pattern: Node) -> bool | None:
    """Whether the text fits a pattern of `case` or `[[ == ]]`."""
    written, glob = words.source.text(pattern), known(words.string(pattern))
    if written == "*":
        return True
    if text is None or glob is None or (not parts(pattern) and re.search(r"""[("'\\]""", written[1:-1])):
        return None
    if pattern.type in ("string", "raw_string"):
        return text == glob
    mixes_quotes = re.search(r"""["'][^"']*[*?[][^"']*["']|\\|\[[\^:]""", written)
    return None if mixes_quotes else fnmatchcase(text, glob)
