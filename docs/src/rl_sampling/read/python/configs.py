"""Find where a Python file makes one of a library's configs, and what it may do to it afterwards."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from rl_sampling.read.document import Leaf, Tree
from rl_sampling.read.launch import Lenience
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.names import Names, last_name
from rl_sampling.read.python.trainers import Trainers
from rl_sampling.read.python.values import ANY, Values, key_of

#: With these a parser takes values from elsewhere.
_LOADING = ("parse_yaml_file", "parse_json_file", "parse_dict")


class Construction(NamedTuple):
    """One place where a file makes a config."""

    #: The library's class.
    name: str
    values: Tree
    notes: tuple[str, ...] = ()
    line: int = 0
    #: Whether a parser fills it from flags.
    parsed: bool = False
    lenience: Lenience = Lenience.STRICT
    #: Attributes that are set afterwards. Each holds an `Unknown`.
    later: tuple[tuple[str, Leaf], ...] = ()
    #: Code that may set any key.
    unknown: tuple[Leaf, ...] = ()
    #: The fields that the file's own classes declare: its subclass, and the others that its parser fills.
    declared: frozenset[str] = frozenset()


class Finder:
    def __init__(self, file: str, module: ast.Module, library: Library) -> None:
        self._library = library
        self._names = Names(module)
        self._values = Values(file, self._names, self._class)
        self._trainers = Trainers(self._names, self._values, library)
        self._changes = [change for node in self._names.nodes for change in self._change(node)]
        self._model, self._misplaced = self._trainers.model(), self._trainers.misplaced()
        self._hooks = tuple(self._trainers.hooks())

    def _lenience(self) -> Lenience:
        told = {(each.arg, getattr(each.value, "value", None)) for call in self._names.calls for each in call.keywords}
        if ("return_remaining_strings", True) in told:
            return Lenience.ANY
        return Lenience.FILE if ("fail_with_unknown_args", False) in told else Lenience.STRICT

    def configs(self) -> Iterator[Construction]:
        lenience = self._lenience()
        for call in self._names.calls:
            parsed = last_name(call.func) in self._library.parsers
            named = [node for node in ast.walk(call) if isinstance(node, ast.expr)] if parsed else [call.func]
            for config in filter(None, map(self._class, named)):
                declared = {
                    name for own in filter(None, map(self._names.local_class, named)) for name in self._fields(own)
                }
                config = config._replace(line=call.lineno, parsed=parsed, lenience=lenience)
                yield self._made(config._replace(declared=frozenset(declared)), call)

    def _made(self, config: Construction, call: ast.Call) -> Construction:
        values = config.values | self._misplaced | ({} if config.parsed else self._model | self._values.keywords(call))
        self._values.spend(len(self._changes) + len(self._names.calls) * config.parsed)
        changes = [(node, key) for node, owner, key in self._changes if self._may_hold(owner, call)]
        changes += [*self._handed_over(call), *(self._given_to_parser() if config.parsed else ())]
        later = {key: self._values.unknown(node, "set later, by `{}`") for node, key in changes}
        unknown = tuple(leaf for leaf in (values.pop(ANY, None), later.pop(ANY, None)) if isinstance(leaf, Leaf))
        return config._replace(values=values, later=tuple(later.items()), unknown=(*unknown, *self._hooks))

    def _class(self, node: ast.expr) -> Construction | None:
        """The library's class behind a name, with the defaults that a subclass gives it."""
        if subclass := self._names.local_class(node):
            base = next(filter(None, map(self._class, subclass.bases)), None)
            return base and base._replace(values=base.values | self._fields(subclass))
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        name, source = self._names.original(node), self._names.module(self._names.last_binding(root))
        library = self._library
        is_its_own = source.partition(".")[0] == library.package
        if name not in (library.configs if is_its_own else library.well_known):
            return None
        if is_its_own or not source:
            return Construction(name, {})
        if library.package not in self._names.packages:  # another library may have a class of the same name
            return None
        return Construction(
            name, {}, (f"{name} comes from {source}, and is taken to have {library.title}'s defaults.",)
        )

    def _fields(self, own: ast.ClassDef) -> Tree:
        """The defaults of a class of this file, with those that it inherits from others here."""
        found: Tree = {}
        for node in self._values.members(own):
            match node:
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    keywords = value.keywords if isinstance(value, ast.Call) else []
                    default = next((keyword.value for keyword in keywords if keyword.arg == "default"), value)
                    found[name] = self._values.value(default, node.lineno)
        return found

    def _change(self, node: ast.AST) -> list[tuple[ast.expr, ast.expr, str]]:
        """Where a node sets attributes: the node, the object and each attribute."""
        match node:
            case ast.Attribute(value=owner, attr=key) if self._names.is_changed(node):
                is_whole = key == "__dict__" or (key in self._library.copies and self._trainers.is_one(owner))
                return [(node, owner, ANY if is_whole else key)]
            case ast.Call(func=function, args=[owner, key_node, _]) if last_name(function).strip("_") == "setattr":
                return [(node, owner, key_of(key_node))]
            case ast.Call(func=ast.Name(id="vars"), args=[owner]) if self._names.is_changed(node):
                return [(node, owner, ANY)]
            case ast.Call(func=function, args=[owner]) if last_name(function) == "replace":
                return [(node, owner, keyword.arg or ANY) for keyword in node.keywords]
            case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="super") as owner), attr="__init__")):
                return [(node, owner, keyword.arg) for keyword in node.keywords if keyword.arg]
        return []

    def _handed_over(self, call: ast.Call) -> Iterator[tuple[ast.expr, str]]:
        """Where a function from another file replaces the config: `config = tune(config)`."""
        statement = self._names.parent[call]
        for target in statement.targets if isinstance(statement, ast.Assign) else ():
            bindings = self._names.visible(target) if isinstance(target, ast.Name) else []
            self._values.spend(len(bindings))
            for binding in bindings:
                value = self._names.assigned(binding)
                if not isinstance(value, ast.Call):
                    continue
                if last_name(target) in map(last_name, value.args) and not self._may_bind(binding, call):
                    yield value, ANY

    def _given_to_parser(self) -> Iterator[tuple[ast.expr, str]]:
        for call in self._names.calls:
            if last_name(call.func) == "set_defaults":
                yield from ((call, keyword.arg or ANY) for keyword in call.keywords)
            elif last_name(call.func) in _LOADING and call.args and "argv" not in ast.unparse(call.args[0]):
                yield call, ANY

    def _may_hold(self, owner: ast.expr, call: ast.Call) -> bool:
        """Whether an expression may be the config that a call makes, or the trainer's copy of one of its values."""
        if isinstance(owner, ast.Attribute) and owner.attr in self._library.copies:
            return self._trainers.is_one(owner.value)
        if not isinstance(owner, ast.Name):
            statement = self._names.parent[call]
            targets = map(ast.unparse, statement.targets if isinstance(statement, ast.Assign) else [])
            return owner is call or last_name(owner) == "args" or ast.unparse(owner) in targets
        if owner.id in ("self", "super"):
            return any(map(self._class, self._names.bases_at(owner))) or self._trainers.is_one(owner)
        return any(self._may_bind(binding, call) for binding in self._names.visible(owner))

    def _may_bind(self, binding: ast.AST, call: ast.Call) -> bool:
        """Any binding may, but for an import, a model's own settings, and an unrelated call from another module."""
        value = self._names.assigned(binding)
        if isinstance(value, ast.Attribute) and value.attr in self._library.copies:
            return self._trainers.is_one(value.value)
        if not isinstance(value, ast.Call) or value is call:
            return not isinstance(binding, ast.alias | ast.ClassDef)
        function = last_name(value.func)
        is_local = any(isinstance(other, ast.FunctionDef) for other in self._names.bindings[function])
        return is_local or function in ("replace", "copy", "deepcopy") or function.endswith("Trainer")
