"""The lines of a dump, under the plain keys or a framework's own. No text in them is kept, so none can be printed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import simdjson

from rl_sampling.diagnose.fields import Fields, LazyFields, NotASample, NotJson
from rl_sampling.diagnose.source import Opened
from rl_sampling.diagnose.tokens import Floats, Mask
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.logs import DumpKeys
from rl_sampling.frameworks.registry import FRAMEWORKS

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
    #: The framework whose keys it has, if any.
    framework: str
    #: The length of its lists as they were written, with their padding.
    width: int
    #: Whether it has its prompt, and no mask to tell it by.
    needs_mask: bool
    #: Gives the token ids, which only the few lines that are kept need. None if there are none.
    ids: Callable[[], Floats] | None = None


def has_logprobs(text: bytes) -> bool:
    """Whether a line, whole or not, has a key that only a dump has."""
    return any(f'"{key}":'.encode() in text for keys in _FORMS.values() for key in (keys.engine, keys.trainer))


class Lines:
    """Iterate over a dump's samples, once. Lines that a crash has spoilt are left out."""

    def __init__(self, source: Opened, parity: int | None = None) -> None:
        """:param parity: If given, only the lines whose numbers leave this remainder by 2 are read."""
        self.source, self._parity = source, parity
        self.spoilt: list[int] = []
        self.last = 0
        self._parser = simdjson.Parser()

    def __iter__(self) -> Iterator[Line]:
        whole = 0
        for number, text in self.source.lines():
            self.last = number
            if self._parity not in (None, number % 2):
                continue
            try:
                yield self._line(number, text)
                whole += 1
            except NotASample as error:
                raise Unreadable(self.source.file, str(error), number) from None
            except NotJson:
                if not _is_fragment(text):
                    raise Unreadable(self.source.file, "the line is not one JSON object in UTF-8", number) from None
                self.spoilt.append(number)
        if len(self.spoilt) > max(whole, 1):
            cause = "the line is not a whole JSON object, nor are most others; write one a line"
            raise Unreadable(self.source.file, cause, self.spoilt[0])

    def _line(self, number: int, text: bytes) -> Line:
        if len(text) > _LONG:
            with suppress(NotJson):
                fields = LazyFields(text, self._parser)
                line = _line(number, fields)
                key = _FORMS[line.framework].ids
                return line._replace(ids=partial(self._ids, line, fields, key)) if fields.has(key) else line
        # A crash leaves NUL bytes where data never reached the disk, and a resumed job writes on after them.
        whole = Fields(text.rstrip(b"\0\r\n").rpartition(b"\0")[2], self._parser)
        line = _line(number, whole)
        key = _FORMS[line.framework].ids
        return line._replace(ids=self._ids(line, whole, key).view) if whole.has(key) else line

    def _ids(self, line: Line, fields: Fields, key: str) -> Floats:
        with suppress(NotJson, NotASample):
            ids = fields.numbers(key)
            if ids is not None and len(ids) == line.width:
                return ids
        raise Unreadable(self.source.file, f"{key} is not a list with a number for each logprob", line.number)


def _is_fragment(text: bytes) -> bool:
    """Whether a line that is not JSON could be a part of one that was, or such a part with the next line joined on."""
    opens, closes = text.startswith(b"{"), text.endswith((b"}\n", b"}\r\n"))
    if b"}\r{" in text:  # these are whole lines, which end in a way that no program writes
        return False
    return opens != closes or b"\0" in text or (opens and text.find(b'{"', 1) > 0)


@lru_cache(maxsize=64)
def _form(present: tuple[str, ...]) -> tuple[str, list[str]]:
    """Give the framework whose keys a line has, and the names of its masks."""
    framework = next((name for name, keys in _FORMS.items() if keys.engine in present), "")
    return framework, [name for name in _MASKS if name in present]


def _line(number: int, fields: Fields) -> Line:
    """Give the sample in a line's fields, without its ids."""
    framework, mask_names = _form(fields.names())
    keys = _FORMS[framework]
    engine, trainer = fields.numbers(keys.engine), fields.numbers(keys.trainer)
    if engine is None or trainer is None:
        raise NotASample(NEEDS)
    width, masks = len(engine), {name: fields.numbers(name) for name in mask_names}
    for key, values in ((keys.trainer, trainer), (keys.mask, masks.get(keys.mask))):
        if values is not None and len(values) != width:
            raise NotASample(f"{key} has {len(values)} values, but {keys.engine} has {width}")
    mask = _joined([each for each in masks.values() if each is not None], width)
    if keys.sample_mask and fields.number(keys.sample_mask) == 0:
        mask = np.zeros(width, bool)
    if mask is None and keys.length and (length := fields.number(keys.length)) is not None:
        engine, trainer = engine[: int(length)], trainer[: int(length)]
    return Line(number, engine, trainer, mask, framework, width, needs_mask=keys.with_prompt and mask is None)


def _joined(masks: list[Floats], length: int) -> Mask | None:
    """Give the tokens that every mask keeps. A longer mask also covers the prompt, so its end counts."""
    joined = None
    for mask in masks:
        if len(mask) >= length:
            kept = mask[len(mask) - length :] != 0
            joined = kept if joined is None else joined & kept
    return joined
