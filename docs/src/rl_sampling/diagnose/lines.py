"""The lines of a dump, under the plain keys or a framework's own. No text in them is kept, so none can be printed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import simdjson

from rl_sampling.diagnose.source import Opened
from rl_sampling.diagnose.tokens import Floats, Mask
from rl_sampling.diagnose.wording import listed
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.logs import DumpKeys
from rl_sampling.frameworks.registry import FRAMEWORKS

#: Stands for `NaN` and `Infinity` until the numbers are in an array.
HUGE = 1e308
#: What Python's json writes and a strict parser refuses: two numbers, and half a surrogate pair. Changing these
#: inside a text does no harm, since no text is read.
_LOOSE = {b"NaN": b"%g" % HUGE, b"Infinity": b"%g" % HUGE, rb"\ud": rb"\u0"}
#: In bytes. In a shorter line, leaving a list unparsed saves nothing.
_LONG = 8192
PLAIN = DumpKeys("engine_logprobs", "trainer_logprobs", "mask", "tokens")
#: The keys of the plain form, and then each framework's own.
_FORMS = {"": PLAIN} | {name: each.logs.dump for name, each in FRAMEWORKS.items() if each.logs.dump}
#: People mix the forms, so a mask counts under any of its names.
_MASKS = [name for keys in _FORMS.values() for name in (keys.mask, *keys.other_masks)]
NEEDS = f"a line needs the lists {PLAIN.engine} and {PLAIN.trainer}, or a framework's own names for them"


class Line(NamedTuple):
    """One sample."""

    number: int
    engine: Floats
    trainer: Floats
    mask: Mask | None
    #: Gives the token ids, which only the few lines that are kept need. None if there are none.
    ids: Callable[[], Floats] | None
    #: The framework whose keys it has, if any.
    framework: str
    #: Whether it has its prompt, and no mask to tell it by.
    needs_mask: bool


class _NotJson(Exception):
    pass


class _NotASample(Exception):
    """Its message says why, in none of the line's own words."""


def has_logprobs(text: bytes) -> bool:
    """Whether a line, whole or not, has a key that only a dump has."""
    return any(f'"{key}":'.encode() in text for keys in _FORMS.values() for key in (keys.engine, keys.trainer))


class Lines:
    """Iterate over a dump's samples, once. Lines that a crash has spoilt are left out."""

    def __init__(self, source: Opened) -> None:
        self.source = source
        self.spoilt: list[int] = []
        self._last = 0
        # It copies a list of numbers straight into an array. Other parsers spend most of their time making objects.
        self._parser = simdjson.Parser()

    def __iter__(self) -> Iterator[Line]:
        whole, keys = 0, PLAIN
        for number, text in self.source.lines():
            self._last = number
            rest, taken = _taken_out(text, (keys.unused, keys.ids)) if len(text) > _LONG else (text, {})
            try:
                line = _line(number, self._parsed(rest))
            except _NotASample as error:
                raise Unreadable(self.source.file, str(error), number) from None
            except _NotJson:
                if not _is_fragment(text):
                    raise Unreadable(self.source.file, "the line is not one JSON object in UTF-8", number) from None
                self.spoilt.append(number)
                continue
            if keys.ids in taken:
                line = line._replace(ids=partial(self._ids, line, keys.ids, taken[keys.ids]))
            whole, keys = whole + 1, _FORMS[line.framework]
            yield line
        if len(self.spoilt) > max(whole, 1):
            cause = "the line is not a whole JSON object, nor are most others; write one a line"
            raise Unreadable(self.source.file, cause, self.spoilt[0])

    @property
    def notes(self) -> list[str]:
        if self.spoilt == [self._last]:
            return [f"The last line, {self._last}, is cut short, as after a crash, and was left out."]
        if self.spoilt:
            return [f"Lines that are cut short, as after a crash, and were left out: {listed(self.spoilt)}."]
        return []

    def _ids(self, line: Line, key: str, text: memoryview) -> Floats:
        with suppress(_NotJson, _NotASample):
            ids = _numbers(self._parsed(b"{%s}" % text), key)
            if ids is not None and len(ids) >= len(line.engine):
                return ids
        raise Unreadable(self.source.file, f"{key} is not a list with a number for each logprob", line.number)

    def _parsed(self, text: bytes) -> Any:
        with suppress(ValueError, RuntimeError):
            return self._parser.parse(text)
        # A crash leaves NUL bytes where data never reached the disk, and a resumed job writes on after them.
        text = text.rstrip(b"\0\r\n").rpartition(b"\0")[2]
        for loose, strict in _LOOSE.items():
            text = text.replace(loose, strict)
        with suppress(ValueError, RuntimeError):
            return self._parser.parse(text)
        raise _NotJson


def _is_fragment(text: bytes) -> bool:
    """Whether a line that is not JSON could be a part of one that was, or such a part with the next line joined on."""
    opens, closes = text.startswith(b"{"), text.endswith((b"}\n", b"}\r\n"))
    if b"}\r{" in text:  # these are whole lines, which end in a way that no program writes
        return False
    return opens != closes or b"\0" in text or (opens and text.find(b'{"', 1) > 0)


def _taken_out(text: bytes, keys: Iterable[str]) -> tuple[bytes, dict[str, memoryview]]:
    """Give a line without some lists of numbers, and each of those with its key. Parsing is most of the work.

    Only a list that is written as Python's json writes it, with another key after it, is taken out.
    """
    spans = []
    for key in filter(None, keys):
        start = text.find(b'"%s": [' % key.encode())
        end = text.find(b'"', start + len(key) + 2)
        if start > 0 and text.startswith(b"], ", end - 3):
            spans.append((start, end, key))
    view, rest, taken, done = memoryview(text), [], {}, 0
    for start, end, key in sorted(spans):
        rest.append(view[done:start])
        taken[key], done = view[start : end - 2], end
    return b"".join([*rest, view[done:]]), taken


@lru_cache(maxsize=64)
def _form(present: tuple[str, ...]) -> tuple[str, list[str]]:
    """Give the framework whose keys a line has, and the names of its masks."""
    framework = next((name for name, keys in _FORMS.items() if keys.engine in present), "")
    return framework, [name for name in _MASKS if name in present]


def _line(number: int, fields: Any) -> Line:
    if not isinstance(fields, simdjson.Object):
        raise _NotASample(f"{NEEDS}, in a JSON object")
    framework, mask_names = _form(tuple(fields.keys()))
    keys = _FORMS[framework]
    engine, trainer, ids = (_numbers(fields, key) for key in (keys.engine, keys.trainer, keys.ids))
    if engine is None or trainer is None:
        raise _NotASample(NEEDS)
    masks = {name: _numbers(fields, name) for name in mask_names}
    for key, values in ((keys.trainer, trainer), (keys.ids, ids), (keys.mask, masks.get(keys.mask))):
        if values is not None and len(values) != len(engine):
            raise _NotASample(f"{key} has {len(values)} values, but {keys.engine} has {len(engine)}")
    mask = _joined([each for each in masks.values() if each is not None], len(engine))
    if _number(fields, keys.sample_mask) == 0:
        mask = np.zeros(len(engine), bool)
    if mask is None and (length := _number(fields, keys.length)) is not None:
        engine, trainer = engine[: int(length)], trainer[: int(length)]
    needs_mask = keys.with_prompt and mask is None
    return Line(number, engine, trainer, mask, None if ids is None else ids.view, framework, needs_mask)


def _joined(masks: list[Floats], length: int) -> Mask | None:
    """Give the tokens that every mask keeps. A longer mask also covers the prompt, so its end counts."""
    joined = None
    for mask in masks:
        if len(mask) >= length:
            kept = mask[len(mask) - length :] != 0
            joined = kept if joined is None else joined & kept
    return joined


def _number(fields: Any, key: str) -> float | None:
    """Give a number that may be wrapped in a list of one."""
    value = fields.get(key) if key else None
    value = value[0] if isinstance(value, simdjson.Array) and len(value) == 1 else value
    if value is None or isinstance(value, int | float):
        return value
    raise _NotASample(f"{key} is not a number")


def _numbers(fields: Any, key: str) -> Floats | None:
    values = fields.get(key)
    if values is None:
        return None
    if not isinstance(values, simdjson.Array):
        raise _NotASample(f"{key} is not a list")
    if len(values) > 1 and isinstance(values[0], simdjson.Array):
        raise _NotASample(f"{key} holds {len(values)} lists; write one sample a line")
    with suppress(TypeError):  # it takes no null, true or false
        return np.frombuffer(values.as_buffer(of_type="d"))
    with suppress(TypeError, ValueError):
        return np.array(values.as_list(), np.float64).ravel()
    raise _NotASample(f"{key} holds something other than numbers")
