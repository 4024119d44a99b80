"""Keep account of the configs that a script makes, and of the trainers that take them."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from rl_sampling.read.document import Leaf
from rl_sampling.read.python import leaves, own_code
from rl_sampling.read.python.construction import Parsing
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.memory import Memory, Write
from rl_sampling.read.python.values import (
    MADE,
    NONE,
    REST,
    Known,
    Method,
    Opaque,
    OwnClass,
    Passed,
    Thing,
    Value,
    is_kind,
    same,
)
from rl_sampling.read.shell.words import Place
from rl_sampling.read.strays import TELLING

#: A model's methods that give the model itself.
_SAME_MODEL = ("to", "cuda", "half", "bfloat16", "train", "eval", "merge_and_unload")
#: Names in the library or an engine that sample or score, whatever the library's own methods are called.
_SAMPLES = re.compile(r"generate|chat|SamplingParams|\w*log_softmax|\w*(LogitsWarper|LogitsProcessor)")


@dataclass
class ConfigFacts:
    name: str
    uncalled: bool
    #: The keywords that it was made with, and the fields that the script's classes declare.
    keywords: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)
    parsing: Parsing | None = None
    #: For a parsed one: the script's defaults, and what the flags or the config file give for a field.
    defaults: dict[str, Value] = field(default_factory=dict)
    given: Callable[[str], Value | None] = lambda name: None
    #: Stand-ins for the mappings that the script reads before it sets them, to see whether it changes them.
    borrowed: dict[str, Thing] = field(default_factory=dict)
    is_copied: bool = False


@dataclass
class Taking:
    """A trainer and its config."""

    config: Thing
    trainer: Thing
    #: The class outside the repository that takes it, and what that is called with.
    base: Opaque
    passed: Passed
    state: leaves.Snapshot
    #: The stretch of the history in which a write can still reach the training.
    start: int
    end: int | None = None


class Training:
    def __init__(self, memory: Memory, library: Library) -> None:
        self._memory, self._library = memory, library
        self.configs: dict[Thing, ConfigFacts] = {}
        self.takings: list[Taking] = []
        #: For each trainer: the statements with which its own classes sample or score.
        self.own_code: dict[Thing, list[Leaf]] = {}
        self.classes: list[OwnClass] = []
        #: Each model, with the call that loads it.
        self.models: dict[Thing, Passed] = {}
        #: Stands for the generation config of any model that is not followed.
        self.any_generation_config = Thing("copy", Place("", None))
        #: Changes to the library's classes: those that may set any value, and those that sample in its place.
        self.class_changes: list[tuple[str, Opaque]] = []
        self.patches: list[tuple[str, Value, Place]] = []
        #: Where code that was followed asks a model for samples.
        self.generations: list[tuple[str, Place]] = []
        #: Whether it takes a step of training anywhere.
        self.learns = False
        self.imports: list[str] = []
        self.own_flags: set[str] | None = None
        self.uncalled = False
        self.runs = 0

    @property
    def count(self) -> int:
        """Count the configs, the trainers and their runs so far."""
        return len(self.configs) + len(self.takings) + self.runs

    def config_class(self, value: Value) -> str:
        """Name the library's config class that a value is, or inherits from."""
        library = self._library
        if isinstance(value, Thing) and not isinstance(value, OwnClass):
            return ""
        for each in value.lineage if isinstance(value, OwnClass) else [value]:
            if not isinstance(each, Opaque) or "()" in each.name:
                continue
            if each.package == library.package and each.last in library.configs:
                return each.last
            packages = (name.partition(".")[0] for name in self.imports)
            if (
                each.last in library.well_known
                and each.package not in ("", *library.foreign)
                and library.package in packages
            ):
                return each.last
        return self._copied_class(value, library.well_known, "TrainingArguments")

    def _copied_class(self, cls: Value, names: Collection[str], base: str) -> str:
        """Name the library's class of which the repository has a version of its own, built on the same base."""
        lineage = cls.lineage if isinstance(cls, Thing) else ()
        if not any(isinstance(each, Opaque) and each.last == base for each in lineage):
            return ""
        own = (each.node.name for each in lineage if isinstance(each, OwnClass))
        return next((name for title in own for name in names if name in title), "")

    def field_names(self, place: Place) -> Thing:
        """Give the fields of a config class, as far as they do not depend on the release."""
        unknown = Opaque("a field that depends on the release", place)
        return self._memory.new("dict", place, [*((name, unknown) for name in self._library.lasting), (REST, unknown)])

    def register(self, config: Thing, name: str) -> ConfigFacts:
        config.kind = "config"
        return self.configs.setdefault(config, ConfigFacts(name, self.uncalled))

    def copied(self, original: Thing, copy: Thing) -> None:
        if facts := self.configs.get(original):
            self.configs[copy] = replace(facts, keywords=set(facts.keywords), is_copied=False)
            facts.is_copied = True

    def load_model(self, passed: Passed) -> Thing:
        own = self._memory.new("copy", passed.place)
        model = self._memory.new("model", passed.place, [("generation_config", own)])
        self.models[model] = passed
        return model

    def attribute(self, owner: Thing, name: str, place: Place) -> Value | None:
        """Give an attribute that the library sets on one of its objects."""
        library = self._library
        if owner.kind == "model":
            unknown = Opaque("a part of a model", place, f"transformers.().{name}")
            return Method(owner, name) if name in _SAME_MODEL else unknown
        if owner.kind == "copy" and name in library.copies:
            return owner
        if not (facts := self.configs.get(owner)):
            return None
        unknown = Opaque(f"the config's `{name}`, which only running can give", place, f"{library.package}.().{name}")
        if name in library.mappings:
            return facts.borrowed.setdefault(name, Thing("dict", place, {REST: unknown}))
        return facts.given(name) or facts.defaults.get(name) or (unknown if name in library.fields else None)

    def take(self, trainer: Thing, base: Opaque, passed: Passed) -> bool:
        """Record that a trainer's class is called. Give whether that is with a config that matters here."""
        given = [each for value in passed.all() for each in (value.options if isinstance(value, Opaque) else [value])]
        configs = [each for each in dict.fromkeys(given) if isinstance(each, Thing) and each.kind == "config"]
        argument = passed.keywords.get("args") or next((each for each in passed.args if each in configs), None)
        is_library = base.package == self._library.package and base.last in self._library.trainers
        name = base.last if is_library else self._copied_class(trainer, self._library.trainers, "Trainer")
        is_sure = not isinstance(argument, Opaque) or (
            argument.closed and all(each in configs or isinstance(each, Known) for each in argument.options)
        )
        if name and not (configs and is_sure):
            configs.append(self._stand_in(name, argument or passed.get(2), passed.place))
        if not configs:
            return False
        trainer.kind = "trainer"
        model = passed.get(0, "model") or NONE
        if isinstance(model, Known):
            model = self.load_model(Passed(passed.place, [model]))
        copy = self._memory.new("copy", passed.place)
        chosen = configs[0] if len(configs) == 1 else Opaque("one of several", passed.place, "", tuple(configs), True)
        for name, value in ({"args": chosen, "model": model} | dict.fromkeys(self._library.copies, copy)).items():
            self._memory.write(trainer, name, value, passed.place)
        is_from_scratch = self.is_from_scratch(base)
        self.own_code[trainer] = own_code.of_trainer(trainer.lineage, self._library, from_scratch=is_from_scratch)
        start = len(self._memory.history)
        for config in configs:
            state = leaves.snapshot(self._memory, config, trainer=(model, copy))
            self.takings.append(Taking(config, trainer, base, passed, state, start))
        return True

    def _stand_in(self, trainer: str, argument: Value | None, place: Place) -> Thing:
        """Give the config of a trainer that is given none, or one that is not followed."""
        config = self._memory.new("config", place)
        self.register(config, self._library.trainers[trainer])
        if argument and not same(argument, NONE):
            other = Opaque("a config of a class that is not read", place)
            config.slots[REST] = Opaque(argument.reason, argument.place) if isinstance(argument, Opaque) else other
        return config

    def class_escaped(self, value: Value, cause: Opaque) -> None:
        bases = [
            each for each in (value.lineage if isinstance(value, OwnClass) else [value]) if isinstance(each, Opaque)
        ]
        own = [each for each in bases if each.package == self._library.package]
        if name := self.config_class(value):
            self.class_changes.append((name, cause))
        elif any(each.last in self._library.trainers or each.name == each.package for each in own):
            self.class_changes.append(("", cause))

    def changed_later(self, writes: Sequence[Write]) -> None:
        """Record a generator's writes. By the time that it makes one, its names may stand for any config."""
        fresh = {write.thing for write in writes if write.key is MADE}
        for thing, key, _, place in writes:
            if thing in self.configs and thing not in fresh and (key is REST or key in self._library.deciding):
                self.class_changes.append(("", Opaque("a generator's change to a config", place)))

    def patched(self, owner: Opaque, name: str, value: Value, place: Place) -> None:
        """Record a write to something whose code is not read."""
        library, path = self._library, owner.name.split(".")
        if owner.last == "generation_config":
            self._memory.write(self.any_generation_config, name or REST, value, place)
        elif name == "generation_config" and not is_kind(value, "copy"):
            self._memory.write(self.any_generation_config, REST, value, place)
        elif owner.package == library.package and "()" not in path and {*path, name} & set(library.configs):
            self.class_changes.append(("", Opaque(f"a change to {library.title}'s config class", place)))
        elif owner.package in (library.package, "vllm", "transformers"):
            is_ours = "()" not in path or owner.package == library.package
            is_method = name.startswith(library.sampling_methods) or name in (*library.mixed_methods, "__init__")
            if (is_method and owner.package == library.package) or (is_ours and _SAMPLES.fullmatch(name)):
                self.patches.append((name, value, place))
            elif owner.package == library.package and (name in TELLING or name in library.trainers):
                self.class_changes.append(("", Opaque(f"a write of `{name}` inside {library.title}", place)))

    def is_from_scratch(self, base: Opaque) -> bool:
        """Whether a trainer's base class is a general one, which samples nothing."""
        return base.package != self._library.package or base.last == "Trainer"

    def is_variant(self, taking: Taking) -> bool:
        """Whether a config that has an adapter goes to another of the library's trainers than its own."""
        library, name = self._library, self.configs[taking.config].name
        is_stock = library.trainers.get(taking.base.last) == name and not re.search(library.variants, taking.base.name)
        return not self.is_from_scratch(taking.base) and name in library.well_known and not is_stock
