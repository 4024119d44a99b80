"""What a word expands to: its parts' values, parted at blanks and matched against files."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from rl_sampling.read.shell import arithmetic
from rl_sampling.read.shell.disk import Disk
from rl_sampling.read.shell.nodes import Arithmetic, Expansion, Parts, Substitution, Unquoted
from rl_sampling.read.shell.parameters import Parameters, Treatment, unchanged
from rl_sampling.read.shell.scope import BLANKS
from rl_sampling.read.shell.state import State
from rl_sampling.read.shell.words import (
    HOLE,
    OUTSIDE,
    Gap,
    Text,
    Value,
    Wild,
    fields,
    first_gap,
    joined,
    known,
    not_followed,
    opaque,
    rewritten,
    spelled,
)

_WILDCARD = re.compile(r"[*?\[]|[@+!]\(")
_WHOLE = re.compile(r"[\w./:+=@%,-]+")
_SPACE = Text(" ", OUTSIDE)


class Expander(Parameters):
    """Expands words with a shell's variables.

    :param output: Gives what a substitution prints.
    """

    def __init__(self, state: State, disk: Disk, output: Callable[[Substitution], Value]) -> None:
        self.state, self._disk, self._output = state, disk, output

    def arguments(self, words: Iterable[Parts]) -> list[Value]:
        """Give the fields that a command, an array or a loop gets."""
        found: list[Value] = []
        for parts in words:
            if len(parts) == 1 and type(parts[0]) is Text:
                found.append((parts[0],))
                continue
            for field in fields(self.expand(parts, self._split)):
                found += self._globbed(field) if Wild in map(type, field) else [field]
        return found

    def string(self, parts: Parts) -> Value:
        """Give the value where Bash does not split it, as in an assignment."""
        if len(parts) == 1 and type(parts[0]) is Text and parts[0].text:
            return (parts[0],)
        pieces = joined(self.expand(parts, unchanged), _SPACE)
        return tuple([_tamed(piece) for piece in pieces if not isinstance(piece, Text) or piece.text])

    def pattern(self, parts: Parts) -> Value:
        return joined(self.expand(parts, _as_wild), _SPACE)

    def number(self, node: Arithmetic) -> int | None:
        return arithmetic.calculate(spelled(self.string(node.expression)), self.state, node.place)

    def expand(self, parts: Parts, unquoted: Treatment) -> Value:
        value: list[Text | Gap | None] = []
        for part in parts:
            if isinstance(part, (Text, Gap)):
                value.append(part)
            elif isinstance(part, Expansion):
                value += self.parameter(part, unchanged if part.quoted else unquoted)
            elif isinstance(part, Unquoted):
                value += unquoted(part.value)
            elif isinstance(part, Substitution):
                value += self._output(part) if part.quoted else unquoted(self._output(part))
            else:
                value.append(arithmetic.as_piece(self.number(part), part.place))
        return tuple(value)

    def _split(self, value: Value) -> Value:
        """Part what an expansion gives outside quotes, at the characters in `IFS`."""
        held = self.state.scope.variables["IFS"].value
        separators = known(held) if held else BLANKS
        if separators is None:
            gap = first_gap(held)
            return (opaque(gap),) if gap and spelled(value) else ()
        if len(value) == 1 and separators == BLANKS and isinstance(value[0], Text) and _WHOLE.fullmatch(value[0].text):
            return value
        return rewritten(value, lambda piece: _parted(piece, separators) if piece else (None,))

    def _globbed(self, field: Value) -> list[Value]:
        """Put the files that a pattern fits in its place. A setting such as `logger=[console]` fits none."""
        scope, plain = self.state.scope, tuple(map(_tamed, field))
        wild = next((piece for piece in field if isinstance(piece, Wild) and _WILDCARD.search(piece.text)), None)
        if not wild or scope.option("noglob") or not re.search(r"[*?(]|\[.+\]", spelled(field)):
            return [plain]
        is_setting = re.match(r"[-+~\w.]+=", spelled(field))
        is_dropped = scope.option("nullglob") is not False or scope.option("failglob") is not False
        if is_setting and not is_dropped:
            return [plain]
        gap = not_followed("a pattern of files", wild.place)
        if is_setting:
            return [(Gap(gap.reason, gap.place, (plain, ())),)]
        is_usual = not any(scope.option(name) is not False for name in ("noglob", "dotglob", "globstar", "nocaseglob"))
        if names := is_usual and self._disk.matching(field):
            return [(Text(name, wild.place),) for name in names]
        if not re.search(r"[*?(]|\]\S*\.[a-z]+$", spelled(field)):  # a list, as in `[1,2]`
            return [plain] if not is_dropped else [(Gap(gap.reason, gap.place, (plain, ())),)]
        # The files may be there where the script runs. What is known of their names still tells what they are not.
        texts = re.split(r"\[[^\]]*\]|[@+!?*]\(.*\)|[*?]+", spelled(field).replace(HOLE, "*"))
        name = tuple(piece for text in texts for piece in (gap, Text(text, wild.place)))[1:]
        return [(Gap(gap.reason, gap.place, (name, ())),)]


def _as_wild(value: Value) -> Value:
    return tuple(Wild(*piece) if isinstance(piece, Text) else piece for piece in value)


def _tamed(piece: Text | Gap | None) -> Text | Gap | None:
    return Text(*piece) if isinstance(piece, Wild) else piece


def _parted(piece: Text, separators: str) -> Value:
    found: list[Text | None] = []
    for at, text in enumerate(_separator(separators).split(piece.text)):
        if at % 2:  # a separator that is no blank ends a field even if that is empty
            found += [Text("", piece.place), None] if text.strip(BLANKS) else [None]
        elif text:
            found.append((Wild if _WILDCARD.search(text) else Text)(text, piece.place))
    return tuple(found)


@lru_cache(maxsize=16)
def _separator(separators: str) -> re.Pattern[str]:
    blanks = re.escape("".join(sorted(set(separators) & set(BLANKS)))) or HOLE
    others = re.escape("".join(sorted(set(separators) - set(BLANKS)))) or HOLE
    return re.compile(f"([{blanks}]++(?:[{others}][{blanks}]*)?|[{others}][{blanks}]*)")
