"""An input as bytes that are read once: a file or a pipe, packed with gzip or not."""

import codecs
import gzip
import io
import os
import select
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from rl_sampling.errors import Unreadable

STANDARD_INPUT = Path("-")
#: In bytes. A dump takes about 80 bytes a token, so this holds a sample of 400,000 tokens.
LINE_LIMIT = 32 * 2**20
#: Lines are found several times faster in a buffer that holds many of them.
BUFFER = 4 * 2**20
#: How many lines tell what kind of file this is. A crash may have spoilt the first.
OPENING = 3
#: In seconds: how long a named pipe may take to get a writer.
PATIENCE = 5

Advance = Callable[[int], object]


class Opened:
    """An open input. Its `head` and its `opening` can be looked at before it is read."""

    def __init__(self, file: Path, raw: Any) -> None:
        self.file = file
        # Once glibc has freed a larger block, it takes the buffer from the heap. In a mapping of its own the buffer
        # starts just past a page's start, and some of AMD's processors fill that four times more slowly.
        bytes(2 * BUFFER)
        self.stream = io.BufferedReader(raw, BUFFER)
        self._unpacked = _Unpacked(self.stream) if self.stream.peek().startswith(b"\x1f\x8b") else None
        if self._unpacked:
            self.stream = io.BufferedReader(self._unpacked, BUFFER)
        self.head = self.stream.peek()[:256]
        self._taken: list[bytes] = []

    @property
    def is_plain_file(self) -> bool:
        """Whether a second process could read it too, and at little cost."""
        return self.file != STANDARD_INPUT and not self._unpacked and os.path.isfile(self.file)

    def opening(self) -> list[bytes]:
        """Give the first lines that are not blank."""
        filled = [text for text in map(_trimmed, self._taken) if text]
        size = sum(map(len, self._taken))
        while len(filled) < OPENING and size <= LINE_LIMIT and (text := self._line()):
            self._taken.append(text)
            size += len(text)
            filled += filter(None, [_trimmed(text)])
        return filled

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield each line that is not blank, with its number."""
        for number, text in enumerate(chain(self._taken, iter(self._line, b"")), 1):
            if len(text) > LINE_LIMIT:
                raise Unreadable(self.file, f"the line is longer than the limit of {LINE_LIMIT >> 20} MiB", number)
            if not text.isspace():
                yield number, text.removeprefix(codecs.BOM_UTF8)

    def chunks(self) -> Iterator[bytes]:
        """Yield the whole input in parts that end where a line does."""
        yield b"".join(self._taken).removeprefix(codecs.BOM_UTF8)
        while chunk := self.stream.read(BUFFER // 4):
            yield chunk + self._line()

    @property
    def notes(self) -> list[str]:
        cut = self._unpacked and self._unpacked.cut_short
        return ["The gzip file is cut short, and was read as far as it goes."] if cut else []

    def _line(self) -> bytes:
        return self.stream.readline(LINE_LIMIT + 1)


@contextmanager
def opened(file: Path, advance: Advance = lambda size: None) -> Iterator[Opened]:
    """Open a file, or standard input for `-`. `advance` is told of the bytes as they are read."""
    try:
        with _Counted(_descriptor(file), advance) as raw:
            yield Opened(file, raw)
    except (gzip.BadGzipFile, zlib.error):
        raise Unreadable(file, "the gzip file is damaged") from None
    except OSError as error:
        raise Unreadable(file, error.strerror or "cannot be read") from None


def _descriptor(file: Path) -> int:
    if file == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise Unreadable(file, "nothing is piped to standard input")
        return os.dup(sys.stdin.fileno())
    if not file.is_fifo():
        return os.open(file, os.O_RDONLY)
    # A plain open would wait for a writer for ever. This way, a pipe that has none by then reads as empty.
    descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    select.select([descriptor], [], [], PATIENCE)
    os.set_blocking(descriptor, True)
    return descriptor


def _trimmed(text: bytes) -> bytes:
    return text.removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r\n")


class _Counted(io.FileIO):
    def __init__(self, descriptor: int, advance: Advance) -> None:
        super().__init__(descriptor)
        self._advance = advance

    def readinto(self, buffer: Any) -> int:
        size = super().readinto(buffer) or 0
        self._advance(size)
        return size


class _Unpacked(io.RawIOBase):
    """The contents of a gzip file. Where a crash has cut it short, they end there."""

    def __init__(self, packed: io.BufferedReader) -> None:
        self._gzip = gzip.GzipFile(fileobj=packed)
        self.cut_short = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._gzip.readinto1(buffer)
        except EOFError:
            self.cut_short = True
            return 0
