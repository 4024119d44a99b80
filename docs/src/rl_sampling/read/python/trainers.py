"""What a Python file does with a library's trainers: what it gives them, and the code that it puts in their place."""

import ast
import re
from collections.abc import Iterator

from rl_sampling.read.document import Leaf, Tree
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.names import Names, last_name
from rl_sampling.read.python.values import Values
from rl_sampling.read.strays import TELLING

#: The calls by which a method would sample.
_SAMPLES = ("generate", "SamplingParams", "GenerationConfig")


class Trainers:
    def __init__(self, names: Names, values: Values, library: Library) -> None:
        self._names, self._values, self._library = names, values, library

    def model(self) -> Tree:
        """The checkpoint, under its flag's name, if the file has one trainer and gives it as text."""
        trainers = [call for call in self._names.calls if last_name(call.func).endswith("Trainer")]
        if len(trainers) == 1:
            named = [keyword.value for keyword in trainers[0].keywords if keyword.arg == "model"]
            for node in [*named, *trainers[0].args][:1]:
                if isinstance(leaf := self._values.value(node, node.lineno), Leaf) and isinstance(leaf.value, str):
                    return {self._library.model_key: leaf}
        return {}

    def misplaced(self) -> Tree:
        """The sampling values that are given to one of the library's trainers, and not to its config."""
        found: Tree = {}
        for call in self._names.calls:
            own = [keyword for keyword in call.keywords if keyword.arg in TELLING]
            if own and (name := self._own_name(call.func)):
                found[name] = {str(keyword.arg): self._values.value(keyword.value, keyword.lineno) for keyword in own}
        return found

    def hooks(self) -> Iterator[Leaf]:
        """Code that samples or scores in the library's place."""
        library, title = self._library, self._library.title
        for node in self._names.nodes:
            match node:
                case ast.keyword(arg=name, value=value) if (
                    name in library.hooks and getattr(value, "value", True) is not None
                ):
                    yield self._values.unknown(value, f"`{name}={{}}`, which takes the place of {title}'s own sampling")
                case ast.Attribute(attr=name, ctx=ast.Store()) if name.startswith(library.sampling_methods):
                    yield self._values.unknown(node, f"`{{}}`, which takes the place of {title}'s own")
                case ast.ClassDef(bases=bases) if any(map(self._own_name, bases)):
                    for method in filter(self._samples, self._values.members(node)):
                        yield self._values.unknown(method, f"a method that takes the place of {title}'s own")
                case ast.Call(func=function) if self._is_anothers(function):
                    yield self._values.unknown(
                        function, f"`{{}}`, a trainer that is not {title}'s and may sample otherwise"
                    )

    def is_one(self, node: ast.expr) -> bool:
        """Whether an expression stands for a trainer that has been made."""
        if not isinstance(node, ast.Name):
            return last_name(node) == "trainer"
        made = (self._names.assigned(binding) for binding in self._names.visible(node))
        makers = self._names.bases_at(node) if node.id == "self" else [c.func for c in made if isinstance(c, ast.Call)]
        return node.id == "trainer" or any(self._names.original(maker).endswith("Trainer") for maker in makers)

    def _own_name(self, node: ast.expr) -> str:
        name = self._names.original(node)
        return name if name in self._library.trainers and not self._names.local_class(node) else ""

    def _is_anothers(self, node: ast.expr) -> bool:
        """Whether this is a trainer's class from another package than the library."""
        source = self._names.module(self._names.last_binding(node))
        is_trainer = re.search(self._library.trainer_pattern, self._names.original(node))
        return bool(is_trainer and source) and source.partition(".")[0] != self._library.package

    def _samples(self, node: ast.stmt) -> bool:
        """Whether a member of a trainer's subclass replaces the code that samples or scores."""
        if not isinstance(node, ast.FunctionDef):
            return False
        if node.name in self._library.mixed_methods:
            return any(last_name(each.func) in _SAMPLES for each in ast.walk(node) if isinstance(each, ast.Call))
        return node.name.startswith(self._library.sampling_methods)
