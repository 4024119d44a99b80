"""Find the lines of a system's own files that a probe executes.

Importing a module proves little, so a ``def`` line counts only if the function is called, and a ``class`` line only
if one of its methods is. A constant or a field counts in a file of which a function was called. A YAML file counts
once it is opened. Comments, docstrings and imports never do.
"""

import ast
import inspect
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Tracer:
    """Watches the files under ``root``, in every thread, inside its ``with`` block."""

    def __init__(self, root: Path) -> None:
        self._own_path = cache(lambda name: _relative(root, name))
        self._root = root
        self._reached: dict[str, set[int]] = defaultdict(set)
        self._called: dict[str, set[int]] = defaultdict(set)
        self._used: set[str] = set()
        self._opened: set[str] = set()
        self._active = False

    def __enter__(self) -> "Tracer":
        self._active = True
        sys.addaudithook(self._on_audit)
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *error: object) -> None:
        self._active = False  # an audit hook cannot be removed
        threading.settrace(None)
        sys.settrace(None)

    def lines(self) -> dict[str, list[int]]:
        """Return the lines that count, by each file's path from the root."""
        found = {}
        for path in sorted(self._used | self._opened):
            text = (self._root / path).read_text(encoding="utf-8")
            code = {number for number, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in ("", "#")}
            if path not in self._opened:
                code &= set(_executed(ast.parse(text), self._reached[path], self._called[path]))
            if code:
                found[path] = sorted(code)
        return found

    def _on_call(self, frame: Any, event: str, argument: object) -> Callable | None:
        code = frame.f_code
        if (path := self._own_path(code.co_filename)) is None:
            return None
        # The body of a module, a class or a comprehension is "called" too.
        if code.co_flags & inspect.CO_OPTIMIZED and code.co_name.isidentifier():
            self._called[path].add(code.co_firstlineno)
            self._used.add(path)
        elif code.co_filename == path:  # lifted, so run on purpose and not by an import
            self._used.add(path)
        reached = self._reached[path]

        def on_line(frame: Any, event: str, argument: object) -> Callable:
            if event == "line":
                reached.add(frame.f_lineno)
            return on_line

        return on_line

    def _on_audit(self, event: str, arguments: tuple) -> None:
        is_yaml = self._active and event == "open" and str(arguments[0]).endswith(".yaml")
        if is_yaml and (path := self._own_path(str(arguments[0]))):
            self._opened.add(path)


def _relative(root: Path, name: str) -> str | None:
    """Code that is lifted from a checkout is compiled with its path from the root, and imported code with all of it."""
    file = (root / name).resolve()
    return file.relative_to(root).as_posix() if file.is_relative_to(root) and file.is_file() else None


def _executed(tree: ast.Module, reached: set[int], called: set[int]) -> Iterator[int]:
    def was_called(node: ast.AST) -> bool:
        return isinstance(node, FUNCTIONS) and _own_lines(node).start in called

    for node in ast.walk(tree):
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                ran = False
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                ran = was_called(node)
            case ast.ClassDef():
                ran = any(map(was_called, node.body))
            case _:
                ran = isinstance(node, ast.stmt | ast.ExceptHandler) and not reached.isdisjoint(_own_lines(node))
        if ran:
            yield from _own_lines(node)


def _own_lines(node: Any) -> range:
    """The lines of a statement, with its decorators and without the block that it opens."""
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    if isinstance(node, ast.Match):
        return range(first, node.subject.end_lineno + 1)
    if not hasattr(node, "body"):
        return range(first, node.end_lineno + 1)
    return range(first, max(_own_lines(node.body[0]).start, node.lineno + 1))
