"""The numbers in one line of a dump. Parsing is most of a diagnosis, so a long line is parsed only where needed."""

from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

from rl_sampling.diagnose.tokens import Floats

#: Stands for `NaN` and `Infinity` until the numbers are in an array.
HUGE = 1e308
#: What Python's json writes and a strict parser refuses: two numbers, and half a surrogate pair. Changing these
#: inside a text does no harm, since no text is read.
_LOOSE = {b"NaN": b"%g" % HUGE, b"Infinity": b"%g" % HUGE, rb"\ud": rb"\u0"}
#: Padding is counted in runs of this many zeros, as Python's json writes them.
_RUN = 128
_PADDING = (b", 0.0" * _RUN, b", 0" * _RUN)


class NotJson(Exception):
    pass


class NotASample(Exception):
    """Its message says why, in none of the line's own words."""


class Fields:
    """A line that is parsed whole. simdjson copies a list straight into an array; other parsers make objects first."""

    def __init__(self, text: bytes, parser: simdjson.Parser) -> None:
        self._object = _parsed(text, parser)
        if not isinstance(self._object, simdjson.Object):
            raise NotASample("the line is not a JSON object; write each sample in a JSON object")

    def names(self) -> tuple[str, ...]:
        return tuple(self._object.keys())

    def has(self, key: str) -> bool:
        """Whether a key is there, and not null."""
        return self._object.get(key) is not None

    def number(self, key: str) -> float | None:
        """Give a number that may be wrapped in a list of one."""
        value = self._value(key)
        value = value[0] if isinstance(value, simdjson.Array) and len(value) == 1 else value
        if value is None or isinstance(value, int | float):
            return value
        raise NotASample(f"{key} is not a number")

    def numbers(self, key: str) -> Floats | None:
        return _array(self._value(key), key)

    def _value(self, key: str) -> Any:
        return self._object.get(key)


class LazyFields(Fields):
    """A line whose last fields, which hold no text, are each parsed when asked for. Most never are.

    It takes the line to be as Python's json writes it, and raises `NotJson` where that turns out to be wrong.
    """

    def __init__(self, text: bytes, parser: simdjson.Parser) -> None:
        self._text, self._parser = text, parser
        self._spans: dict[str, tuple[int, int]] = {}
        end = text.rfind(b"}")
        if text[end + 1 :].strip():
            raise NotJson
        # Only a key has quotes there, and a single byte is found many times faster than a word.
        while (closing := text.rfind(b'"', 0, end)) > 0 and text.startswith(b'": ', closing):
            opening = text.rfind(b'"', 0, closing)
            if not text.endswith(b", ", 0, max(opening, 0)):
                break
            self._spans[text[opening + 1 : closing].decode(errors="replace")] = closing + 3, end
            end = opening - 2
        super().__init__(text[:end] + b"}", simdjson.Parser())

    def names(self) -> tuple[str, ...]:
        return (*super().names(), *self._spans)

    def has(self, key: str) -> bool:
        return not self._text.startswith(b"null", self._spans[key][0]) if key in self._spans else super().has(key)

    def numbers(self, key: str) -> Floats | None:
        if key not in self._spans:
            return super().numbers(key)
        start, end = self._spans[key]
        brackets = b"]]" if self._text.endswith(b"]]", start, end) else self._text[end - 1 : end]
        end, zeros = end - len(brackets), 0
        for run in _PADDING:
            while self._text.endswith(run, start, end):
                end, zeros = end - len(run), zeros + _RUN
        values = _array(_parsed(self._text[start:end] + brackets, self._parser), key)
        return np.concatenate([values, np.zeros(zeros)]) if zeros and values is not None else values

    def _value(self, key: str) -> Any:
        if key not in self._spans:
            return super()._value(key)
        return _parsed(self._text[slice(*self._spans[key])], self._parser)


def _parsed(text: bytes, parser: simdjson.Parser) -> Any:
    with suppress(ValueError, RuntimeError):
        return parser.parse(text)
    for loose, strict in _LOOSE.items():
        text = text.replace(loose, strict)
    with suppress(ValueError, RuntimeError):
        return parser.parse(text)
    raise NotJson


def _array(values: Any, key: str) -> Floats | None:
    if values is None:
        return None
    if not isinstance(values, simdjson.Array):
        raise NotASample(f"{key} is not a list")
    if len(values) > 1 and isinstance(values[0], simdjson.Array):
        raise NotASample(f"{key} holds {len(values)} lists; write one sample a line")
    with suppress(TypeError):  # it takes no null, true or false
        return np.frombuffer(values.as_buffer(of_type="d"))
    with suppress(TypeError, ValueError):
        return np.array(values.as_list(), np.float64).ravel()
    raise NotASample(f"{key} holds something other than numbers")
