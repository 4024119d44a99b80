"""The lines of a dump, in NeMo-RL's form or the plain one. No text in them is kept, so none can be printed."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import simdjson

from rl_sampling.diagnose.tokens import Floats
from rl_sampling.errors import Unreadable
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.logs import DumpKeys
from rl_sampling.frameworks.registry import FRAMEWORKS

#: In bytes. NeMo-RL writes about 80 bytes a token, so this holds a sample of 400,000 tokens.
LINE_LIMIT = 32 * 2**20
#: Stands for `NaN` and `Infinity` until the numbers are in an array.
HUGE = 1e308
#: What Python's json writes and a strict parser refuses: two numbers, and half a surrogate pair. Changing these
#: inside a text does no harm, since no text is read.
_LOOSE = {b"NaN": b"%g" % HUGE, b"Infinity": b"%g" % HUGE, rb"\ud": rb"\u0"}
#: The keys of each framework's own dump, after those of the plain form.
_FORMS = {"": DumpKeys("engine_logprobs", "trainer_logprobs", "mask", "tokens")}
_FORMS |= {name: framework.logs.dump for name, framework in FRAMEWORKS.items() if framework.logs.dump}
_NEEDS = "a line needs the lists " + ", or ".join(
    (f"{SYSTEMS[name].name}'s " if name else "") + f"{keys.engine} and {keys.trainer}" for name, keys in _FORMS.items()
)


class Line(NamedTuple):
    """One sample."""

    number: int
    engine: Floats
    trainer: Floats
    mask: Floats | None
    ids: Floats | None
    #: The framework whose keys it has, if any. It then holds the prompt too.
    framework: str


class _NotJson(Exception):
    pass


class _NotASample(Exception):
    """Its message says why, in none of the line's own words."""


class Lines:
    """Iterate over a file's samples, once. `advance` is told of the bytes as they are read."""

    def __init__(self, file: Path, advance: Callable[[int], object]) -> None:
        self.file = file
        self.advance = advance
        #: The number of the last line, if a crash cut it short.
        self.cut_short: int | None = None
        # It copies a list of numbers straight into an array. Other parsers spend most of their time making objects.
        self._parser = simdjson.Parser()

    def __iter__(self) -> Iterator[Line]:
        for number, text in self._texts():
            if self.cut_short:
                raise Unreadable(self.file, "the line is not a whole JSON object; write one a line", self.cut_short)
            try:
                yield _line(number, self._parsed(text))
            except _NotASample as error:
                raise Unreadable(self.file, str(error), number) from None
            except _NotJson:
                finished = text.endswith(b"}\n") or b"}\r" in text
                if finished or not text.startswith(b"{"):
                    raise Unreadable(self.file, "the line is not one JSON object in UTF-8", number) from None
                self.cut_short = number

    def _texts(self) -> Iterator[tuple[int, bytes]]:
        try:
            with self.file.open("rb", buffering=2**20) as stream:
                for number, text in enumerate(iter(lambda: stream.readline(LINE_LIMIT + 1), b""), 1):
                    if len(text) > LINE_LIMIT:
                        cause = f"the line is longer than the limit of {LINE_LIMIT >> 20} MiB"
                        raise Unreadable(self.file, cause, number)
                    self.advance(len(text))
                    if (text := text.removeprefix(codecs.BOM_UTF8)) and not text.isspace():
                        yield number, text
        except OSError as error:
            raise Unreadable(self.file, error.strerror or "cannot be read") from None

    def _parsed(self, text: bytes) -> Any:
        with suppress(ValueError, RuntimeError):
            return self._parser.parse(text)
        for loose, strict in _LOOSE.items():
            text = text.replace(loose, strict)
        with suppress(ValueError, RuntimeError):
            return self._parser.parse(text)
        raise _NotJson


def _line(number: int, fields: Any) -> Line:
    if not isinstance(fields, simdjson.Object):
        raise _NotASample(f"{_NEEDS}, in a JSON object")
    framework = next((name for name, keys in _FORMS.items() if keys.engine in fields), "")
    keys = _FORMS[framework]
    engine, trainer, mask, ids = arrays = [_numbers(fields, key) for key in keys]
    if engine is None or trainer is None:
        raise _NotASample(_NEEDS)
    for key, values in zip(keys, arrays, strict=True):
        if values is not None and len(values) != len(engine):
            raise _NotASample(f"{key} has {len(values)} values, but {keys[0]} has {len(engine)}")
    if _number(fields, "sample_loss_mask") == 0:
        mask = np.zeros(len(engine))
    if mask is None and (length := _number(fields, "input_lengths")) is not None:  # the padding starts there
        engine, trainer = engine[: int(length)], trainer[: int(length)]
    return Line(number, engine, trainer, mask, ids, framework)


def _number(fields: Any, key: str) -> float | None:
    """NeMo-RL wraps each value in a list of one."""
    value = fields.get(key)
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
