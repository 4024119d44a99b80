"""Read the value of an override by Hydra's grammar. Importing Hydra's own parser would double the time of a check."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from rl_sampling.read.document import MAX_DEPTH, Items, Leaf, Tree, Unknown
from rl_sampling.read.scalars import check_digits
from rl_sampling.read.secrets import outline

T = TypeVar("T")

_DIGITS = "[0-9](?:_?[0-9])*"
_WHOLE = "(?:0|[1-9](?:_?[0-9])*)"
_INT = re.compile(f"[+-]?{_WHOLE}")
_FLOAT = re.compile(rf"[+-]?(?:(?:{_WHOLE}?\.{_DIGITS}|{_WHOLE}\.?)(?:e[+-]?{_DIGITS})?|inf|nan)", re.IGNORECASE)
_WORDS = {"null": None, "true": True, "false": False}
_FUNCTION = re.compile(r"(choice|range|interval|glob|sort|shuffle|tag|int|float|str|bool)\s*\(.*\)")

_ONE_WORD = re.compile(r"[\w/.+-]+", re.ASCII)
_SPACES = re.compile(r"[ \t]*")
_INTERPOLATION = r"\$\{[^}]+\}"
_ESCAPED = r"\\([\\()\[\]{}:=, \t])"
_CHARACTER = r"[\w/\-\\+.$%*@?|]"
# Spaces count between the parts of an unquoted value and around its colons, but not at its end.
_UNQUOTED = re.compile(rf"(?:[ \t]*(?:{_INTERPOLATION}|{_ESCAPED}|{_CHARACTER}|:[ \t]*))+", re.ASCII)
_KEY = re.compile(rf"(?:[ \t]*(?:{_ESCAPED}|{_CHARACTER}))+", re.ASCII)
_QUOTED = re.compile(r"""(['"])((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)


class NotHydra(Exception):
    """Text that Hydra does not take as one value. The message says why."""


def parse(text: str, origin: Leaf) -> Tree | Leaf:
    """The value that `text` stands for. Each of its leaves has the file and line of `origin`."""
    if _ONE_WORD.fullmatch(text):  # as most values are
        return Leaf(_typed(text, origin), origin.file, origin.line)
    text = text.lstrip(" \t")
    if function := _FUNCTION.fullmatch(text):
        return origin._replace(source=Unknown(f"the result of Hydra's function {function[1]}"))
    return _Parser(text, origin).whole() if text else origin._replace(source="")


class _Parser:
    def __init__(self, text: str, origin: Leaf) -> None:
        self.text, self.origin = text, origin
        self.position = self.depth = 0

    def whole(self) -> Tree | Leaf:
        entry = self._element()
        if self._take(","):
            raise NotHydra("a comma outside brackets or quotes makes a sweep")
        if self.position < len(self.text):
            raise self._unexpected()
        return entry

    def _element(self) -> Tree | Leaf:
        if self._take("["):
            return self.origin._replace(source=Items(self._until("]", self._element)))
        if self._take("{"):
            return dict(self._until("}", self._pair))
        if quoted := self._match(_QUOTED):
            # A backslash escapes only in a run that ends at a quote.
            text = re.sub(rf"(?<!\\)\\+(?={quoted[1]}|\Z)", lambda run: run[0][: len(run[0]) // 2], quoted[2])
            return self.origin._replace(source=text)
        return self.origin._replace(source=_typed(self._unquoted(_UNQUOTED), self.origin))

    def _pair(self) -> tuple[str, Tree | Leaf]:
        key = _unescaped(self._unquoted(_KEY))
        if not self._take(":"):
            raise self._unexpected()
        return key, self._element()

    def _until(self, closing: str, item: Callable[[], T]) -> list[T]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.origin.error(f"a value is nested deeper than the limit of {MAX_DEPTH} levels")
        items: list[T] = []
        while not self._take(closing):
            if items and not self._take(","):
                raise self._unexpected()
            items.append(item())
        self.depth -= 1
        return items

    def _unquoted(self, pattern: re.Pattern[str]) -> str:
        if not (match := self._match(pattern)):
            raise self._unexpected()
        self._match(_SPACES)
        return match[0]

    def _take(self, mark: str) -> bool:
        """Pass a bracket, comma or colon, with the spaces before it and, unless it closes, after it."""
        after = "" if mark in "]}" else _SPACES.pattern
        return self._match(re.compile(_SPACES.pattern + re.escape(mark) + after)) is not None

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def _unexpected(self) -> NotHydra:
        rest = self.text[self.position :]
        return NotHydra(f"it cannot continue with {outline(rest[:20])!r}" if rest else "it ends too early")


def _typed(text: str, origin: Leaf) -> Any:
    if _INT.fullmatch(text):
        try:
            check_digits(text)
        except ValueError as error:
            raise origin.error(str(error)) from None
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _WORDS.get(text.lower(), _unescaped(text))


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    return re.sub(f"{_INTERPOLATION}|{_ESCAPED}", lambda match: match[1] or match[0], text)
