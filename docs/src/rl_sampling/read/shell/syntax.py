"""Parse Bash with tree-sitter, and say where each part was written.

The grammar misreads much valid Bash inside words, tests and here-documents. So it is shown a filler of the same
length in their place, and is asked only where statements start and end. All text is taken from the original.
"""

import re
import time
from bisect import bisect_right
from contextlib import suppress
from functools import partial
from itertools import accumulate, count
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from rl_sampling.errors import Unreadable
from rl_sampling.read.shell.words import OUTSIDE, Gap, Place, Text, Value, spelled

MAX_SECONDS = 3
#: The clock is slow to read, so it is read after only so many of the parser's reports.
_STEPS_A_LOOK = 16
#: A script of fewer characters is parsed quickly, whatever it holds.
_QUICK = 10_000
#: Flat arithmetic, with at most one more level of brackets.
_SUM = r"""(?:[^()'"`\n]|\([^()'"`\n]{0,200}\)){0,200}+"""
#: Whatever one of these matches is filled in, from left to right.
_WORD_FILLED = [
    r"\\[ /\\$`#]",  # some escapes
    r"""\$\{(?:[^{}'"`$\\\n]|\$\w|\\[^\n'"]){0,500}+\}""",  # an expansion with nothing nested
    rf"\$\(\({_SUM}\)\)",
    r"\$[\w$#?@*!]",
    r"""`(?:#[^`\n]{0,500}|[^`\n'"]{0,500})`""",
    r"""\[\[\s(?:"[^"\n]{0,500}"|'[^'\n]{0,500}'|(?:\\|&&|\|\|) *\n|(?!\[\[ )[^"'\n]){1,1000}?(?<=\s)\]\]""",
    r"\[[@*]\]",
    r"=(?<=\s=)[=~](?=\s)",
]
_IN_WORDS = re.compile("|".join(_WORD_FILLED))
#: Gaps, and other characters that are never syntax.
_ODD = bytes([*range(9), *range(11, 32), *range(127, 256), *b"[]"])
_WITHOUT_ODD = bytes.maketrans(_ODD, b"_" * len(_ODD))
#: Rarer forms. Each has some text that it cannot be without, a pattern whose groups are filled in, and the filler.
_MASKS = [
    ("((", re.compile(r"for ?\(\(([^;\n]{0,99});([^;\n]{0,99});([^;\n)]{0,99})\)\)"), "_"),
    ("((", re.compile(rf"(?<!for)(?<!for )(\(\({_SUM}\)\))"), "_"),
    ("${", re.compile(r"\$\{\w+:?[-=+](\{)"), "_"),  # a default that starts with a brace
    ("\\\n", re.compile(r"(\\\n)(?<=[^\s;&|(<>]\\\n)(?=[^\s;&|)<>#])"), "_"),  # a word that goes on in the next line
    ("\n\\\n", re.compile(r"\n((?:\\\n)+)"), " "),  # a line that holds only a backslash
    ("! ! ", re.compile(r"(! ! )"), " "),
    ("<<<", re.compile(r"<(<<)"), " "),
    (";&", re.compile(r";;(&)"), " "),
    (";&", re.compile(r";(&)"), ";"),
    ("time", re.compile(r"\b(time(?: -p)?) +(?=[{(]|for |while |if )"), " "),
]
_COMMENT_THAT_GOES_ON = re.compile(r"(\n[ \t]*+#.*)\\(?=\n)")
_OPENER = re.compile(r"""<<(?<!<<<)(-?)[ \t]*(\\?['"]?)([\w.-]+)['"]?""")
_LINE_END = re.compile(r"(?<!\\)\n")
#: So many `<<` with no closing line are looked past, as in `1 << 3`.
_MAX_UNCLOSED = 20
_BASH = Language(tree_sitter_bash.language())


class HereDocument(NamedTuple):
    #: The end of its `<<EOF`, and the offsets of its text.
    after: int
    start: int
    end: int
    is_quoted: bool
    strips_tabs: bool


class Misread(Exception):
    """Text that is not Bash, or on which the grammar and the reader of words disagree."""

    def __init__(self, script: "Script", offset: int) -> None:
        self.place = script.place(offset)


class Script:
    """A script: a file, or a string that is handed to `eval` or `bash -c` and may have gaps.

    :param within: The script of which this is a part, and whose time for parsing it shares.
    """

    def __init__(self, code: Value, within: "Script | None" = None) -> None:
        self._pieces = [piece or Text(" ", OUTSIDE) for piece in code] or [Text("", OUTSIDE)]
        self._starts = [0, *accumulate(len(piece.text) if isinstance(piece, Text) else 1 for piece in self._pieces)]
        self.text = spelled(code) + "\n\n"  # the grammar wants an end to a last line that ends in a backslash
        #: By the offset of their `<<`.
        self.here_documents: dict[int, HereDocument] = {}
        self._shown = bytearray(_masked(self._without_here_documents()))
        self._deadline: float = within._deadline if within else time.process_time() + MAX_SECONDS
        self._is_mended = False
        self.root = self._parse()

    def mend(self, offset: int) -> None:
        """Tell the parser that a command ends here. It joins some lines, such as the one after `a | b | c`."""
        at = offset if self.text[offset] == "\n" else offset - 1
        if self._shown[at] == ord(";"):
            raise Misread(self, offset)
        self._shown[at] = ord(";")
        self._is_mended = True

    def parse_again(self) -> bool:
        """Parse the script again if it has been mended, and say whether it was."""
        was_mended, self._is_mended = self._is_mended, False
        if was_mended:
            self.root = self._parse()
        return was_mended

    def place(self, offset: int) -> Place:
        return self._pieces[min(bisect_right(self._starts, offset), len(self._pieces)) - 1].place

    def between(self, start: int, end: int) -> tuple[Text | Gap, ...]:
        """Give the pieces of the text between two offsets."""
        found: list[Text | Gap] = []
        at = bisect_right(self._starts, start) - 1
        if start < end <= self._starts[-1] and end <= self._starts[at + 1] and isinstance(self._pieces[at], Text):
            return (Text(self.text[start:end], self._pieces[at].place),)
        while start < end and at < len(self._pieces):
            piece, stop = self._pieces[at], self._starts[at + 1]
            found.append(Text(self.text[start : min(stop, end)], piece.place) if isinstance(piece, Text) else piece)
            start, at = stop, at + 1
        return tuple(found)

    def _parse(self) -> Node:
        """The parser's recovery from errors takes quadratic time on some text, so it is given a deadline."""
        data, steps = bytes(self._shown), count(1)
        if len(data) < _QUICK and time.process_time() < self._deadline:
            return Parser(_BASH).parse(data).root_node
        with suppress(ValueError):
            tree = Parser(_BASH).parse(
                lambda offset, _: data[offset : offset + 4096],
                progress_callback=lambda *_: next(steps) % _STEPS_A_LOOK == 0 and time.process_time() > self._deadline,
            )
            if time.process_time() < self._deadline:
                return tree.root_node
        raise Unreadable(self.place(0).file, f"cannot be parsed as Bash within the limit of {MAX_SECONDS} seconds")

    def _without_here_documents(self) -> str:
        """Note each here-document, and give the text with a redirection from a file in its place."""
        text, shown = self.text, list(self.text) if "<<" in self.text else None
        body = range(0)
        unclosed = 0
        for opener in _OPENER.finditer(text) if shown else ():
            if opener.start() in body or not _is_code(text, opener.start()) or unclosed > _MAX_UNCLOSED:
                continue
            line_end = _LINE_END.search(text, opener.end())
            start = max(line_end.end() if line_end else len(text), body.stop + 1)
            indent = r"\t*" if opener[1] else ""
            closer = re.compile(rf"(?m)^{indent}{re.escape(opener[3])}(?=\)?$)").search(text, start)
            if not closer or not shown:
                unclosed += 1
                continue
            found = HereDocument(opener.end(), start, closer.start(), bool(opener[2]), bool(opener[1]))
            self.here_documents[opener.start()] = found
            body = range(start, closer.end())
            shown[opener.start() + 1 : opener.end()] = "_" * (len(opener[0]) - 1)
            shown[body.start : body.stop] = " " * len(body)
        return "".join(shown) if shown else text


def _is_code(text: str, offset: int) -> bool:
    """Whether the start of its line leaves an offset outside any comment or quotes."""
    before = text[max(text.rfind("\n", 0, offset) + 1, offset - 500) : offset]
    unquoted = (re.sub(r"""'[^']*'|"[^"]*"|\\.""", "", own) for own in (before, before.rpartition("$(")[2]))
    return any(not re.search(r"""(^|\s)#|['"]""", own) for own in unquoted) and not before.lstrip().startswith("#")


def _masked(text: str) -> bytes:
    text = _COMMENT_THAT_GOES_ON.sub(r"\1 ", f"\n{text}")[1:]
    text = _IN_WORDS.sub(lambda match: "_" * len(match[0]), text)
    for sign, pattern, filler in _MASKS:
        if sign in text:
            text = pattern.sub(partial(_filled, filler), text)
    one_byte_each = text if text.isascii() else re.sub(r"[^\0-\x7f]", "_", text)
    return one_byte_each.encode().translate(_WITHOUT_ODD)


def _filled(filler: str, match: re.Match[str]) -> str:
    text, offset = match[0], match.start()
    for start, end in match.regs[1:]:
        text = text[: start - offset] + filler * (end - start) + text[end - offset :]
    return text
