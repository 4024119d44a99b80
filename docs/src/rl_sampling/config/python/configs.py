"""Find where a Python file makes one of TRL's configs, and what it may do to it afterwards."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from rl_sampling.config.document import Leaf, Tree
from rl_sampling.config.python.names import Names, last_name
from rl_sampling.config.python.values import ANY, Values, key_of
from rl_sampling.frameworks.trl_trainers import MODELLED, own_keys

#: The config classes of TRL's trainers that sample. Those with no adapter count only if they are imported from TRL.
CLASSES = {f"{trainer}Config": trainer in MODELLED for trainer in (*MODELLED, *own_keys().values())}
#: These fill a config class from the command line's flags.
_PARSERS = ("TrlParser", "HfArgumentParser")


class Config(NamedTuple):
    """One place where a file makes a config."""

    #: TRL's class.
    name: str
    values: Tree
    notes: tuple[str, ...] = ()
    line: int = 0
    #: Whether a parser fills it from flags.
    parsed: bool = False
    #: Attributes that are set afterwards. Each holds an `Unknown`.
    later: tuple[tuple[str, Leaf], ...] = ()
    #: Code that may set any key.
    unknown: tuple[Leaf, ...] = ()


class Finder:
    def __init__(self, file: str, module: ast.Module) -> None:
        self._names = Names(module)
        self._values = Values(file, self._names, self._class)
        self._changes = [change for node in self._names.nodes for change in self._change(node)]
        self._model = self._find_model()

    def _find_model(self) -> Tree:
        """The checkpoint, under its flag's name, if the file has one trainer and gives it as text."""
        calls = (node for node in self._names.nodes if isinstance(node, ast.Call))
        trainers = [call for call in calls if last_name(call.func).endswith("Trainer")]
        if len(trainers) == 1:
            named = [keyword.value for keyword in trainers[0].keywords if keyword.arg == "model"]
            for node in [*named, *trainers[0].args][:1]:
                if isinstance(leaf := self._values.value(node, node.lineno), Leaf) and isinstance(leaf.value, str):
                    return {"model_name_or_path": leaf}
        return {}

    def configs(self) -> Iterator[Config]:
        calls = [node for node in self._names.nodes if isinstance(node, ast.Call)]
        for call in sorted(calls, key=lambda call: call.lineno):
            parsed = last_name(call.func) in _PARSERS
            named = [node for node in ast.walk(call) if isinstance(node, ast.expr)] if parsed else [call.func]
            for config in filter(None, map(self._class, named)):
                yield self._made(config._replace(line=call.lineno, parsed=parsed), call)

    def _made(self, config: Config, call: ast.Call) -> Config:
        values = config.values | ({} if config.parsed else self._model | self._values.keywords(call))
        self._values.spend(len(self._changes))
        later = {
            key: self._values.unknown(node, "set later, by `{}`")
            for node, owner, key in self._changes
            if self._may_hold(owner, call)
        }
        unknown = tuple(leaf for leaf in (values.pop(ANY, None), later.pop(ANY, None)) if isinstance(leaf, Leaf))
        return config._replace(values=values, later=tuple(later.items()), unknown=unknown)

    def _class(self, node: ast.expr) -> Config | None:
        """TRL's class behind a name, with the defaults that a subclass gives it."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        name, bindings = last_name(node), self._names.bindings[last_name(root)]
        binding = bindings[-1] if bindings else None
        if root is node and isinstance(binding, ast.ClassDef) and self._names.parent[node] is not binding:
            base = next(filter(None, map(self._class, binding.bases)), None)
            return base and base._replace(values=base.values | dict(self._fields(binding)))
        if root is node and isinstance(binding, ast.alias):
            name = binding.name
        source = self._names.module(binding)
        is_trls = source.partition(".")[0] == "trl"
        if name not in CLASSES or not (is_trls or CLASSES[name]):
            return None
        if is_trls or not source:
            return Config(name, {})
        note = f"{name} comes from {source}, and is taken to have TRL's defaults."
        return Config(name, {}, (note,)) if "trl" in self._names.packages else None  # NeMo-RL has a GRPOConfig too

    def _fields(self, subclass: ast.ClassDef) -> Iterator[tuple[str, Tree | Leaf]]:
        for node in ast.walk(subclass):
            match node:
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value) if node in subclass.body:
                    keywords = value.keywords if isinstance(value, ast.Call) else []
                    default = next((keyword.value for keyword in keywords if keyword.arg == "default"), value)
                    yield name, self._values.value(default, node.lineno)

    def _change(self, node: ast.AST) -> list[tuple[ast.expr, ast.expr, str]]:
        """Where a node sets attributes: the node, the object and each attribute."""
        match node:
            case ast.Attribute(value=owner, attr=key) if self._names.is_changed(node):
                return [(node, owner, ANY if key == "__dict__" else key)]
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, key_node, _]):
                return [(node, owner, key_of(key_node))]
            case ast.Call(func=ast.Name(id="vars"), args=[owner]) if self._names.is_changed(node):
                return [(node, owner, ANY)]
            case ast.Call(func=function, args=[owner]) if last_name(function) == "replace":
                return [(node, owner, keyword.arg or ANY) for keyword in node.keywords]
        return []

    def _may_hold(self, owner: ast.expr, call: ast.Call) -> bool:
        """Whether an expression may be the config that a call makes, or the trainer's copy of one of its values."""
        if not isinstance(owner, ast.Name):
            statement = self._names.parent[call]
            targets = map(ast.unparse, statement.targets if isinstance(statement, ast.Assign) else [])
            return owner is call or last_name(owner) == "args" or ast.unparse(owner) in targets
        if owner.id == "self":
            return self._is_in_subclass(owner)
        return any(self._may_bind(binding, call) for binding in self._names.visible(owner))

    def _is_in_subclass(self, node: ast.AST) -> bool:
        while node in self._names.parent and not isinstance(node, ast.ClassDef):
            node = self._names.parent[node]
        return isinstance(node, ast.ClassDef) and any(map(self._class, node.bases))

    def _may_bind(self, binding: ast.AST, call: ast.Call) -> bool:
        """Any binding may, but for an import and the result of an unrelated call from another module."""
        value = self._names.assigned(binding)
        if not isinstance(value, ast.Call) or value is call:
            return not isinstance(binding, ast.alias | ast.ClassDef)
        function = last_name(value.func)
        is_local = any(isinstance(other, ast.FunctionDef) for other in self._names.bindings[function])
        return is_local or function in ("replace", "copy", "deepcopy") or function.endswith("Trainer")
