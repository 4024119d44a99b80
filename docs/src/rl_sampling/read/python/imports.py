"""Run modules, and follow imports into the script's own repository."""

import ast
import builtins
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rl_sampling.read.python import modules
from rl_sampling.read.python.blocks import Blocks, Frame
from rl_sampling.read.python.invocation import Invocation
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.packages import is_trusted
from rl_sampling.read.python.source import Code
from rl_sampling.read.python.values import (
    NONE,
    Known,
    Opaque,
    Scope,
    Thing,
    Value,
    holding,
)
from rl_sampling.read.shell.words import Place

#: A module that is imported through more others counts as code that is not read.
MAX_IMPORT_DEPTH = 12


class Imports(Blocks):
    def __init__(self, script: Code, library: Library, invocation: Invocation) -> None:
        super().__init__(script.path, library, invocation)
        self._modules: dict[Path, Scope] = {}
        #: For each module: the unread modules whose names it imports with `*`.
        self._stars: dict[Scope, str] = {}
        self._importing: list[str] = []

    def run_module(self, source: Code, name: str) -> Scope:
        place = Place(str(source.path), None)
        scope = Scope("scope", place, source=source)
        scope.slots |= {"__name__": Known(name, place), "__file__": Known(os.path.abspath(source.path), place)}
        self._modules[source.path.absolute()] = scope
        region, start = self.region(), len(self.history)
        self.run_body(source.module.body, Frame(self.region(), scope))
        if name != "__main__":  # an import is remembered, so what it defines must outlast the branch that it is in
            self.keep(region, {scope, *self.made_since(start)})
        return scope

    def run_body(self, body: Sequence[ast.stmt], frame: Frame) -> None:
        outer, self.frame = getattr(self, "frame", frame), frame
        if goes_on := self.block(body, frame.scope):
            frame.results.append(NONE)
        self.rejoin(frame.returns, frame.scope.place, goes_on=goes_on)
        self.frame = outer

    def unbound(self, name: str, scope: Scope, place: Place) -> Value:
        library, star = self.library, self._stars.get(scope.module)
        if hasattr(builtins, name):
            module = "builtins"
        elif name in (*library.well_known, *library.trainers, *library.parsers):
            module = star if star and not is_trusted(star, library) else library.package
        else:
            module = star or ""
        return Opaque(f"`{name}`, which is not defined in the code that is read", place, f"{module}.{name}")

    def do_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        place = scope.at(node)
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            if isinstance(node, ast.Import):
                value = self._import(alias.name, place)
                value = value if alias.asname else self._import(name, place)
            elif alias.name == "*":
                self._import_all(self._import_from(node, scope), scope, place)
                continue
            else:
                value = self.attribute(self._import_from(node, scope), alias.name, place)
            if isinstance(value, Opaque) and value.package:
                self.training.imports.append(value.name)
                value = replace(value, reason=f"from `{value.package}`, whose code is not read", place=place)
            self.bind(name, value, scope, place)

    def _import_all(self, module: Value, scope: Scope, place: Place) -> None:
        if isinstance(module, Scope):
            for name, value in module.entries():
                if not name.startswith("_"):
                    is_sure = "__all__" not in module.slots or name not in scope.slots
                    self.write(scope, name, value if is_sure else holding([value], "imported with `*`", place), place)
        elif isinstance(module, Opaque):
            self._stars[scope] = module.name
            self.training.imports.append(module.name)
            for name, value in scope.entries() if not is_trusted(module.name, self.library) else ():
                if isinstance(value, Known | Thing) and not name.startswith("_"):
                    self.write(scope, name, holding([value], "open to replacement by `import *`", place), place)

    def _import_from(self, node: ast.ImportFrom, scope: Scope) -> Value:
        if not node.level:
            return self._import(node.module or "", scope.at(node))
        path = modules.relative(scope.source.path, node.level, node.module or "")
        name = modules.dotted_name(path) if path else f"{node.module or 'a package'}"
        return self._module(None if name.partition(".")[0] == self.library.package else path, name, scope.at(node))

    def _import(self, name: str, place: Place) -> Value:
        if "." in name and self.repository.find(parent := name.rpartition(".")[0]):
            self._import(parent, place)
        return self._module(self.repository.find(name), name, place)

    def _module(self, path: Path | None, name: str, place: Place) -> Value:
        file = path and modules.source_file(path)
        if path and not file:  # a package with no code of its own
            return Scope("scope", place, source=Code(path / "__init__.py", ast.Module([], [])))
        if file and file in self._modules:
            return self._modules[file]
        source = modules.load(file) if file and len(self._modules) < modules.MAX_MODULES else None
        if source and len(self._importing) < MAX_IMPORT_DEPTH:
            self._importing.append(name)
            scope = self.run_module(source, name)
            self._importing.pop()
            return scope
        return Opaque(f"from `{name}`, whose code is not read", place, name)

    def submodule(self, module: Scope, name: str) -> Value | None:
        file = module.source.path.absolute()
        if module.kind != "scope" or module.parent:
            return None
        path = modules.inside(file.parent, name) if file.name == "__init__.py" else None
        if path:
            return self._module(path, modules.dotted_name(path), module.place)
        return self.unbound(name, module, module.place) if module in self._stars else None
