"""What a Python file does with TRL's trainers: what it gives them, and the code that it puts in their place."""

import ast
import re
from collections.abc import Iterator

from rl_sampling.config.document import Leaf, Tree
from rl_sampling.config.python.names import Names, last_name
from rl_sampling.config.python.values import Values
from rl_sampling.config.strays import TELLING
from rl_sampling.frameworks.trl_trainers import MODELLED

_TRAINERS = tuple(f"{trainer}Trainer" for trainer in MODELLED)
#: Keywords that hand the sampling to other code. The second is Unsloth's.
_HOOKS = ("rollout_func", "vllm_sampling_params", "rollout_worker")
#: The methods with which a trainer samples, and scores what it sampled.
_SAMPLING_METHOD = re.compile(r"_generate|_get_per_token_logps")
#: The methods in which old releases sample, and the calls by which a new version of one would.
_MAY_SAMPLE, _SAMPLES = ("_prepare_inputs", "compute_loss"), ("generate", "SamplingParams", "GenerationConfig")


class Trainers:
    def __init__(self, names: Names, values: Values) -> None:
        self._names, self._values = names, values

    def model(self) -> Tree:
        """The checkpoint, under its flag's name, if the file has one trainer and gives it as text."""
        trainers = [call for call in self._names.calls if last_name(call.func).endswith("Trainer")]
        if len(trainers) == 1:
            named = [keyword.value for keyword in trainers[0].keywords if keyword.arg == "model"]
            for node in [*named, *trainers[0].args][:1]:
                if isinstance(leaf := self._values.value(node, node.lineno), Leaf) and isinstance(leaf.value, str):
                    return {"model_name_or_path": leaf}
        return {}

    def misplaced(self) -> Tree:
        """The sampling values that are given to one of TRL's trainers, and not to its config."""
        found: Tree = {}
        for call in self._names.calls:
            own = [keyword for keyword in call.keywords if keyword.arg in TELLING]
            if own and (name := self._trls_name(call.func)):
                found[name] = {str(keyword.arg): self._values.value(keyword.value, keyword.lineno) for keyword in own}
        return found

    def hooks(self) -> Iterator[Leaf]:
        """Code that samples or scores in TRL's place."""
        for node in self._names.nodes:
            match node:
                case ast.keyword(arg=name, value=value) if name in _HOOKS and getattr(value, "value", True) is not None:
                    yield self._values.unknown(value, f"`{name}={{}}`, which takes the place of TRL's own sampling")
                case ast.Attribute(attr=name, ctx=ast.Store()) if _SAMPLING_METHOD.match(name):
                    yield self._values.unknown(node, "`{}`, which takes the place of TRL's own")
                case ast.ClassDef(bases=bases) if any(map(self._trls_name, bases)):
                    methods = filter(_samples, self._values.members(node))
                    yield from (
                        self._values.unknown(each, "a method that takes the place of TRL's own") for each in methods
                    )
                case ast.Call(func=function) if self._is_anothers(function):
                    yield self._values.unknown(function, "`{}`, a trainer that is not TRL's and may sample otherwise")

    def is_one(self, node: ast.expr) -> bool:
        """Whether an expression stands for a trainer that has been made."""
        if not isinstance(node, ast.Name):
            return last_name(node) == "trainer"
        made = (self._names.assigned(binding) for binding in self._names.visible(node))
        makers = self._names.bases_at(node) if node.id == "self" else [c.func for c in made if isinstance(c, ast.Call)]
        return node.id == "trainer" or any(self._names.original(maker).endswith("Trainer") for maker in makers)

    def _trls_name(self, node: ast.expr) -> str:
        name = self._names.original(node)
        return name if name in _TRAINERS and not self._names.local_class(node) else ""

    def _is_anothers(self, node: ast.expr) -> bool:
        """Whether this is a trainer's class from another package than TRL."""
        source = self._names.module(self._names.last_binding(node))
        is_trainer = re.search(r"(GRPO|RLOO)\w*Trainer", self._names.original(node))
        return bool(is_trainer and source) and source.partition(".")[0] != "trl"


def _samples(node: ast.stmt) -> bool:
    if not isinstance(node, ast.FunctionDef):
        return False
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call)) if node.name in _MAY_SAMPLE else ()
    return bool(_SAMPLING_METHOD.match(node.name)) or any(last_name(call.func) in _SAMPLES for call in calls)
