"""Find where a Python file makes one of TRL's configs, and what it may do to it afterwards."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from rl_sampling.config.document import Leaf, Tree
from rl_sampling.config.python.names import Names, last_name
from rl_sampling.config.python.values import ANY, Values, key_of
from rl_sampling.config.strays import TELLING
from rl_sampling.frameworks.trl_trainers import MODELLED, own_keys

#: The config classes of TRL's trainers that sample. Those with no adapter count only if they are imported from TRL.
CLASSES = {f"{trainer}Config": trainer in MODELLED for trainer in (*MODELLED, *own_keys().values())}
#: These fill a config class from the command line's flags.
_PARSERS = ("TrlParser", "HfArgumentParser")
_TRAINERS = tuple(f"{trainer}Trainer" for trainer in MODELLED)
#: Keywords that hand the sampling to other code. The second is Unsloth's.
_HOOKS = ("rollout_func", "vllm_sampling_params", "rollout_worker")
#: The objects in which a trainer keeps its copy of the sampling values.
_COPIES = ("generation_config", "sampling_params", "vllm_generation")
#: The methods with which a trainer samples, and scores what it sampled.
_SAMPLING_METHOD = re.compile(r"_generate|_get_per_token_logps")


class Config(NamedTuple):
    """One place where a file makes a config."""

    #: TRL's class.
    name: str
    values: Tree
    notes: tuple[str, ...] = ()
    line: int = 0
    #: Whether a parser fills it from flags.
    parsed: bool = False
    #: Which unknown keys that parser is told to pass over, as in `Launch`.
    passes_over: str = ""
    #: Attributes that are set afterwards. Each holds an `Unknown`.
    later: tuple[tuple[str, Leaf], ...] = ()
    #: Code that may set any key.
    unknown: tuple[Leaf, ...] = ()


class Finder:
    def __init__(self, file: str, module: ast.Module) -> None:
        self._names = Names(module)
        self._values = Values(file, self._names, self._class)
        self._changes = [change for node in self._names.nodes for change in self._change(node)]
        self._calls = sorted((n for n in self._names.nodes if isinstance(n, ast.Call)), key=lambda call: call.lineno)
        self._model, self._misplaced = self._find_model(), self._find_misplaced()
        self._hooks = [*filter(None, map(self._hook, self._names.nodes))]

    def _find_model(self) -> Tree:
        """The checkpoint, under its flag's name, if the file has one trainer and gives it as text."""
        trainers = [call for call in self._calls if last_name(call.func).endswith("Trainer")]
        if len(trainers) == 1:
            named = [keyword.value for keyword in trainers[0].keywords if keyword.arg == "model"]
            for node in [*named, *trainers[0].args][:1]:
                if isinstance(leaf := self._values.value(node, node.lineno), Leaf) and isinstance(leaf.value, str):
                    return {"model_name_or_path": leaf}
        return {}

    def _find_misplaced(self) -> Tree:
        """The sampling values that are given to one of TRL's trainers, and not to its config."""
        found: Tree = {}
        for call in self._calls:
            name = last_name(call.func)
            if name in _TRAINERS and not any(isinstance(each, ast.ClassDef) for each in self._names.bindings[name]):
                own = (keyword for keyword in call.keywords if keyword.arg in TELLING)
                found[name] = {str(keyword.arg): self._values.value(keyword.value, keyword.lineno) for keyword in own}
        return {name: keywords for name, keywords in found.items() if keywords}

    def _hook(self, node: ast.AST) -> Leaf | None:
        """Code that samples or scores in TRL's place."""
        match node:
            case ast.keyword(arg=name, value=value) if name in _HOOKS and getattr(value, "value", True) is not None:
                return self._values.unknown(value, f"`{name}={{}}`, which takes the place of TRL's own sampling")
            case ast.ClassDef(bases=bases, body=body) if any(last_name(base) in _TRAINERS for base in bases):
                for method in body:
                    if isinstance(method, ast.FunctionDef) and _SAMPLING_METHOD.match(method.name):
                        return self._values.unknown(method, f"`{method.name}`, which takes the place of TRL's own")
        return None

    def _passes_over(self) -> str:
        told = {(each.arg, getattr(each.value, "value", None)) for call in self._calls for each in call.keywords}
        if ("return_remaining_strings", True) in told:
            return "any"
        return "file" if ("fail_with_unknown_args", False) in told else ""

    def configs(self) -> Iterator[Config]:
        passes_over = self._passes_over()
        for call in self._calls:
            parsed = last_name(call.func) in _PARSERS
            named = [node for node in ast.walk(call) if isinstance(node, ast.expr)] if parsed else [call.func]
            for config in filter(None, map(self._class, named)):
                yield self._made(config._replace(line=call.lineno, parsed=parsed, passes_over=passes_over), call)

    def _made(self, config: Config, call: ast.Call) -> Config:
        values = config.values | self._misplaced | ({} if config.parsed else self._model | self._values.keywords(call))
        self._values.spend(len(self._changes))
        later = {
            key: self._values.unknown(node, "set later, by `{}`")
            for node, owner, key in self._changes
            if self._may_hold(owner, call)
        }
        unknown = tuple(leaf for leaf in (values.pop(ANY, None), later.pop(ANY, None)) if isinstance(leaf, Leaf))
        return config._replace(values=values, later=tuple(later.items()), unknown=(*unknown, *self._hooks))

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
                is_whole = key == "__dict__" or (key in _COPIES and self._is_trainer(owner))
                return [(node, owner, ANY if is_whole else key)]
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, key_node, _]):
                return [(node, owner, key_of(key_node))]
            case ast.Call(func=ast.Name(id="vars"), args=[owner]) if self._names.is_changed(node):
                return [(node, owner, ANY)]
            case ast.Call(func=function, args=[owner]) if last_name(function) == "replace":
                return [(node, owner, keyword.arg or ANY) for keyword in node.keywords]
        return []

    def _may_hold(self, owner: ast.expr, call: ast.Call) -> bool:
        """Whether an expression may be the config that a call makes, or the trainer's copy of one of its values."""
        if isinstance(owner, ast.Attribute) and owner.attr in _COPIES:
            return self._is_trainer(owner.value)
        if not isinstance(owner, ast.Name):
            statement = self._names.parent[call]
            targets = map(ast.unparse, statement.targets if isinstance(statement, ast.Assign) else [])
            return owner is call or last_name(owner) == "args" or ast.unparse(owner) in targets
        if owner.id == "self":
            return any(map(self._class, self._bases(owner))) or self._is_trainer(owner)
        return any(self._may_bind(binding, call) for binding in self._names.visible(owner))

    def _is_trainer(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Name):
            return last_name(node) == "trainer"
        made = (self._names.assigned(binding) for binding in self._names.visible(node))
        makers = self._bases(node) if node.id == "self" else [call.func for call in made if isinstance(call, ast.Call)]
        return node.id == "trainer" or any(last_name(maker).endswith("Trainer") for maker in makers)

    def _bases(self, node: ast.AST) -> list[ast.expr]:
        """Those of the class in which a node lies."""
        while node in self._names.parent and not isinstance(node, ast.ClassDef):
            node = self._names.parent[node]
        return node.bases if isinstance(node, ast.ClassDef) else []

    def _may_bind(self, binding: ast.AST, call: ast.Call) -> bool:
        """Any binding may, but for an import and the result of an unrelated call from another module."""
        value = self._names.assigned(binding)
        if not isinstance(value, ast.Call) or value is call:
            return not isinstance(binding, ast.alias | ast.ClassDef)
        function = last_name(value.func)
        is_local = any(isinstance(other, ast.FunctionDef) for other in self._names.bindings[function])
        return is_local or function in ("replace", "copy", "deepcopy") or function.endswith("Trainer")
