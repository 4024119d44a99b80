"""Turn a Python file into its syntax tree."""

import ast
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read.shell.words import Place

TOO_DEEP = "nested too deeply"
_FIELD = r"\{[^{}\n]{1,200}\}"
_F_STRING = re.compile(rf"""\bf(["'])(?:(?!\1)[^{{}}\\\n]|\\.|\{{\{{|\}}\}}|{_FIELD}){{1,1000}}+\1""")


class NotPython(Unreadable):
    def __init__(self, path: Path, cause: str, line: int | None) -> None:
        super().__init__(path, cause, line)
        self.cause, self.line = cause, line


class Code(NamedTuple):
    path: Path
    module: ast.Module
    #: For code that was taken out of a larger file: the line there of each of its own.
    lines: Sequence[int] = ()

    def place(self, line: int) -> Place:
        return Place(str(self.path), self.lines[line - 1] if self.lines else line)


def parse(data: bytes | str, path: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parse(data)
    except (SyntaxError, ValueError) as error:
        if isinstance(data, bytes) and b"\0" in data:
            raise Unreadable(path, "not UTF-8 text") from None
        raise NotPython(path, _cause(error), getattr(error, "lineno", None)) from None
    except (RecursionError, MemoryError):  # the parser raises the second when its stack is full
        raise Unreadable(path, TOO_DEEP) from None


def _parse(data: bytes | str) -> ast.Module:
    """Parse code. An f-string that only Python 3.12 takes, as with its own quotes inside, is read as unknown text."""
    try:
        return ast.parse(data)
    except SyntaxError as error:
        if "f-string" not in error.msg:
            raise
    text = data if isinstance(data, str) else decode_source(data)
    return ast.parse(_F_STRING.sub(lambda found: _plain(found[0], found[1]), text))


def _plain(f_string: str, quote: str) -> str:
    is_newer = any(quote in field or "\\" in field for field in re.findall(_FIELD, f_string))
    return f"f{quote}{{_not_read}}{quote}" if is_newer else f_string


def _cause(error: SyntaxError | ValueError) -> str:
    """Give Python's own complaint, and the cure if the line has syntax that a later Python brought."""
    cause = f"cannot be read as Python: {getattr(error, 'msg', error)}"
    line = getattr(error, "text", None) or ""
    newer = r"""\bf["']|^\s*(type \w+(\[.*\])? *=|(async )?(def|class) \w+\[|except [\w.]+,)|\bt["']"""
    if "f-string" in cause or re.search(newer, line):
        running = f"{sys.version_info.major}.{sys.version_info.minor}"
        return f"{cause}; if this is syntax of a Python newer than {running}, run rl-sampling on that Python"
    return cause
