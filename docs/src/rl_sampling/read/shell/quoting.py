"""Cut one word into its parts: plain text, quotes, variables and substitutions."""

import re
from collections.abc import Callable

from tree_sitter import Node

from rl_sampling.read.shell.nodes import Arithmetic, Expansion, Parts, Statement, Substitution, Unquoted
from rl_sampling.read.shell.syntax import HereDocument, Misread, Script
from rl_sampling.read.shell.words import HOLE, Gap, Text, Wild, not_followed


def _until(stops: str) -> re.Pattern[str]:
    return re.compile(rf"[^{stops}\\$`]*")


#: For each kind of stretch, the text that stands for itself in it.
_BARE = re.compile(r"""(?:[@?*+!]\([^()\s]*\)|[^ \t\n;&|<>()'"\\$`@?*+!]+|[@?*+!])*+""")
_REGEX = re.compile(r"""(?:\([^()'"\\$`\n]*\)|[^ \t\n;&'"\\$`])*+""")
_IN_QUOTES, _IN_DOCUMENT, _IN_SUBSCRIPT, _IN_SUM = map(_until, ['"', "\n", "\\]'\"", '()"'])
_OPERAND, _QUOTED_OPERAND, _PATTERN, _OFFSET = map(_until, ["}'\"", '}"', "/}'\"", ":}'\""])
_SPECIAL = re.compile(rf"[*?\[\]{{}},({HOLE}]")
_NAME = re.compile(r"\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*|[\d@*#?$!-])", re.ASCII)
#: Braces and continued lines are dealt with first, so they may lengthen a name.
_LONGER_NAME = re.compile(rf"\\\n\w|{HOLE}|\{{[^}}]*(,|\.\.)")
_BRACED = re.compile(r"\$\{([#!](?=[\w@*]))?(\w+|[@*#?$!-])(?:\[([@*])\])?", re.ASCII)
_OPERATOR = re.compile(r":?[-=+?]|##?|%%?|/[/#%]?|,,?|\^\^?|:|[@*]|")
_TILDE = re.compile(r"(\w+=)?~(?=[/ \t\n;&|)}])", re.ASCII)
_ANSI = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_FLAT = re.compile(r""".\((?!\s*case )[^()'"\\`#<]*\)""")
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
#: How far a substitution may reach where the parser was not shown it, as in a here-document.
_MAX_HIDDEN = 2000


class WordReader:
    """Reads words of a script, from the offset `at` on.

    :param parse: Gives the statements of a script, or of one substitution in it.
    """

    def __init__(self, script: Script, parse: Callable[[Script, Node | None], Statement], at: int) -> None:
        self.script, self.text, self._parse, self.at = script, script.text, parse, at

    def word(self) -> Parts:
        return (*self._tilde(), *self._parts(_BARE, quoted=False))

    def regex(self) -> Parts:
        """Read what follows `=~`, where brackets and bars belong to the word."""
        return self._parts(_REGEX, quoted=False)

    def subscript(self) -> Parts:
        self.expect("[")
        parts = self._parts(_IN_SUBSCRIPT, quoted=False)
        self.expect("]")
        return parts

    def arithmetic(self) -> Arithmetic:
        """Read from `((` to `))`."""
        place, depth = self.script.place(self.at), 0
        parts: Parts = ()
        self.expect("((")
        while True:
            parts += self._parts(_IN_SUM, quoted=True)
            bracket = self.text[self.at : self.at + 1]
            if bracket != "(" and not (bracket == ")" and depth):
                self.expect("))")
                return Arithmetic(parts, place)
            depth += 1 if bracket == "(" else -1
            parts += (Text(bracket, place),)
            self.at += 1

    def here_document(self, document: HereDocument) -> Parts:
        parts: Parts = ()
        self.at = document.start
        while self.at < document.end:
            while document.strips_tabs and self.text[self.at] == "\t":
                self.at += 1
            if not document.is_quoted:
                parts += self._parts(_IN_DOCUMENT, quoted=True)
            end = min(self.text.find("\n", self.at) + 1, document.end)
            parts += self.script.between(self.at, end)
            self.at = max(end, self.at + 1)
        self.at = document.after
        return parts

    def expect(self, text: str) -> None:
        if not self.text.startswith(text, self.at):
            raise Misread(self.script, self.at)
        self.at += len(text)

    def _tilde(self) -> Parts:
        tilde = _TILDE.match(self.text, self.at)
        if not tilde:
            return ()
        start, self.at = self.at, tilde.end()
        return (*self.script.between(start, self.at - 1), Expansion("HOME", self.script.place(start), quoted=True))

    def _parts(self, plain: re.Pattern[str], quoted: bool) -> Parts:
        """Read up to a character that is neither `plain` nor the start of a part."""
        parts: list[Text | Gap | Expansion | Substitution | Arithmetic | Unquoted] = []
        while True:
            run = plain.match(self.text, self.at)
            if run and run[0]:
                pieces = self.script.between(self.at, run.end())
                parts += pieces if quoted else _unquoted(pieces, run[0], plain)
                self.at = run.end()
            match self.text[self.at : self.at + 1]:
                case " " | "\n" | "}":
                    return tuple(parts)
                case "$":
                    parts += self._dollar(quoted)
                case "\\":
                    parts += self._escaped(plain, quoted)
                case '"' if plain is not _IN_QUOTES:
                    parts += self._in_quotes()
                case "'":
                    start = self.at + 1
                    self.at = self.text.find("'", start)
                    if self.at < 0:
                        raise Misread(self.script, start)
                    parts += self._marked(start, self.script.between(start, self.at))
                    self.at += 1
                case "`":
                    parts.append(self._backticks(quoted))
                case "<" | ">" if self.text.startswith("(", self.at + 1):
                    parts.append(self._substitution(quoted=True))
                case _:
                    return tuple(parts)

    def _marked(self, offset: int, parts: Parts) -> Parts:
        """Make sure that quotes give an argument, and just one, even if they hold nothing or a gap."""
        return parts if parts and isinstance(parts[0], Text) else (Text("", self.script.place(offset)), *parts)

    def _in_quotes(self) -> Parts:
        start, self.at = self.at, self.at + 1
        parts = self._parts(_IN_QUOTES, quoted=True)
        self.expect('"')
        is_list = any(isinstance(part, Expansion) and "@" in (part.name, part.subscript) for part in parts)
        return parts if is_list else self._marked(start, parts)  # an empty "$@" is no argument

    def _escaped(self, plain: re.Pattern[str], quoted: bool) -> Parts:
        start, self.at = self.at, self.at + 2
        escaped = self.text[start + 1]
        if escaped == "\n":
            return ()
        escapable = "$`\\" if plain is _IN_DOCUMENT else '$`\\"}' if plain is _QUOTED_OPERAND else '$`\\"'
        return self.script.between(start if quoted and escaped not in escapable else start + 1, self.at)

    def _dollar(self, quoted: bool) -> Parts:
        text, start = self.text, self.at
        place = self.script.place(start)
        if name := _NAME.match(text, start):
            self.at = name.end()
            is_open = name[2] and _LONGER_NAME.match(text, self.at, self.at + 200)
            return (not_followed("a name", place) if is_open else Expansion(name[1] or name[2], place, quoted),)
        if text.startswith("${", start):
            return (self._braced(quoted),)
        if text.startswith("$((", start):
            self.at += 1
            return (self.arithmetic(),)
        if text.startswith("$(", start):
            return (self._substitution(quoted),)
        if not quoted and (ansi := _ANSI.match(text, start)):
            self.at = ansi.end()
            if any(escape not in _ESCAPES for escape in re.findall(r"(?s)\\(.)", ansi[1])) or HOLE in ansi[1]:
                return (Text("", place), not_followed("an escape", place))
            return (Text(re.sub(r"\\(.)", lambda escape: _ESCAPES[escape[1]], ansi[1]), place),)
        self.at += 1
        if text[self.at] == "[":
            return (not_followed("arithmetic", place),)
        return () if text[self.at] == '"' and not quoted else ((Text if quoted else Wild)("$", place),)

    def _braced(self, quoted: bool) -> Expansion | Gap:
        place, head = self.script.place(self.at), _BRACED.match(self.text, self.at)
        self.at = head.end() if head else self.at + 2
        subscript: Parts | str | None = head[3] if head else None
        if head and self.text[self.at] == "[":
            subscript = self.subscript()
        found = _OPERATOR.match(self.text, self.at)
        operator = found[0] if found else ""
        self.at += len(operator)
        operands = self._operands(operator, quoted)
        self.expect("}")
        if not head or (not operator and operands[0]):
            return not_followed("an expansion", place)
        return Expansion(head[2], place, quoted, head[1] or "", subscript, operator, operands)

    def _operands(self, operator: str, quoted: bool) -> tuple[Parts, ...]:
        if operator[-1:] in ("-", "=", "+", "?"):
            if quoted:
                return (self._parts(_QUOTED_OPERAND, quoted=True),)
            return ((*self._tilde(), *self._parts(_OPERAND, quoted=False)),)
        if operator[:1] not in ("/", ":"):
            return (self._parts(_OPERAND, quoted=False),)
        first = self._parts(_PATTERN if operator[0] == "/" else _OFFSET, quoted=False)
        if self.text[self.at : self.at + 1] != operator[0]:
            return (first,)
        self.at += 1
        return first, self._parts(_OPERAND, quoted=False)

    def _substitution(self, quoted: bool) -> Substitution:
        start, script = self.at, self.script
        node = _substitution_at(script, start)
        if node is None:
            flat = _FLAT.match(self.text, start)
            script = Script(script.between(start, flat.end() if flat else start + _MAX_HIDDEN), script)
            node = _substitution_at(script, 0)
        if node is None:
            raise Misread(self.script, start)
        self.at += node.end_byte - node.children[0].end_byte + 2
        body = self._parse(script, node)
        if script is not self.script and script.parse_again():
            body = self._parse(Script(script.between(2, node.end_byte - 1), script), None)
        return Substitution(body, self.script.place(start), quoted, self.text[start])

    def _backticks(self, quoted: bool) -> Substitution:
        found = _BACKTICKS.match(self.text, self.at)
        if not found:
            raise Misread(self.script, self.at)
        self.at = found.end()
        pieces = self.script.between(*found.span(1))
        code = (Text(re.sub(r"\\([$`\\])", r"\1", p.text), p.place) if isinstance(p, Text) else p for p in pieces)
        return Substitution(
            self._parse(Script(tuple(code), self.script), None), self.script.place(found.start()), quoted
        )


def _substitution_at(script: Script, offset: int) -> Node | None:
    bracket = script.root.descendant_for_byte_range(offset + 1, offset + 2)
    node = bracket and bracket.parent
    is_whole = node and node.type.endswith("_substitution") and not node.children[-1].is_missing
    return node if node and is_whole and node.children[0].end_byte == offset + 2 else None


def _unquoted(pieces: tuple[Text | Gap, ...], text: str, plain: re.Pattern[str]) -> Parts:
    """Mark text that stands outside quotes, where it may be split or be a pattern."""
    if plain is _BARE and not _SPECIAL.search(text):
        return pieces
    if plain in (_BARE, _REGEX):
        return tuple(Wild(*piece) if isinstance(piece, Text) else Unquoted((piece,)) for piece in pieces)
    return (Unquoted(pieces),)
