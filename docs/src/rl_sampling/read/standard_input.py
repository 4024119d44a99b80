"""Let standard input stand for a file, which may be read more than once."""

import io
import sys
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

#: What `-` on the command line becomes. It lies in the working directory, from where the files that it names are found.
PATH = Path("standard input")
#: More than any reader takes.
_MAX_BYTES = 2 << 20


def opened(path: Path) -> BinaryIO:
    if path != PATH:
        return path.open("rb")
    return io.BytesIO(_read(sys.stdin.buffer) if sys.stdin else b"")


@lru_cache(maxsize=1)
def _read(stream: BinaryIO) -> bytes:
    return stream.read(_MAX_BYTES)
