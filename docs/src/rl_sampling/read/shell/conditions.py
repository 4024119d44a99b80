"""`[ ... ]` and `[[ ... ]]`. Each answers None where only running could tell."""

from collections.abc import Iterable, Sequence

from rl_sampling.read.shell import arithmetic, patterns
from rl_sampling.read.shell.expansion import Expander
from rl_sampling.read.shell.nodes import Parts
from rl_sampling.read.shell.state import Status
from rl_sampling.read.shell.words import HOLE, Value, first_gap, is_empty, known, spelled, uncounted

_COMPARISONS = {"-eq": "==", "-ne": "!=", "-lt": "<", "-le": "<=", "-gt": ">", "-ge": ">="}


def negated(answer: Status) -> Status:
    return None if answer is None else not answer


def any_of(answers: Iterable[Status]) -> Status:
    seen = set(answers)
    return True if True in seen else None if None in seen else False


def _all_of(answers: Iterable[Status]) -> Status:
    return negated(any_of(map(negated, answers)))


def single(arguments: Sequence[Value]) -> Status:
    """`test`, or `[` without its closing bracket. One with an operand too few fails."""
    if uncounted(list(arguments)):
        return None
    texts = [spelled(argument) for argument in arguments]
    match texts:
        case []:
            return False
        case [_]:
            return negated(is_empty(arguments[0]))
        case ["-z" | "-n" as sign, _]:
            return is_empty(arguments[1]) if sign == "-z" else negated(is_empty(arguments[1]))
        case ["=" | "==" | "!=", _] | [_, "=" | "==" | "!="] if texts[0] != "!" and texts[0][:1] not in ("-", HOLE):
            return False
        case [left, "=" | "==" | "!=" as sign, right]:
            same = patterns.matches(left, arguments[2]) if HOLE not in right else patterns.matches(right, arguments[0])
            return negated(same) if sign == "!=" else same
        case [left, sign, right] if sign in _COMPARISONS:
            return _compared(left, sign, right)
        case [sign, _] if sign in _COMPARISONS:
            return False
        case ["!", _] | ["!", "-z" | "-n", _] | ["!", _, "=" | "==" | "!=", _]:
            return negated(single(arguments[1:]))
    for joint, combine in (("-o", any_of), ("-a", _all_of)):
        if joint in texts[2:-2]:
            at = texts.index(joint, 2)
            sides = arguments[:at], arguments[at + 1 :]
            return combine(map(single, sides)) if all(map(_is_whole, sides)) else None
    return None


def _is_whole(side: Sequence[Value]) -> bool:
    """Whether one side of `-a` or `-o` is a test that cannot fail for its form, which would fail the other too."""
    texts = [spelled(argument) for argument in side]
    is_comparison = len(texts) == 3 and texts[1] in ("=", "==", "!=")
    return is_comparison or (len(texts) == 2 and texts[0] in ("-z", "-n", "-f", "-d", "-e"))


def _compared(left: str, sign: str, right: str) -> Status:
    first, second = arithmetic.integer(left), arithmetic.integer(right)
    return None if first is None or second is None else bool(arithmetic.OPERATORS[_COMPARISONS[sign]](first, second))


def double(words: Expander, terms: Sequence[Parts | str]) -> Status:
    """`[[ ... ]]`."""
    for joint, combine in (("||", any_of), ("&&", _all_of)):
        depth = 0
        for at, term in enumerate(terms):
            depth += 1 if term == "(" else -1 if term == ")" else 0
            if term == joint and not depth:
                first = double(words, terms[:at])
                is_settled = first is (joint == "||")
                return first if is_settled else combine([first, double(words, terms[at + 1 :])])
    match terms:
        case ["!", _, *_]:
            return negated(double(words, terms[1:]))
        case ["(", *inner, ")"]:
            return double(words, inner)
        case ["-z", tuple(word)]:
            return is_empty(words.string(word))
        case ["-n", tuple(word)] | [tuple(word)]:
            return negated(is_empty(words.string(word)))
        case ["-v", tuple(word)] if (name := known(words.string(word))) and name.isidentifier():
            value = words.state.get(name)
            return None if first_gap(value) or None in value else bool(value)
        case [tuple(left), str(sign), tuple(right)]:
            return _between(words, spelled(words.string(left)), sign, right)
    return None


def _between(words: Expander, left: str, sign: str, right: Parts) -> Status:
    if sign in _COMPARISONS:
        return _compared(left or "0", sign, spelled(words.string(right)) or "0")
    if sign not in ("=", "==", "!=", "=~"):
        return None
    answer = fits(words, left, right, as_regex=sign == "=~")
    return negated(answer) if sign == "!=" else answer


def fits(words: Expander, text: str, pattern: Parts, *, as_regex: bool = False) -> Status:
    """Whether a text fits a pattern of `case` or `[[`."""
    value = words.pattern(pattern)
    if words.state.scope.option("nocasematch") is not False:
        return None
    return patterns.searched(text, value) if as_regex else patterns.matches(text, value)
