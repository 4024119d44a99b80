"""What a word expands to: quotes, variables, `${name:-default}` and its kin."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from tree_sitter import Node

from rl_sampling.read.shell import arithmetic
from rl_sampling.read.shell.state import State
from rl_sampling.read.shell.syntax import Script, parts
from rl_sampling.read.shell.words import (
    Gap,
    Text,
    Value,
    array,
    either,
    excerpt,
    fields,
    first_gap,
    has_fields,
    is_empty,
    known,
    spelled,
    uncounted,
)

UNREAD = "open to change by `{}`, which could not be read"
_NESTED = ("string", "raw_string", "ansi_c_string", "simple_expansion", "expansion", "brace_expression")
_COMPUTED = ("command_substitution", "process_substitution", "arithmetic_expansion")
_ESCAPE_OR_NAME = re.compile(r"(\\.|\$[A-Za-z_]\w*|\$\d)", re.DOTALL)
_PARAMETER = re.compile(r"\$\{(#?)(\w+|[@*#])(?:\[([^\]]*)\])?(:?[-=+?]|##?|%%?|//?|,,|\^\^|:|)(.*)\}", re.DOTALL)
#: Longer text is not matched against a pattern, which takes time that grows with the square of its length.
_MAX_MATCHED = 1000


class Expander:
    """Expands the words of one source with a shell's variables."""

    def __init__(self, source: Script, state: State, output: Callable[[Node], Value]) -> None:
        self.source, self.state, self._output = source, state, output

    def arguments(self, nodes: Iterable[Node]) -> list[Value]:
        """The fields that a command, an array or a loop gets."""
        found: list[Value] = []
        for node in nodes:
            value = self._expand(node, self._split)
            bare = "".join(self.source.text(part) for part in node.children or [node] if part.type == "word")
            if re.search(r"\*|\{[^{},]*,[^{}]*\}", bare):
                key = re.match(r"[^=*{]*=|", spelled(value))
                value = (Text(key[0] if key else "", self.source.place(node)), self.gap(node))
            found += fields(value)
        return found

    def string(self, node: Node) -> Value:
        """The value where Bash does not split it, as in an assignment."""
        value = self._joined(self._expand(node, lambda value: value), node)
        return tuple(piece for piece in value if not isinstance(piece, Text) or piece.text)

    def here_document(self, redirect: Node) -> Value:
        start, *_, body, _ = (part for part in parts(redirect) if part.type.startswith("heredoc"))
        if re.search(r"""["'\\]""", self.source.text(start)):
            return self.source.between(body.start_byte, body.end_byte)
        return self._joined(self._expand(body, lambda value: value, quoted=True), body)

    def number(self, node: Node) -> int | None:
        """`$(( ... ))` or `(( ... ))`."""
        if arithmetic.forget_assigned(self.source.text(node), self.state, self.gap(node)):
            return None
        return arithmetic.calculate(node, lambda part: arithmetic.operand(known(self.string(part)), self.state))

    def gap(self, node: Node, reason: str = "from `{}`, which is not followed") -> Gap:
        return Gap(reason.format(excerpt(self.source.text(node))), self.source.place(node))

    def _joined(self, value: Value, node: Node) -> Value:
        if not has_fields(value):
            return value
        return self._rewrite(value, lambda piece: (piece or Text(" ", self.source.place(node)),))

    def _expand(self, node: Node, split: Callable[[Value], Value], quoted: bool = False) -> Value:
        place = self.source.place(node)
        match node.type:
            case "string":
                inside = self._span(node, node.start_byte + 1, node.end_byte - 1, lambda value: value, quoted=True)
                is_list = re.fullmatch(r'"\$(@|\{(@|\w+\[@\]).*\})"', self.source.text(node))
                return inside if is_list else (Text("", place), *inside)  # "" is an argument, an empty "$@" is none
            case "raw_string" if not quoted:
                return (Text("", place), *self.source.between(node.start_byte + 1, node.end_byte - 1))
            case "ansi_c_string" if re.fullmatch(r"\$'([^\\]|\\[nt])*'", text := self.source.text(node)):
                return (Text(text[2:-1].replace(r"\n", "\n").replace(r"\t", "\t"), place),)
            case "brace_expression" if ends := re.fullmatch(r"\{(0|[1-9]\d?)\.\.([1-9]\d?)\}", self.source.text(node)):
                first, last = map(int, ends.groups())
                numbers = range(first, last + 1) if first <= last else range(first, last - 1, -1)
                return array([(Text(str(number), place),) for number in numbers])
            case "ansi_c_string" | "brace_expression" | "process_substitution":
                return (self.gap(node),)
            case "simple_expansion":
                return split(self._variable(self.source.text(node).rpartition("$")[2] or "$", None, node))
            case "expansion":
                return self._parameter(node, split, quoted)
            case "command_substitution":
                return split(self._output(node))
            case "arithmetic_expansion":
                number = self.number(node)
                return (self.gap(node) if number is None else Text(str(number), place),)
        value = self._span(node, node.start_byte, node.end_byte, split, quoted)
        if not quoted and self.source.text(node).startswith("~/") and isinstance(value[0], Text):
            return (*self._variable("HOME", None, node), Text(value[0].text[1:], place), *value[1:])
        return value

    def _span(self, node: Node, start: int, end: int, split: Callable[[Value], Value], quoted: bool) -> Value:
        """A stretch of a node: the expansions in it, and the literal text between them."""
        value: list[Text | Gap | None] = []
        for part in _nested(node):
            if part.start_byte >= start:
                value += self._literal(node, start, self.source.start(part), split, quoted)
                value += self._expand(part, split, quoted)
                start = part.end_byte
        return self.state.charged((*value, *self._literal(node, start, end, split, quoted)))

    def _literal(self, node: Node, start: int, end: int, split: Callable[[Value], Value], quoted: bool) -> Value:
        escapable = "$`\\\n" if node.type == "heredoc_body" else '$`"\\\n'
        value: list[Text | Gap | None] = []
        for piece in self.source.between(start, end) if start < end else ():
            if not isinstance(piece, Text):
                value.append(piece)
                continue
            for at, text in enumerate(_ESCAPE_OR_NAME.split(piece.text)):
                if at % 2 and text[0] == "$":
                    value += split(self._variable(text[1:], None, node))
                elif at % 2 and (not quoted or text[1] in escapable):
                    value += [] if text[1] == "\n" else [Text(text[1], piece.place)]
                elif text:
                    plain = (Text(text, piece.place),)
                    value += split(plain) if node.type == "expansion" and not quoted else plain
        return tuple(value)

    def _variable(self, name: str, index: str | None, node: Node) -> Value:
        """A variable, one of its elements, or all of them."""
        if name in ("@", "*", "#") or (name.isdigit() and name != "0"):
            name, index = "@", str(int(name[:9]) - 1) if name.isdigit() else name
        value = self.state.get(name, self.source.place(node))
        if index in ("@", "*"):
            value = value[:-1] if value and value[-1] is None else value
            return value if index == "@" else self._joined(value, node)
        elements = fields(value)
        if index is None:
            return self._here(elements[0], node) if elements else ()
        if index == "#":
            return (uncounted(elements) or Text(str(len(elements)), self.source.place(node)),)
        at = arithmetic.operand(index, self.state)
        if at is None:
            return (self.gap(node),)
        if gap := uncounted(elements[: at + 1] if at >= 0 else elements):
            return (Gap(gap.reason, gap.place),)
        return self._here(elements[at], node) if -len(elements) <= at < len(elements) else ()

    def _here(self, value: Value, node: Node) -> Value:
        """Text from outside the script counts as written where the script uses it."""
        place = self.source.place(node)
        return tuple(Text(p.text, place) if isinstance(p, Text) and not p.place.file else p for p in value)

    def _parameter(self, node: Node, split: Callable[[Value], Value], quoted: bool) -> Value:
        match = _PARAMETER.fullmatch(self.source.text(node))
        if not match or (match[5] and not match[4]):
            return (self.gap(node),)
        length, name, index, operator, rest = match.groups()
        if length and (index in ("@", "*") or name in ("@", "*")):
            return self._variable(name if index else "#", "#", node)
        value = self._variable(name, index, node)

        def operand() -> Value:
            start, end = node.end_byte - 1 - len(rest.encode()), node.end_byte - 1
            if node.has_error:
                return (self.gap(node),)
            if not quoted and rest.startswith("~/"):
                return (*self._variable("HOME", None, node), *self._span(node, start + 1, end, split, quoted))
            return self._span(node, start, end, split, quoted)

        if operator[-1:] in ("-", "=", "+", "?"):
            missing = is_empty(value) if operator[0] == ":" or first_gap(value) else not value
            if operator[-1] == "?":
                return self._demanded(name, node) if missing else split(value)
            if operator[-1] == "+":
                chosen = _choose(missing, lambda: (), operand, value)
            else:
                chosen = _choose(missing, operand, lambda: split(value), value)
            if operator[-1] == "=" and missing is not False:
                self.state.set(name, self._joined(chosen, node))
            return chosen
        if not operator and not length:
            return split(value)
        if "@" in (name, index) and operator == ":" and re.fullmatch("[1-9]", rest) and not uncounted(fields(value)):
            first = int(rest) - 1 if name == "@" else int(rest)  # the arguments are counted from 1
            return split(array(fields(value)[first:])[:-1])
        text = known(value) if None not in value and name not in ("@", "*") else None
        edited = None if text is None else str(len(text)) if length else _edited(text, operator, rest)
        if edited is None:
            return (self.gap(node),)
        return split((Text(edited, self.source.place(node)),))

    def _demanded(self, name: str, node: Node) -> Value:
        """`${name:?}` of a variable that is not set. A launch would have it, with a value that is not known."""
        gap = Gap(f"${name}, which is not set", self.source.place(node))
        self.state.refuse(gap.place)
        self.state.set(name, (gap,))
        return (gap,)

    def _split(self, value: Value) -> Value:
        """Part an unquoted expansion at its blanks."""
        blanks = known(self.state.get("IFS")) or " \t\n"

        def split(piece: Text | None) -> Value:
            texts = re.split(f"([{re.escape(blanks)}]+)", piece.text) if piece else ["", " "]
            return tuple(None if at % 2 or not piece else Text(t, piece.place) for at, t in enumerate(texts) if t)

        return self._rewrite(value, split)

    def _rewrite(self, value: Value, change: Callable[[Text | None], Value]) -> Value:
        """Change each piece, in the options of a gap too."""
        changed: list[Text | Gap | None] = []
        for piece in value:
            if isinstance(piece, Gap):
                options = tuple(self._rewrite(option, change) for option in piece.options)
                changed.append(piece if options == piece.options else Gap(piece.reason, piece.place, options))
            else:
                changed += change(piece)
        return self.state.charged(tuple(changed))


def _nested(node: Node) -> Iterable[Node]:
    for part in parts(node):
        if part.type in _NESTED or part.type in _COMPUTED:
            yield part
        else:
            yield from _nested(part)


def _choose(missing: bool | None, absent: Callable[[], Value], present: Callable[[], Value], value: Value) -> Value:
    if missing is None and (gap := first_gap(value)):
        return either(absent(), present(), gap)
    return absent() if missing else present()


def _edited(text: str, operator: str, operand: str) -> str | None:
    """Bash's edits of a string, where the operand is plain text. None for any other."""
    if operator in (",,", "^^"):
        return None if operand else text.lower() if operator == ",," else text.upper()
    if re.search(r"""[$`"'\[]|\\[^/]""", operand) or len(text) > _MAX_MATCHED:
        return None
    if operator == ":":
        span = re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", operand)
        return span and text[int(span[1]) :][: int(span[2] or len(text))]
    if operator[0] == "/":
        plain = re.fullmatch(r"((?:\\/|[^/*?#%])+)(?:/([^&\\]*))?", operand)
        return plain and text.replace(plain[1].replace("\\", ""), plain[2] or "", 1 if operator == "/" else -1)
    pattern, lengths = operand.replace("\\", ""), range(len(text) + 1)
    for cut in reversed(lengths) if len(operator) == 2 else lengths:
        at = cut if operator[0] == "#" else len(text) - cut
        removed, kept = (text[:at], text[at:]) if operator[0] == "#" else (text[at:], text[:at])
        if fnmatchcase(removed, pattern):
            return kept
    return text
