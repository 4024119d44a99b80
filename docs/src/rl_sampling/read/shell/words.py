"""Shell values of which a part may be unknown, and the arguments that they become."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

#: Stands in a string for text that is not known. Bash's own strings cannot hold it.
HOLE = "\0"
#: Past so many undecided branches in one argument, or pieces or levels in a gap's options, only the gap is known.
MAX_CHOICES, MAX_OPTIONS, MAX_DEPTH = 10, 1000, 20
_KEY = re.compile(r"[-+~\w.]*")


class Place(NamedTuple):
    file: str
    line: int | None

    def seen_from(self, other: "Place") -> str:
        """Name the line, with its file if that is another."""
        return f"line {self.line}" if self.file == other.file else f"{self.file}:{self.line}"


#: The place of text that comes from the environment or the machine.
OUTSIDE = Place("", None)


class Text(NamedTuple):
    text: str
    place: Place


class Wild(Text):
    """Text outside quotes, in which `*`, `?` and brackets make a pattern."""

    __slots__ = ()


@dataclass(frozen=True, eq=False)
class Gap:
    """Text that only running could give. After an undecided branch, it is one of two `options`."""

    #: As a phrase that follows "it is". It never quotes the script, which may hold a secret.
    reason: str
    place: Place
    options: "tuple[Value, ...]" = ()
    #: Whether it is sure to be one word, as a number or a date is.
    is_word: bool = False

    @cached_property
    def size(self) -> int:
        return sum(piece.size if isinstance(piece, Gap) else 1 for option in self.options for piece in option) + 1

    @cached_property
    def texts(self) -> frozenset[str]:
        return frozenset().union(*map(texts_of, self.options)) if self.options else frozenset(HOLE)

    @cached_property
    def depth(self) -> int:
        return 1 + max((each.depth for option in self.options for each in option if isinstance(each, Gap)), default=0)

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
    #: Whether it is a gap outside quotes, and so may be any number of arguments.
    may_split: bool = False


def not_followed(what: str, place: Place) -> Gap:
    return Gap(f"from {what} that is not followed", place)


def output_of(place: Place, *, is_word: bool = False) -> Gap:
    return Gap("the output of a command", place, is_word=is_word)


def spelled(value: Value) -> str:
    if len(value) == 1 and isinstance(value[0], Text):
        return value[0].text
    return "".join([HOLE if isinstance(piece, Gap) else piece.text if piece else " " for piece in value])


def texts_of(value: Value) -> frozenset[str]:
    """Collect every piece of text that a value may hold."""
    return frozenset().union(*(piece.texts if isinstance(piece, Gap) else [piece.text] for piece in value if piece))


def known(value: Value) -> str | None:
    text = spelled(value)
    return None if HOLE in text else text


def is_empty(value: Value) -> bool | None:
    text = spelled(value)
    return False if text.strip(HOLE) else None if text else True


def first_gap(value: Value) -> Gap | None:
    for piece in value:
        if isinstance(piece, Gap):
            return piece
    return None


def has_fields(value: Value) -> bool:
    return None in value or (Gap in map(type, value) and any(isinstance(p, Gap) and p.has_fields for p in value))


def fields(value: Value) -> list[Value]:
    if None not in value:
        return [value] if value else []
    return [tuple(pieces) for parts, pieces in groupby(value, lambda piece: piece is None) if not parts]


def after_equals(value: Value) -> Value:
    """The value of a word of the form `name=value`."""
    return after(value, spelled(value).index("=") + 1)


def after(value: Value, length: int) -> Value:
    """Give a word without its first characters. A gap counts as one."""
    for at, piece in enumerate(value):
        size = len(piece.text) if isinstance(piece, Text) else 1
        if length < size:
            return (Text(piece.text[length:], piece.place) if isinstance(piece, Text) else piece, *value[at + 1 :])
        length -= size
    return ()


def lines_of(value: Value) -> list[Value]:
    """Cut text after each line's end."""
    lines: list[Value] = [()]
    for piece in value:
        for text in re.findall(r".*\n|.+", piece.text) if isinstance(piece, Text) else [""]:
            lines[-1] += (Text(text, piece.place) if isinstance(piece, Text) else piece,)
            lines += [()] if text.endswith("\n") else []
    return lines if lines[-1] else lines[:-1]


def trimmed(value: Value) -> Value:
    """Take off the line ends at the end, as `$(...)` does."""
    while value and isinstance(last := value[-1], Text) and not last.text.strip("\n"):
        value = value[:-1]
    last = value[-1] if value else None
    if isinstance(last, Text):
        return (*value[:-1], Text(last.text.rstrip("\n"), last.place))
    if not last or not last.options:
        return value
    one, other = map(trimmed, last.options)
    if value[1:] and not (one and other):  # then what comes before may be at the end too
        return (opaque(last),)
    return (*value[:-1], *either(one, other, last))


def array(elements: list[Value]) -> Value:
    return tuple(piece for element in elements for piece in (*element, None))


def uncounted(elements: list[Value]) -> Gap | None:
    """The gap of the first element that may turn out to be several, or none."""
    return next((first_gap(element) for element in elements if not _is_one(element)), None)


def _is_one(field: Value) -> bool:
    if has_fields(field):
        return False
    return any(
        not isinstance(piece, Gap) or piece.is_word or (piece.options and all(map(_is_one, piece.options)))
        for piece in field
    )


def opaque(gap: Gap, *, is_word: bool = False) -> Gap:
    """Give a gap for something that is worked out from another, and so has none of its options."""
    return Gap(gap.reason, gap.place, is_word=is_word)


def rewritten(value: Value, change: Callable[[Text | None], Value]) -> Value:
    """Change each piece, in the options of a gap too."""
    changed: list[Text | Gap | None] = []
    for piece in value:
        if isinstance(piece, Gap):
            options = tuple(rewritten(option, change) for option in piece.options)
            changed.append(piece if options == piece.options else Gap(piece.reason, piece.place, options))
        else:
            changed += change(piece)
    return tuple(changed)


def joined(value: Value, separator: Text) -> Value:
    """Make one string of a value's fields."""
    return rewritten(value, lambda piece: (piece or separator,)) if has_fields(value) else value


def either(one: Value, other: Value, doubt: Gap) -> Value:
    """What is known of a value that is one of two: the start that they share, and then a gap."""
    if one == other or (known(one) is not None and _shape(one) == _shape(other)):
        return one
    for wide, narrow in (one, other), (other, one):
        if len(wide) == 1 and isinstance(wide[0], Gap) and narrow in wide[0].options:
            return wide
    shared = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
    gap = Gap(doubt.reason, doubt.place, (one[shared:], other[shared:]))
    is_array = all(not value or value[-1] is None for value in (one, other))
    if gap.size > MAX_OPTIONS or gap.depth > MAX_DEPTH:
        shared, gap = 0, opaque(doubt)  # after the shared start it could be taken for part of one word
    return (*one[:shared], gap, None) if is_array else (*one[:shared], gap)


def _shape(value: Value) -> list[str]:
    return [spelled(field) for field in fields(value)]


def words(value: Value, charged: Callable[[Value], Value], choices: int = MAX_CHOICES) -> list[Word]:
    return arguments_of(fields(charged(value)), charged, choices)


def arguments_of(command: Iterable[Value], charged: Callable[[Value], Value], choices: int = MAX_CHOICES) -> list[Word]:
    return [word for field in command for word in _words_of(field, charged, choices)]


def _words_of(field: Value, charged: Callable[[Value], Value], choices: int) -> list[Word]:
    """Follow both options of a gap, unless it stays inside one argument whose key is already known."""
    if isinstance(field[0], Text) and field[0].text and Gap not in map(type, field):
        return [Word(spelled(field), field[0].place)]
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
            return [Word(HOLE, piece.place, piece, may_split=True)]
        before, after = field[:at], field[at + 1 :]
        one, other = (words((*before, *option, *after), charged, choices - 1) for option in piece.options)
        return _merged(one, other, piece)
    pieces = [piece for piece in field if piece]
    start = next((piece for piece in pieces if spelled((piece,))), pieces[0])
    return [Word(spelled(field), start.place, first_gap(field), may_split=not _is_one(field))]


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
