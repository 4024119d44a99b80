"""The lines of a dump, in NeMo-RL's form or the plain one. No text in them is decoded, so none can be printed."""

import codecs
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from rl_sampling.errors import Unreadable

#: In bytes. NeMo-RL writes about 80 bytes a token, so this holds a sample of 400,000 tokens.
LINE_LIMIT = 32 * 2**20
#: What stands for `Infinity` until the numbers are in an array.
HUGE = 1e308


class Line(NamedTuple):
    """One sample. Its lists have one length."""

    number: int
    engine: list[float | None]
    trainer: list[float | None]
    mask: list[float] | None
    ids: list[int] | None
    #: Whether it has NeMo-RL's keys, and so holds the prompt too.
    nemo_rl: bool


_Logprobs = list[float | list[float | None] | None]
_Mask = list[int | float | bool | list[int | float | bool]]


class _Fields(msgspec.Struct):
    """The keys that are read; any other is skipped. NeMo-RL wraps each value in a list of one."""

    engine_logprobs: _Logprobs | None = None
    trainer_logprobs: _Logprobs | None = None
    mask: _Mask | None = None
    tokens: list[int | list[int]] | None = None
    generation_logprobs: _Logprobs | None = None
    prev_logprobs: _Logprobs | None = None
    token_loss_mask: _Mask | None = None
    token_ids: list[int | list[int]] | None = None
    sample_loss_mask: float | bool | list[float | bool] = 1
    input_lengths: int | list[int] | None = None


_DECODER = msgspec.json.Decoder(_Fields)
#: What Python's json writes and a strict parser refuses: two numbers, and half a surrogate pair. Changing these
#: inside a text does no harm, since no text is read.
_LOOSE = {b"NaN": b"null", b"Infinity": b"%g" % HUGE, rb"\ud": rb"\u0"}
_PLAIN = ("engine_logprobs", "trainer_logprobs", "mask", "tokens")
_NEMO_RL = ("generation_logprobs", "prev_logprobs", "token_loss_mask", "token_ids")


class Lines:
    """Iterate over a file's samples, once. `advance` is told of the bytes as they are read."""

    def __init__(self, file: Path, advance: Callable[[int], object]) -> None:
        self.file = file
        self.advance = advance
        #: The number of the last line, if a crash cut it short.
        self.cut_short: int | None = None

    def __iter__(self) -> Iterator[Line]:
        for number, text in self._texts():
            if self.cut_short:
                raise Unreadable(
                    self.file, "the line ends before its JSON does; write one sample a line", self.cut_short
                )
            try:
                yield _line(number, _decoded(text))
            except msgspec.ValidationError as error:
                raise Unreadable(self.file, str(error).replace("`", "").replace("- at $.", "in "), number) from None
            except (msgspec.DecodeError, RecursionError) as error:
                unfinished = not text.endswith(b"\n") or "truncated" in str(error)
                if not (unfinished and text.startswith(b"{")):
                    raise Unreadable(self.file, f"not a JSON object in UTF-8 ({error})", number) from None
                self.cut_short = number

    def _texts(self) -> Iterator[tuple[int, bytes]]:
        try:
            with self.file.open("rb", buffering=2**20) as stream:
                for number, text in enumerate(iter(lambda: stream.readline(LINE_LIMIT + 1), b""), 1):
                    if len(text) > LINE_LIMIT:
                        raise Unreadable(
                            self.file, f"the line is longer than the limit of {LINE_LIMIT >> 20} MiB", number
                        )
                    self.advance(len(text))
                    if (text := text.removeprefix(codecs.BOM_UTF8)).strip():
                        yield number, text
        except OSError as error:
            raise Unreadable(self.file, error.strerror or "cannot be read") from None


def _decoded(text: bytes) -> _Fields:
    try:
        return _DECODER.decode(text)
    except msgspec.DecodeError:
        for loose, strict in _LOOSE.items():
            text = text.replace(loose, strict)
        return _DECODER.decode(text)


def _line(number: int, fields: _Fields) -> Line:
    nemo_rl = fields.engine_logprobs is None
    keys = _NEMO_RL if nemo_rl else _PLAIN
    lists = [_unwrapped(fields, key) for key in keys]
    engine, trainer = lists[:2]
    if engine is None or trainer is None:
        raise msgspec.ValidationError(
            f"a line needs the lists {' and '.join(_PLAIN[:2])}, or NeMo-RL's {' and '.join(_NEMO_RL[:2])}"
        )
    for key, values in zip(keys, lists, strict=True):
        if values is not None and len(values) != len(engine):
            raise msgspec.ValidationError(f"{key} has {len(values)} values, but {keys[0]} has {len(engine)}")
    length = _length(fields, masked=lists[2] is not None)
    if length is not None:
        lists = [values and values[:length] for values in lists]
    return Line(number, lists[0], lists[1], lists[2], lists[3], nemo_rl)


def _length(fields: _Fields, masked: bool) -> int | None:
    """Where NeMo-RL's sample ends, if its token mask does not say so. A sample that the loss leaves out is empty."""
    if not _single(fields.sample_loss_mask):
        return 0
    return None if masked else _single(fields.input_lengths)


def _single(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


def _unwrapped(fields: _Fields, key: str) -> Any:
    values = getattr(fields, key)
    if not values or not isinstance(values[0], list):
        return values
    if len(values) > 1:
        raise msgspec.ValidationError(f"{key} holds {len(values)} lists; write one sample a line")
    return values[0]
