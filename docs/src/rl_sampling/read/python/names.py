"""What the names of a Python file stand for, as far as its text shows."""

import ast
from collections import defaultdict
from collections.abc import Iterator

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_CHANGING = ("update", "pop", "setdefault", "clear")


def last_name(node: ast.AST | None) -> str:
    """`c` for `c` and for `a.b.c`."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


class Names:
    def __init__(self, module: ast.Module) -> None:
        self.nodes = list(ast.walk(module))
        self.parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        #: For each name, the nodes that read it, those that bind it, and those that bind it in each scope.
        self.uses: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self.bindings: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self._scoped: defaultdict[tuple[str, ast.AST], list[ast.AST]] = defaultdict(list)
        #: Names that are declared `global` or `nonlocal` somewhere.
        self._shared: set[str] = set()
        for node in self.nodes:
            match node:
                case ast.Name(id=name, ctx=ast.Load()):
                    self.uses[name].append(node)
                case ast.Global(names=names) | ast.Nonlocal(names=names):
                    self._shared.update(names)
                case ast.alias(name=name, asname=other):
                    self._bind(other or name.partition(".")[0], node)
                case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                    self._bind(name, node)
                case ast.MatchAs(name=str() as name):
                    self._bind(name, node)
        self.calls = sorted((node for node in self.nodes if isinstance(node, ast.Call)), key=lambda call: call.lineno)
        #: The top-level packages that the file imports.
        self.packages = {self.module(node).partition(".")[0] for node in self.nodes if isinstance(node, ast.alias)}

    def _bind(self, name: str, node: ast.AST) -> None:
        self.bindings[name].append(node)
        self._scoped[name, next(self._scopes(node))].append(node)

    def _scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            node = self.parent[node]
            if isinstance(node, _SCOPES):
                yield node

    def module(self, binding: ast.AST | None) -> str:
        """The module that a name is imported from, if it is."""
        if not isinstance(binding, ast.alias):
            return ""
        statement = self.parent[binding]
        if isinstance(statement, ast.ImportFrom):
            return "." * statement.level + (statement.module or "")
        return binding.name

    def last_binding(self, node: ast.expr) -> ast.AST | None:
        """What binds a plain name last, in any scope."""
        bindings = self.bindings[node.id] if isinstance(node, ast.Name) else []
        return bindings[-1] if bindings else None

    def original(self, node: ast.expr) -> str:
        """The last part of a name, before any `import ... as`."""
        binding = self.last_binding(node)
        return binding.name if isinstance(binding, ast.alias) else last_name(node)

    def local_class(self, node: ast.expr) -> ast.ClassDef | None:
        """The class of this file that a name stands for. Among a class's own bases, its name means another."""
        binding = self.last_binding(node)
        return binding if isinstance(binding, ast.ClassDef) and self.parent[node] is not binding else None

    def lineage(self, start: ast.ClassDef) -> list[ast.ClassDef]:
        """A class, then those of this file that it inherits from."""
        found, seen = [start], {start}
        for each in found:
            bases = [base for base in map(self.local_class, each.bases) if base and base not in seen]
            found += bases
            seen.update(bases)
        return found

    def bases_at(self, node: ast.AST) -> list[ast.expr]:
        """The bases of the class in which a node lies."""
        return next((scope.bases for scope in self._scopes(node) if isinstance(scope, ast.ClassDef)), [])

    def visible(self, name: ast.Name) -> list[ast.AST]:
        """The bindings that a use can see: those of the nearest scope that has any."""
        if name.id in self._shared:
            return self.bindings[name.id]
        own, *outer = self._scopes(name)
        scopes = [own, *(scope for scope in outer if not isinstance(scope, ast.ClassDef))]
        return next((self._scoped[name.id, scope] for scope in scopes if (name.id, scope) in self._scoped), [])

    def assigned(self, binding: ast.AST) -> ast.expr | None:
        """The value of a plain `name = value`."""
        statement = self.parent[binding]
        return statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None

    def bound_once(self, name: ast.Name) -> ast.expr | None:
        bindings = self.visible(name)
        if len(bindings) != 1 or not (value := self.assigned(bindings[0])):
            return None
        replaced = any(isinstance(star, ast.alias) and star.lineno > value.lineno for star in self.bindings["*"])
        return None if replaced else value

    def is_changed(self, node: ast.expr) -> bool:
        """Whether this is stored to, or is a mapping that is changed in place."""
        outer = self.parent[node]
        if isinstance(outer, ast.Subscript) and outer.value is node:
            return self.is_changed(outer)
        is_stored = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        return is_stored or last_name(outer) in _CHANGING
