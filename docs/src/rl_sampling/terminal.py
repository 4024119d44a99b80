"""Write to a terminal or a pipe. A user's text stays text."""

import json
import math
import os
import sys
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from rl_sampling.errors import Unreadable

WIDTH = 80


def printable(text: str) -> str:
    """Keep control characters in a user's text from acting on the terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def wrap(text: str, first: str) -> list[str]:
    """Lines that start with `first`, and are indented as far after it."""
    indent = " " * len(first)
    options: dict[str, Any] = {"break_on_hyphens": False, "break_long_words": False}
    return textwrap.wrap(printable(text), WIDTH, initial_indent=first, subsequent_indent=indent, **options)


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Pad the cells of each row so that the columns line up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield printable("  ".join(map(str.ljust, row, widths)).rstrip())


def takes_colour() -> bool:
    return bool(sys.stdout and sys.stdout.isatty()) and not os.environ.get("NO_COLOR")


def as_json(value: Any) -> str:
    """Strict JSON. What it has no form for, such as NaN or a date, becomes text."""
    return json.dumps(_plain(value), indent=2)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    has_form = isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value))
    return value if has_form else str(value)


def emit(text: str) -> None:
    """Print the command's output. A reader that has stopped, as `head` does, is no error."""
    if sys.stdout is None:
        raise Unreadable("standard output", "is closed")
    try:
        print(text, flush=True)
    except OSError as error:
        # Python flushes once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise Unreadable("standard output", error.strerror or "cannot be written") from None


def complain(message: str) -> None:
    print(f"rl-sampling: {printable(message)}", file=sys.stderr)
