"""Turn a Python file into its syntax tree."""

import ast
import re
import sys
import warnings
from pathlib import Path

from rl_sampling.errors import Unreadable

TOO_DEEP = "nested too deeply"


def parse(data: bytes | str, path: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(data)
    except (SyntaxError, ValueError) as error:
        if isinstance(data, bytes) and b"\0" in data:
            raise Unreadable(path, "not UTF-8 text") from None
        raise Unreadable(path, _cause(error), getattr(error, "lineno", None)) from None
    except (RecursionError, MemoryError):  # the parser raises the second when its stack is full
        raise Unreadable(path, TOO_DEEP) from None


def _cause(error: SyntaxError | ValueError) -> str:
    """Give Python's own complaint, and the cure if the line has syntax that a later Python brought."""
    cause = f"cannot be read as Python: {getattr(error, 'msg', error)}"
    line = getattr(error, "text", None) or ""
    newer = r"""\bf["']|^\s*(type \w+(\[.*\])? *=|(async )?(def|class) \w+\[|except [\w.]+,)|\bt["']"""
    if "f-string" in cause or re.search(newer, line):
        running = f"{sys.version_info.major}.{sys.version_info.minor}"
        return f"{cause}; if this is syntax of a Python newer than {running}, run rl-sampling on that Python"
    return cause
