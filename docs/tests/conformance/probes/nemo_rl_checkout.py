"""Run single definitions and statements of the NeMo-RL checkout in NEMO_RL_SRC, without importing their modules.

The modules import Ray, the engines and CUDA libraries. Here a top-level name is defined only when the running code
asks for it, by the checkout's own statement. Everything is found by name, so that one probe serves every release.
"""

import __future__

import ast
import builtins
import inspect
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

ROOT = Path(os.environ["NEMO_RL_SRC"])
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Every other package is a mock, so lifted code cannot reach the network or start a process through an import.
REAL_PACKAGES = {"torch", "typing_extensions", *sys.stdlib_module_names} - {"socket", "subprocess"}


@cache
def holding(symbol: str, *paths: str) -> str | None:
    """The first of `paths` that defines `symbol`. Files move between releases, and some releases have none."""
    for path in paths:
        with suppress(LookupError):
            _find(path, symbol)
            return path
    return None


def lift(path: str, symbol: str, /, **stand_ins: Any) -> Any:
    """The function or class `symbol`. Each of `stand_ins` replaces a global or imported name, in any module."""
    node = _find(path, symbol)
    return _execute([node], _Names(path, stand_ins))[node.name]


def run_statements(path: str, symbol: str, pattern: str, /, **variables: Any) -> dict[str, Any]:
    """Run the outermost statements of a function whose text matches `pattern`, and return what they assign.

    In a release that has no such statement, nothing runs.
    """
    return _execute(_matching(_find(path, symbol), pattern), _Names(path, variables))


def call(function: Callable, **offered: Any) -> Any:
    """Call a function with those arguments that it takes, and None for any other that it requires."""
    parameters = inspect.signature(function).parameters
    required = {name: None for name, parameter in parameters.items() if parameter.default is parameter.empty}
    return function(**required | {name: value for name, value in offered.items() if name in parameters})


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


@cache
def _matching(node: ast.AST, pattern: str) -> list[ast.stmt]:
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            found += [child] if re.search(pattern, ast.unparse(child)) else _matching(child, pattern)
    return found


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

    def __init__(self, path: str, stand_ins: dict[str, Any], modules: dict[str, "_Names"] | None = None) -> None:
        super().__init__(vars(builtins), __import__=self._import, **stand_ins)
        self.path = path
        self.stand_ins = stand_ins
        # Shared, so that two modules that import one class get the same class.
        self.modules = {} if modules is None else modules
        self.modules[path] = self

    def __missing__(self, name: str) -> Any:
        statement = next((each for each in _parse(self.path).body if _binds(each, name)), None)
        if statement is None:
            raise LookupError(f"{self.path} has no {name}")
        if isinstance(statement, ast.ImportFrom):
            alias = next(each for each in statement.names if (each.asname or each.name) == name)
            imported = self._import(statement.module, fromlist=[alias.name], level=statement.level)
            self[name] = getattr(imported, alias.name)
        else:
            self[name] = _execute([statement], self)[name]
        return self[name]

    def _import(self, module: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level:
            module = ".".join([*Path(self.path).parts[:-level], module])
        package = module.partition(".")[0]
        if package in REAL_PACKAGES:
            return __import__(module, fromlist=fromlist)
        names = self.stand_ins
        if package == "nemo_rl":
            stem = module.replace(".", "/")
            path = f"{stem}/__init__.py" if (ROOT / stem).is_dir() else f"{stem}.py"
            other = self.modules.get(path) or _Names(path, self.stand_ins, self.modules)
            names = {name: other[name] for name in fromlist or ()}
        return MagicMock(**{name: names[name] for name in fromlist or () if name in names})
