"""What a function can get hold of. One that can reach nothing of interest need not be followed."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rl_sampling.read.python.values import Function, Known, OwnClass, Scope, Thing, Value, parts


class Mentions(NamedTuple):
    names: frozenset[str]
    attributes: frozenset[str]
    #: The names outside itself that it can bind.
    declared: frozenset[str]

    @property
    def goes_outside(self) -> bool:
        return bool(self.declared) or "globals" in self.names


@lru_cache(maxsize=4096)
def mentions(function: ast.AST) -> Mentions:
    nodes = list(ast.walk(function))
    names = frozenset(node.id for node in nodes if isinstance(node, ast.Name))
    imported = frozenset(node.name for node in nodes if isinstance(node, ast.alias))
    attributes = frozenset(node.attr for node in nodes if isinstance(node, ast.Attribute))
    declared = frozenset(name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names)
    return Mentions(names, attributes | imported, declared)


def within_reach(start: Value) -> Iterator[Value]:
    """List all that calling a value could touch, apart from its arguments."""
    found, seen = [start], {start}
    for value in found:
        yield value
        fresh = [each for each in dict.fromkeys(_next(value)) if not isinstance(each, Known) and each not in seen]
        seen.update(fresh)
        found += fresh


def _next(value: Value) -> Iterator[Value]:
    yield from parts(value)
    if isinstance(value, Thing):
        yield from value.lineage
    if isinstance(value, OwnClass):
        yield from value.slots.values()
    if isinstance(value, Function):
        yield from value.defaults.values()
        said = mentions(value.node)
        for scope in value.scope.chain():
            names = scope.slots.keys() & said.names if "globals" not in said.names else scope.slots.keys()
            yield from (inner for name in sorted(names, key=str) for inner in _through_modules(scope.slots[name], said))


def _through_modules(value: Value, said: Mentions, depth: int = 3) -> Iterator[Value]:
    yield value
    if isinstance(value, Scope) and value.kind == "scope" and depth:
        for name in sorted(value.slots.keys() & said.attributes):
            yield from _through_modules(value.slots[name], said, depth - 1)
