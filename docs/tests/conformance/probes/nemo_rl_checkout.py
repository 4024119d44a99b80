"""Run single definitions and statements of the NeMo-RL checkout in NEMO_RL_SRC, without importing their modules.

The modules import Ray, the engines and CUDA libraries. Here a top-level name is defined only when the running code
asks for it, by the checkout's own statement. Everything is found by name, so that other commits work too.
"""

import __future__

import ast
import builtins
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

ROOT = Path(os.environ["NEMO_RL_SRC"])
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Every other package is a mock, so lifted code cannot reach the network or start a process through an import.
REAL_PACKAGES = {"torch", *sys.stdlib_module_names} - {"socket", "subprocess"}


def lift(path: str, symbol: str, /, **stand_ins: Any) -> Any:
    """The function or class `symbol`. Each of `stand_ins` replaces a global or imported name, in any module."""
    node = _find(path, symbol)
    return _execute([node], _Names(path, stand_ins))[node.name]


def run_statements(path: str, symbol: str, pattern: str, /, **variables: Any) -> dict[str, Any]:
    """Run the outermost statements of a function whose text matches `pattern`, and return what they assign."""
    statements = list(_matching(_find(path, symbol), pattern))
    if not statements:
        raise LookupError(f"{symbol} in {path} has no statement that matches {pattern}")
    return _execute(statements, _Names(path, variables))


def fingerprint(path: str, symbol: str) -> str | None:
    """A hash of a definition that ignores layout, comments and docstrings; None if the definition is gone."""
    try:
        return hashlib.sha256(repr(_dump(_find(path, symbol))).encode()).hexdigest()[:12]
    except LookupError:
        return None


def _dump(node: Any) -> Any:
    """Like ast.dump, but without the empty fields that differ between Python versions."""
    if isinstance(node, list):
        return [_dump(item) for item in node]
    if not isinstance(node, ast.AST):
        return node
    fields = [(name, _dump(value)) for name, value in ast.iter_fields(node) if value not in (None, [])]
    return type(node).__name__, fields


@cache
def _parse(path: str) -> ast.Module:
    if not (ROOT / path).is_file():
        raise LookupError(f"The checkout has no {path}")
    tree = ast.parse((ROOT / path).read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, DEFINITIONS) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.copy_location(ast.Pass(), node)]
    return tree


@cache
def _find(path: str, symbol: str) -> Any:
    node = _parse(path)
    for name in symbol.split("."):
        inner = (each for each in ast.walk(node) if each is not node and isinstance(each, DEFINITIONS))
        node = next((each for each in inner if each.name == name), None)
        if node is None:
            raise LookupError(f"{path} has no {symbol}")
    return node


def _matching(node: ast.AST, pattern: str) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield from [child] if re.search(pattern, ast.unparse(child)) else _matching(child, pattern)


def _execute(statements: list[ast.stmt], names: "_Names") -> dict[str, Any]:
    flags = __future__.annotations.compiler_flag
    scope = {"__name__": __name__, "__builtins__": names}
    exec(compile(ast.Module(statements, []), names.path, "exec", flags), scope)
    return scope


def _binds(statement: ast.stmt, name: str) -> bool:
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return any((alias.asname or alias.name.partition(".")[0]) == name for alias in aliases)
        case ast.Assign(targets=[ast.Name(id=target)]) | ast.AnnAssign(target=ast.Name(id=target)):
            return target == name
    return isinstance(statement, DEFINITIONS) and statement.name == name


class _Names(dict):
    """One module's top-level names. It serves as the built-ins, where Python looks last, even in a class body."""

    def __init__(self, path: str, stand_ins: dict[str, Any]) -> None:
        super().__init__(vars(builtins), __import__=self._import, **stand_ins)
        self.path = path
        self.stand_ins = stand_ins

    def __missing__(self, name: str) -> Any:
        statement = next((each for each in _parse(self.path).body if _binds(each, name)), None)
        if statement is None:
            raise LookupError(f"{self.path} has no {name}")
        if isinstance(statement, ast.ImportFrom):
            alias = next(each for each in statement.names if (each.asname or each.name) == name)
            self[name] = getattr(self._import(statement.module, fromlist=[alias.name]), alias.name)
        else:
            self[name] = _execute([statement], self)[name]
        return self[name]

    def _import(self, module: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        package = module.partition(".")[0]
        if package in REAL_PACKAGES:
            return __import__(module, fromlist=fromlist)
        names = self.stand_ins
        if package == "nemo_rl":
            stem = module.replace(".", "/")
            other = _Names(f"{stem}/__init__.py" if (ROOT / stem).is_dir() else f"{stem}.py", self.stand_ins)
            names = {name: other[name] for name in fromlist or ()}
        return MagicMock(**{name: names[name] for name in fromlist or () if name in names})
