"""Parse Bash with tree-sitter, and say where each part was written."""

import re
import time
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from rl_sampling.errors import Unreadable
from rl_sampling.read.shell.words import OUTSIDE, Gap, Place, Text, Value, spelled

_BASH = Language(tree_sitter_bash.language())
MAX_SECONDS = 3
#: Valid Bash that the grammar misreads. The parser is shown a filler of the same length in place of each group,
#: and all text is then taken from the original.
_MASKS = [
    (rb"([\0\x80-\xff]+)", b"_"),  # gaps, and text that is not ASCII, which is never syntax
    (rb"(\\[ /\\$`])", b"_"),  # some escapes
    (
        rb"for ?\(\(([^;\n]{0,99});([^;\n]{0,99});([^;\n)]{0,99})\)\)",
        b"_",
    ),  # the head of a counting loop, with subscripts
    (rb"\$\$|(\$)\w", b"_"),  # $a/$b.c is cut in two, so `expansion` finds a plain $name in the text itself
    (rb"\$\{\w+:?[-=+]([\[{])", b"_"),  # a default that starts with a bracket
    (rb"(`#[^`\n]*`)", b" "),  # a comment between the lines of one command
    (rb"(?m)^[ \t]*#.*|[ \t]#.*|[^\s;&|(<>](\\\n)(?=[^\s;&|)<>])", b"_"),  # a word that goes on in the next line
    (rb"(?m)^(\\\n)", b" "),  # a line that holds only a backslash
]
_BLANKS = re.compile(rb"(\s|\\\n)+")


class Script:
    """A script: a file, or a string that is handed to `eval` or `bash -c` and may have gaps."""

    def __init__(self, code: Value) -> None:
        self._pieces = list(_joined(code)) or [Text("", OUTSIDE)]
        self._starts: list[int] = []
        data = bytearray()
        for piece in self._pieces:
            self._starts.append(len(data))
            data += spelled((piece,)).encode(errors="replace")
        self._data = bytes(data) + b"\n\n"  # the grammar wants an end to a last line that ends in a backslash
        self.root = _parse(_masked(self._data), self._pieces[0].place.file)

    def text(self, node: Node) -> str:
        return self._data[self.start(node) : node.end_byte].decode()

    def start(self, node: Node) -> int:
        """Inside quotes, the grammar counts the blanks before an expansion as part of it."""
        blanks = node.type.endswith(("expansion", "substitution")) and _BLANKS.match(self._data, node.start_byte)
        return blanks.end() if blanks else node.start_byte

    def place(self, node: Node) -> Place:
        return self._pieces[bisect_right(self._starts, self.start(node)) - 1].place

    def between(self, start: int, end: int) -> Value:
        """The pieces of the text between two offsets."""
        found: list[Text | Gap] = []
        for at in range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1)):
            piece = self._pieces[at]
            stop = min([end, *self._starts[at + 1 : at + 2]])
            text = self._data[max(start, self._starts[at]) : stop].decode()
            found.append(piece if isinstance(piece, Gap) else Text(text, piece.place))
        return tuple(found)


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def field(node: Node, name: str) -> Node:
    """A part that the grammar requires. Where a syntax error left it out, the error stands in for it."""
    return node.child_by_field_name(name) or node.children[-1]


def _joined(code: Value) -> Iterator[Text | Gap]:
    """Text from one line as one piece, since an escape may have parted a `$` from its name."""
    pieces = (piece or Text(" ", OUTSIDE) for piece in code)
    for (is_gap, place), run in groupby(pieces, lambda piece: (isinstance(piece, Gap), piece.place)):
        own = tuple(run)
        yield from own if is_gap else [Text(spelled(own), place)]


def _masked(data: bytes) -> bytes:
    masked = bytearray(data)
    for pattern, filler in _MASKS:
        for match in re.finditer(pattern, bytes(masked)):
            for start, end in match.regs[1:]:
                masked[start:end] = filler * (end - start)
    return bytes(masked)


def _parse(data: bytes, file: str) -> Node:
    """The parser's recovery from errors takes quadratic time on some text, so it is given a deadline."""
    deadline = time.process_time() + MAX_SECONDS
    try:
        return (
            Parser(_BASH)
            .parse(
                lambda offset, _: data[offset : offset + 4096],
                progress_callback=lambda *_: time.process_time() > deadline,
            )
            .root_node
        )
    except ValueError:
        raise Unreadable(file, f"cannot be parsed as Bash within the limit of {MAX_SECONDS} seconds") from None
