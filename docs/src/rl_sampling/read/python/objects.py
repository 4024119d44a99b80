"""Attributes and items, and what becomes of a value that is handed to code that is not read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from rl_sampling.read.python.invocation import Invocation
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.memory import MAX_UNROLLED, Memory
from rl_sampling.read.python.modules import Repository
from rl_sampling.read.python.packages import is_trusted, unread_packages
from rl_sampling.read.python.training import Training
from rl_sampling.read.python.values import (
    ABSENT,
    Function,
    Known,
    Method,
    NotPlain,
    Opaque,
    OwnClass,
    Partial,
    Passed,
    Scope,
    Thing,
    Value,
    either,
    holding,
    is_kind,
    may_be_absent,
    or_else,
    parts,
    plain,
    present,
    text_of,
    used_at,
)
from rl_sampling.read.shell.words import Place, Word

_PATH_PARTS = ("parent", "parents", "name", "stem", "suffix")


class Objects(Memory, ABC):
    def __init__(self, script: Path, library: Library, invocation: Invocation) -> None:
        super().__init__(str(script))
        self.repository = Repository(script, unread_packages(library), invocation.python_path)
        self.library, self.invocation = library, invocation
        self.training = Training(self, library)
        #: The few attributes of unread modules that are followed, such as `sys.argv`, by their dotted names.
        self.outside = Thing("scope", Place(str(script), None))
        #: The word behind each value that comes from the command line.
        self.words: dict[Value, Word] = {}
        #: The names of the files that the script writes.
        self.rewritten: set[str] = set()

    @abstractmethod
    def call(self, callee: Value, passed: Passed) -> Value: ...

    @abstractmethod
    def call_later(self, callee: Value, trainer: Thing | None = None) -> None:
        """Record that code which is not read may call this while a trainer runs: that one, or else any."""

    @abstractmethod
    def submodule(self, module: Scope, name: str) -> Value | None: ...

    def lift(self, value: Any, place: Place) -> Value:
        """Turn a result of Python's into a value."""
        if isinstance(value, list | tuple | range):
            return self.listed([self.lift(item, place) for item in value], place)
        return Known(value, place)

    def attribute(self, owner: Value, name: str, place: Place) -> Value:
        if isinstance(owner, Opaque):
            return self._of_opaque(owner, name, place)
        if isinstance(owner, Known):
            if isinstance(owner.value, PurePosixPath) and name in _PATH_PARTS:
                part = getattr(owner.value, name)
                return self.lift(list(part) if name == "parents" else part, place)
            return Method(owner, name)
        if isinstance(owner, Method) and owner.after and isinstance(owner.receiver, Thing):
            found = None if name == "__init__" else self.inherited(owner.receiver, owner.after, name, place)
            return found or Method(owner.receiver, name, owner.after)
        if isinstance(owner, Thing):
            return self._of_thing(owner, name, place)
        if name == "__get__":
            return Partial(Opaque("", place, "types.MethodType"), Passed(place, [owner]))
        unknown = Opaque("an attribute of a function", place)
        is_wrapped = isinstance(owner, Function) and owner.wrapped  # then an attribute such as `remote` may call it
        return holding([owner], unknown.reason, place) if is_wrapped and not name.startswith("__") else unknown

    def _of_opaque(self, owner: Opaque, name: str, place: Place) -> Value:
        if owner.options:
            found = [self.attribute(option, name, place) for option in owner.options if not isinstance(option, Known)]
            if owner.closed and len(found) == len(owner.options):
                return either(found, owner.reason, owner.place)
            held = [option for option in owner.options if not owner.closed and not isinstance(option, Known | Opaque)]
            found = [each for each in found if not isinstance(each, Method) or owner.closed or _is_container(each)]
            if found or held:
                return holding([*found, *(each for each in held if _may_hold(each))], owner.reason, owner.place)
        dotted = f"{owner.name}.{name}"
        if dotted in self.outside.slots:
            return self.outside.slots[dotted]
        if name == "__dataclass_fields__" and self.training.config_class(owner):
            return self.training.field_names(place)
        return Opaque(owner.reason, owner.place, dotted[-200:] if dotted[0] == "." else dotted)

    def _of_thing(self, owner: Thing, name: str, place: Place) -> Value:
        if owner.kind == "dict" and owner.lineage:  # an engine's request, whose keys are its attributes
            return or_else(owner.slots.get(name, ABSENT), Opaque(f"the engine's default for `{name}`", place))
        if owner.kind in ("dict", "list", "parser", "file", "environment"):
            return Method(owner, name)
        if name == "__dict__":
            return self.view(owner, place)
        if name == "__class__" and owner.lineage and not isinstance(owner, OwnClass):
            return owner.lineage[0]
        own = ABSENT if isinstance(owner, OwnClass) else owner.slots.get(name, ABSENT)
        if not may_be_absent(own):
            return own
        given = self.training.attribute(owner, name, place) if owner.kind != "object" else None
        found = given or self.inherited(owner, owner.lineage, name, place)
        if owner.rest and not isinstance(found, Function | Partial):
            found = holding(filter(None, [found, owner.rest]), owner.rest.reason, owner.rest.place)
        return or_else(own, found or self._missing(owner, name, place))

    def _missing(self, owner: Thing, name: str, place: Place) -> Value:
        """Give an attribute that the repository's code has not set."""
        if isinstance(owner, Scope) and (module := self.submodule(owner, name)):
            return module
        if isinstance(owner, OwnClass) and name == "__dataclass_fields__" and self.training.config_class(owner):
            return self.training.field_names(place)
        if name in ("__setattr__", "update", "pop", "setdefault", "train", "add_callback") and not isinstance(
            owner, Scope
        ):
            return Method(owner, name)
        base = next((each.name for each in owner.lineage if isinstance(each, Opaque)), "")
        unknown = Opaque(f"the attribute `{name}`, which only running can give", place, f"{base}.().{name}")
        if any(isinstance(each, OwnClass) and "__getattr__" in each.slots for each in owner.lineage):
            return holding(parts(owner), unknown.reason, place)
        return unknown

    def inherited(self, owner: Thing, lineage: Sequence[Value], name: str, place: Place) -> Value | None:
        """Find an attribute in the repository's classes, and bind it if it is a method."""
        found = next((each.slots[name] for each in lineage if isinstance(each, OwnClass) and name in each.slots), None)
        if isinstance(found, Opaque) and found.options:
            bound = [self._bound(owner, option, place) for option in found.options]
            return holding(bound, found.reason, found.place)
        if isinstance(found, Known) and not _is_plain_class(lineage):
            return Opaque("a member of a class whose base is not read", found.place)
        return found and self._bound(owner, found, place)

    def _bound(self, owner: Thing, found: Value, place: Place) -> Value:
        if not isinstance(found, Function) or found.binding == "staticmethod":
            return found
        if found.binding == "classmethod":
            return Partial(found, Passed(place, [owner.lineage[0]]))
        if isinstance(owner, OwnClass):
            return found
        bound = Partial(found, Passed(place, [owner]))
        return self.call(bound, Passed(place)) if found.binding == "property" else bound

    def view(self, owner: Thing, place: Place) -> Thing:
        """Give `vars(owner)`."""
        return Thing("dict", place, owner.slots, viewed=owner)

    def set_attribute(self, owner: Value, name: str, value: Value, place: Place) -> None:
        if isinstance(owner, Thing) and name == "__dict__":
            self.blur(owner, holding([value], "replaced through `__dict__`", place))
        elif isinstance(owner, Thing) and owner.kind != "list":
            setter = self.inherited(owner, owner.lineage, "__setattr__", place)
            if setter and not isinstance(owner, OwnClass):
                self.call(setter, Passed(place, [Known(name), value]))
            elif setter := self.inherited(owner, owner.lineage, f"{name}.setter", place):
                self.call(setter, Passed(place, [value]))
            else:
                self.write(owner, name, used_at(value, place), place)
        elif isinstance(owner, Opaque):
            self._on_options(owner, lambda option: self.set_attribute(option, name, value, place), place)
            if f"{owner.name}.{name}" in self.outside.slots:
                self.write(self.outside, f"{owner.name}.{name}", value, place)
                return
            self.training.patched(owner, name, value, place)
            self._store_outside(owner, value, place)

    def _on_options(self, owner: Opaque, change: Callable[[Value], object], place: Place) -> None:
        for option in owner.options:
            self.maybe(partial(change, option), "set through a name that may stand for it", place)

    def _store_outside(self, owner: Opaque, value: Value, place: Place) -> None:
        if is_trusted(owner.name, self.library):
            self.call_later(value)
        elif not owner.closed:
            self.escape([value], Opaque("open to change by an object that is not followed", place))

    def item(self, owner: Value, key: Value, place: Place) -> Value:
        if isinstance(owner, Known):
            with suppress(NotPlain, LookupError, TypeError):
                return Known(owner.value[plain(key)], place)
        if isinstance(owner, Opaque):
            found = [self.item(option, key, place) for option in owner.options if isinstance(option, Thing)]
            if owner.closed and found and len(found) == len(owner.options):
                return either(found, owner.reason, owner.place)
            held = [option for option in owner.options if not owner.closed and not isinstance(option, Known)]
            if found or held:
                return holding([*found, *held], owner.reason, owner.place)
            return Opaque(owner.reason, owner.place, f"{owner.name}.[]")
        if not isinstance(owner, Thing) or isinstance(owner, OwnClass):
            return owner if isinstance(owner, OwnClass) else Opaque("an item that only running can give", place)
        if method := self.inherited(owner, owner.lineage, "__getitem__", place):
            return self.call(method, Passed(place, [key]))
        found_here = self.lookup(owner, key, place)
        return Opaque("an item that is not there", place) if found_here is ABSENT else present(found_here)

    def lookup(self, owner: Thing, key: Value, place: Place) -> Value:
        """Give what a container has under a key, which may be `ABSENT`."""
        if owner.kind == "environment" and (name := text_of(key)) and name not in owner.slots and not owner.rest:
            return self.invocation.variable(name, place)
        if isinstance(key, Known) and (owner.kind != "list" or owner.is_exact):
            index = key.value
            if owner.kind == "list" and isinstance(index, int) and index < 0:
                index += len(owner.entries())
            if index in owner.slots:
                return owner.slots[index]
            if owner.kind in ("dict", "list") and not owner.rest:
                return ABSENT
            cause = owner.rest or Opaque("an item that only running can give", place)
            return holding([cause, ABSENT], cause.reason, cause.place)
        cause = key if isinstance(key, Opaque) else Opaque("an item that only running can pick", place)
        options = [ABSENT, *(value for _, value in owner.entries()), *filter(None, [owner.rest])]
        join = either if owner.kind in ("dict", "list") else holding
        return join(options, f"picked by a key that is {cause.reason}" if cause is key else cause.reason, cause.place)

    def set_item(self, owner: Value, key: Value, value: Value, place: Place) -> None:
        if isinstance(owner, Opaque):
            self._on_options(owner, lambda option: self.set_item(option, key, value, place), place)
            self.training.patched(owner, text_of(key), value, place)
            self._store_outside(owner, value, place)
        elif not isinstance(owner, Thing):
            return
        elif method := self.inherited(owner, owner.lineage, "__setitem__", place):
            self.call(method, Passed(place, [key, value]))
        elif isinstance(key, Known) and (owner.kind != "list" or (key.value in owner.slots and value is not ABSENT)):
            self.write(owner, key.value, used_at(value, place), place)
        elif isinstance(key, Opaque) and key.closed and owner.kind != "list":
            self._on_options(key, lambda option: self.set_item(owner, option, value, place), place)
        else:
            self.blur(owner, holding([value], "set under a key that only running can give", place))

    def append(self, owner: Thing, value: Value, place: Place) -> None:
        if owner.is_exact and len(owner.slots) <= MAX_UNROLLED:
            self.write(owner, len(owner.entries()), value, place)
        else:
            self.widen(owner, holding([value], "an item of a list that only running can fill", place))

    def members(self, iterable: Value, place: Place) -> tuple[list[Value], Opaque | None]:
        """Give what iterating yields: items of which some may be absent, and what stands for any others."""
        if not isinstance(iterable, Thing) or iterable.kind not in ("dict", "list"):
            item = self.item(iterable, Opaque("not known", place), place) if isinstance(iterable, Opaque) else None
            cause = item if isinstance(item, Opaque) else Opaque("an item that only running can give", place)
            options = [present(item)] if item else list(parts(iterable))
            return [], item if isinstance(item, Opaque) and item.name else holding(options, cause.reason, cause.place)
        self.spend(len(iterable.slots))
        items = [
            value if iterable.kind == "list" else if_present(value, Known(key, place))
            for key, value in iterable.entries()
        ]
        if len(items) > MAX_UNROLLED:
            return [], holding([*map(present, items), *filter(None, [iterable.rest])], "one of many items", place)
        return items, iterable.rest

    def escape(self, values: Iterable[Value], cause: Opaque) -> None:
        """Hand values to code that is not read. It may change all that they hold, and call any of their functions."""
        for value in self.reachable(values):
            if isinstance(value, Opaque | OwnClass):
                self.training.class_escaped(value, cause)
            if isinstance(value, Thing) and not isinstance(value, Scope) and value.kind not in ("model", "file"):
                self.blur(value, cause)
            if isinstance(value, Function | Partial | OwnClass) or is_kind(value, "object"):
                self.call_later(value)

    def reachable(self, values: Iterable[Value]) -> list[Value]:
        found: list[Value] = list(dict.fromkeys(value for value in values if not isinstance(value, Known)))
        seen = set(found)
        for value in found:
            # A bound method gives its caller no hold on the instance.
            inner = () if isinstance(value, Partial) and isinstance(value.callee, Function) else parts(value)
            fresh = [part for part in dict.fromkeys(inner) if not isinstance(part, Known) and part not in seen]
            seen.update(fresh)
            found += fresh
        self.spend(len(found))
        return found


def if_present(slot: Value, value: Value) -> Value:
    """Give a value that is absent wherever a slot is."""
    return (
        either([value, ABSENT], slot.reason, slot.place) if isinstance(slot, Opaque) and may_be_absent(slot) else value
    )


def _is_container(method: Method) -> bool:
    return isinstance(method.receiver, Thing)


def _may_hold(value: Value) -> bool:
    """Whether an unknown object that holds this could hand it out as an attribute, and have it changed unseen."""
    return is_kind(value, "config", "trainer")


def _is_plain_class(lineage: Sequence[Value]) -> bool:
    """Whether no base could give the constants in a class's body another meaning, as an enum's does."""
    bases = (each.last for each in lineage if isinstance(each, Opaque))
    return all(name in ("ABC", "NamedTuple") or name.endswith(("Config", "Trainer", "Callback")) for name in bases)
