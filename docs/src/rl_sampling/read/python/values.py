"""The values that a Python file's text gives: literals, dicts, and names that are bound once to one."""

import ast
from collections.abc import Callable, Iterable
from contextlib import suppress

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import MAX_NODES, Leaf, Tree, Unknown
from rl_sampling.read.python.names import Names, last_name
from rl_sampling.read.shell.words import excerpt

#: The key, in a mapping that was read, of a part whose own keys are not known.
ANY = "**"
#: Methods and functions that leave a mapping as it is.
_READING = ("get", "items", "keys", "values", "copy", "print", "dict", "len", "dumps", "info")


def key_of(node: ast.expr) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ANY


class Values:
    def __init__(self, file: str, names: Names, is_config: Callable[[ast.expr], object]) -> None:
        self._file, self._names, self._is_config, self._steps = file, names, is_config, 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_NODES:
            raise Unreadable(self._file, f"more than the limit of {MAX_NODES:,} values, with names expanded")

    def members(self, own: ast.ClassDef) -> list[ast.stmt]:
        """The statements of a class, after those of the classes in this file that it inherits from."""
        found = [node for each in reversed(self._names.lineage(own)) for node in each.body]
        self.spend(len(found))
        return found

    def unknown(self, node: ast.expr | ast.stmt, reason: str) -> Leaf:
        return Leaf(Unknown(reason.format(excerpt(ast.unparse(node)))), self._file, node.lineno)

    def keywords(self, call: ast.Call) -> Tree:
        return self._mapping((keyword.arg, keyword.value, keyword.lineno) for keyword in call.keywords)

    def _mapping(self, entries: Iterable[tuple[str | None, ast.expr, int]]) -> Tree:
        """An entry with no key is unpacked. An inner mapping with unknown keys is unknown as a whole."""
        tree: Tree = {}
        for key, node, line in entries:
            value = self.value(node, line)
            if key:
                tree[key] = value.get(ANY, value) if isinstance(value, dict) else value
            else:
                tree |= value if isinstance(value, dict) else {ANY: value}
        return tree

    def value(self, node: ast.expr, line: int) -> Tree | Leaf:
        """The value, as written on `line`."""
        self.spend(1)
        match node:
            case ast.Name() if bound := self._names.bound_once(node):
                value = self.value(bound, line)
                is_mutable = isinstance(value, dict) or isinstance(value.value, list)
                return self._after_changes(node, value) if is_mutable else value
            case ast.Call(func=ast.Name(id="dict"), args=[]):
                return self.keywords(node)
            case ast.Dict(keys=keys, values=items):
                pairs = zip(keys, items, strict=True)
                return self._mapping((key_of(key) if key else None, item, item.lineno) for key, item in pairs)
        with suppress(ValueError, TypeError):
            return Leaf(ast.literal_eval(node), self._file, line)
        return self.unknown(node, "`{}`, which only running can give")._replace(line=line)

    def _after_changes(self, name: ast.Name, value: Tree | Leaf) -> Tree | Leaf:
        """A dict or a list, given all else that the file does with its name."""
        uses = self._names.uses[name.id]
        self.spend(len(uses))
        for use in uses:
            if use is name or self._names.visible(use) is not self._names.visible(name) or self._only_reads(use):
                continue
            outer = self._names.parent[use]
            leaf = self.unknown(outer if isinstance(outer, ast.expr | ast.stmt) else use, "open to change by `{}`")
            key = key_of(outer.slice) if isinstance(outer, ast.Subscript) else ANY
            value = value | {key: leaf} if isinstance(value, dict) else leaf
        return value

    def _only_reads(self, use: ast.Name) -> bool:
        match outer := self._names.parent[use]:
            case ast.Subscript():
                return not self._names.is_changed(outer)
            case ast.keyword(arg=str()):
                call = self._names.parent[outer]
                return isinstance(call, ast.Call) and bool(self._is_config(call.func))
            case ast.Dict(keys=keys, values=items):
                return keys[items.index(use)] is None if use in items else True
            case ast.Call(func=reader) | (ast.Attribute() as reader):
                return last_name(reader) in _READING
        return isinstance(outer, ast.keyword | ast.FormattedValue | ast.Compare | ast.If)
