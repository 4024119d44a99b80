"""Shell values of which a part may be unknown, and the arguments that they become."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

#: Stands in a string for text that is not known. Bash's own strings cannot hold it.
HOLE = "\0"
#: Past so many undecided branches in one argument, or pieces in a gap's options, all that is known is the gap.
MAX_CHOICES, MAX_OPTIONS = 10, 1000
_KEY = re.compile(r"[-+~\w.]*")


class Place(NamedTuple):
    file: str
    line: int | None


#: The place of text that comes from the environment or the machine.
OUTSIDE = Place("", None)


class Text(NamedTuple):
    text: str
    place: Place


@dataclass(frozen=True, eq=False)
class Gap:
    """Text that only running could give. After an undecided branch, it is one of two `options`."""

    #: As a phrase that follows "it is".
    reason: str
    place: Place
    options: "tuple[Value, ...]" = ()

    @cached_property
    def size(self) -> int:
        return sum(piece.size if isinstance(piece, Gap) else 1 for option in self.options for piece in option) + 1

    @cached_property
    def has_fields(self) -> bool:
        return any(map(has_fields, self.options))


#: None parts the fields of a value, such as the elements of an array. An unset variable has no pieces.
Value = tuple[Text | Gap | None, ...]


class Word(NamedTuple):
    """One argument. It has a `gap` if its text holds a `HOLE`, or if it may not be passed at all."""

    text: str
    place: Place
    gap: Gap | None = None


def excerpt(code: str) -> str:
    """The start of some code, to quote in a reason."""
    line = " ".join(code[:200].split())
    return line if len(line) <= 50 else f"{line[:47]}..."


def spelled(value: Value) -> str:
    return "".join(HOLE if isinstance(piece, Gap) else piece.text if piece else " " for piece in value)


def known(value: Value) -> str | None:
    text = spelled(value)
    return None if HOLE in text else text


def is_empty(value: Value) -> bool | None:
    text = spelled(value)
    return False if text.strip(HOLE) else None if text else True


def first_gap(value: Value) -> Gap | None:
    return next((piece for piece in value if isinstance(piece, Gap)), None)


def has_fields(value: Value) -> bool:
    return any(piece is None or (isinstance(piece, Gap) and piece.has_fields) for piece in value)


def fields(value: Value) -> list[Value]:
    return [tuple(pieces) for parts, pieces in groupby(value, lambda piece: piece is None) if not parts]


def after_equals(value: Value) -> Value:
    """The value of a word of the form `name=value`."""
    at, piece = next((at, piece) for at, piece in enumerate(value) if isinstance(piece, Text) and "=" in piece.text)
    return (Text(piece.text.partition("=")[2], piece.place), *value[at + 1 :])


def array(elements: list[Value]) -> Value:
    return tuple(piece for element in elements for piece in (*element, None))


def uncounted(elements: list[Value]) -> Gap | None:
    """The gap of the first element that may turn out to be several, or none."""
    return next((first_gap(element) for element in elements if all(isinstance(piece, Gap) for piece in element)), None)


def either(one: Value, other: Value, doubt: Gap) -> Value:
    """What is known of a value that is one of two: the start that they share, and then a gap."""
    if one == other or (known(one) is not None and _shape(one) == _shape(other)):
        return one
    shared = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
    gap = Gap(doubt.reason, doubt.place, (one[shared:], other[shared:]))
    is_array = all(not value or value[-1] is None for value in (one, other))
    if gap.size > MAX_OPTIONS:
        gap = Gap(doubt.reason, doubt.place)
    return (*one[:shared], gap, None) if is_array else (*one[:shared], gap)


def _shape(value: Value) -> list[str]:
    return [spelled(field) for field in fields(value)]


def words(value: Value, charged: Callable[[Value], Value], choices: int = MAX_CHOICES) -> list[Word]:
    return [word for field in fields(charged(value)) for word in _words_of(field, charged, choices)]


def _words_of(field: Value, charged: Callable[[Value], Value], choices: int) -> list[Word]:
    """Follow both options of a gap, unless it stays inside one argument whose key is already known."""
    end = len(field)
    while end > 1 and _stands_apart(field[end - 1]):
        end -= 1
    if end < len(field):
        return words(array([field[:end], *((piece,) for piece in field[end:])]), charged, choices)
    for at, piece in enumerate(field):
        if not isinstance(piece, Gap) or not piece.options:
            continue
        if not piece.has_fields and not _KEY.fullmatch(spelled(field[:at])):
            continue
        if not choices:
            return [Word(HOLE, piece.place, piece)]
        before, after = field[:at], field[at + 1 :]
        one, other = (words((*before, *option, *after), charged, choices - 1) for option in piece.options)
        return _merged(one, other, piece)
    pieces = [piece for piece in field if piece]
    start = next((piece for piece in pieces if spelled((piece,))), pieces[0])
    return [Word(spelled(field), start.place, first_gap(field))]


def _stands_apart(piece: Text | Gap | None) -> bool:
    """Whether a gap can only add whole arguments, as after `if ...; then ARGS="$ARGS more"; fi`."""
    return isinstance(piece, Gap) and piece.has_fields and all(not each or each[0] is None for each in piece.options)


def _merged(one: list[Word], other: list[Word], doubt: Gap) -> list[Word]:
    """Words that both lists have are certain. The rest may or may not be passed."""
    merged: list[Word] = []
    matcher = SequenceMatcher(None, [word.text for word in one], [word.text for word in other])
    for kind, start, end, other_start, other_end in matcher.get_opcodes():
        ours, theirs = one[start:end], other[other_start:other_end]
        if kind == "equal":
            merged += [b if b.gap else a for a, b in zip(ours, theirs, strict=True)]
        else:
            merged += [word._replace(gap=doubt) for word in ours + theirs]
    return merged
