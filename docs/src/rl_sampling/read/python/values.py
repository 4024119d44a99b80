"""What an expression may stand for."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from rl_sampling.read.python.source import Code
from rl_sampling.read.shell.words import OUTSIDE, Place

#: The most constants that an `Opaque` keeps as its options.
MAX_CONSTANTS = 8


class Special(Enum):
    #: The slot that stands for all the keys or items that are not known.
    REST = "rest"
    #: The slot that a thing has on the paths where it was made.
    MADE = "made"


REST, MADE = Special.REST, Special.MADE


@dataclass(frozen=True, eq=False)
class Known:
    """A constant that cannot be changed in place."""

    value: Any
    place: Place = OUTSIDE
    #: Whether it keeps its place when it is passed on, as a flag does.
    pinned: bool = False


#: In place of a key, an attribute or an item that is not there.
ABSENT = Known(NotImplemented)
NONE = Known(None)


@dataclass(frozen=True, eq=False)
class Opaque:
    """A value that only running could give."""

    #: As a phrase that follows "it is", with the place that it speaks of.
    reason: str
    place: Place
    #: For something from a module that is not read: its dotted name. A call's result has `()` after the package.
    name: str = ""
    #: What it may be, or hold.
    options: "tuple[Value, ...]" = ()
    #: Whether it is surely one of the options.
    closed: bool = False
    #: Where it was last stored or passed on.
    used: Place | None = None

    @property
    def package(self) -> str:
        return self.name.partition(".")[0]

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]


Kind = Literal[
    "dict", "list", "object", "scope", "class", "config", "trainer", "copy", "model", "parser", "file", "environment"
]


@dataclass(eq=False, repr=False)
class Thing:
    """Anything that can be changed in place. A list's keys are its indexes, and a tuple or a set is a list too."""

    kind: Kind
    place: Place
    slots: "dict[Any, Value]" = field(default_factory=dict)
    #: For an instance: its classes, in the order in which they are searched.
    lineage: "Sequence[Value]" = ()
    #: For the result of `vars`: the thing whose slots these are.
    viewed: "Thing | None" = None

    def entries(self) -> "list[tuple[Any, Value]]":
        own = [(key, value) for key, value in self.slots.items() if not isinstance(key, Special)]
        return sorted(own, key=lambda entry: entry[0]) if self.kind == "list" else own

    @property
    def rest(self) -> "Opaque | None":
        """What stands for the keys or items that it may have beside its entries."""
        if REST in self.slots:
            return blurred(self.slots[REST])
        if self.viewed and self.viewed.kind in ("config", "trainer"):
            return Opaque("a copy of all the fields of a config", self.place)
        return None

    @property
    def is_exact(self) -> bool:
        """Whether it is known which keys it has."""
        return not self.rest and not any(map(may_be_absent, self.slots.values()))


@dataclass(eq=False, repr=False, kw_only=True)
class Scope(Thing):
    """The variables of a module, a class's body or one call."""

    source: Code
    parent: "Scope | None" = None
    #: The scopes of the names that are declared `global` or `nonlocal`.
    shared: "dict[str, Scope]" = field(default_factory=dict)

    def chain(self) -> "Iterator[Scope]":
        """List this scope and those around it, up to the module's."""
        yield self
        if self.parent:
            yield from self.parent.chain()

    @property
    def module(self) -> "Scope":
        return self.parent.module if self.parent else self

    def at(self, node: ast.expr | ast.stmt | ast.keyword) -> Place:
        return self.source.place(node.lineno)


@dataclass(eq=False, repr=False, kw_only=True)
class OwnClass(Scope):
    """A class of the repository's. Its `lineage` starts with itself."""

    node: ast.ClassDef
    is_dataclass: bool = False


@dataclass(frozen=True, eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    defaults: "Mapping[str, Value]"
    #: How it is bound when it is found in a class.
    binding: Literal["instance", "staticmethod", "classmethod", "property"] = "instance"
    #: Whether a decorator that is not read stands between it and its callers.
    wrapped: bool = False


class Passed(NamedTuple):
    """The arguments of a call."""

    place: Place
    args: "Sequence[Value]" = ()
    keywords: "Mapping[str, Value]" = MappingProxyType({})
    #: What is unpacked with `*` and with `**`, where that is not known.
    more: Opaque | None = None
    rest: Opaque | None = None

    def get(self, position: int, name: str = "") -> "Value | None":
        """Give one argument, or None if it is surely not passed."""
        if position < len(self.args):
            return self.args[position]
        return self.keywords.get(name) or self.more or self.rest

    def all(self) -> "list[Value]":
        return [*self.args, *self.keywords.values(), *filter(None, (self.more, self.rest))]


@dataclass(frozen=True, eq=False)
class Partial:
    """Something callable with its first arguments, such as a function that is bound to an instance."""

    callee: "Value"
    passed: Passed


@dataclass(frozen=True, eq=False)
class Method:
    """A method that is not the repository's own, of a constant or a thing."""

    receiver: Known | Thing
    name: str
    #: For `super()` and its methods: the classes that are left to search.
    after: "Sequence[Value]" = ()


Value = Known | Opaque | Thing | Function | Partial | Method


class NotPlain(Exception):
    """A value is not made of constants alone."""


def plain(value: Value, depth: int = 4) -> Any:
    """Give a constant, or a list of constants, as Python has it."""
    if isinstance(value, Known) and value is not ABSENT:
        return value.value
    if isinstance(value, Thing) and value.kind == "list" and value.is_exact and depth and len(value.slots) < 100:
        return [plain(item, depth - 1) for _, item in value.entries()]
    raise NotPlain


def text_of(value: Value | None) -> str:
    """Give a known string, or else an empty one."""
    return value.value if isinstance(value, Known) and isinstance(value.value, str) else ""


def without_arguments(callee: Value) -> Value:
    """Give what is called in the end, behind any `Partial`."""
    while isinstance(callee, Partial):
        callee = callee.callee
    return callee


def is_kind(value: Value | None, *kinds: Kind) -> bool:
    return isinstance(value, Thing) and value.kind in kinds


def same(one: Value, other: Value) -> bool:
    if isinstance(one, Known) and isinstance(other, Known):
        return type(one.value) is type(other.value) and one.value == other.value
    if isinstance(one, Opaque) and isinstance(other, Opaque) and one.name and not one.options:
        return one.name == other.name and not other.options
    return one is other


def either(values: Iterable[Value], reason: str, place: Place) -> Value:
    """Join the values that something has on different paths."""
    given = list(values)
    if all(same(given[0], other) for other in given[1:]):
        return given[0]
    options: dict[object, Value] = {}
    closed = True
    for value in given:
        is_choice = isinstance(value, Opaque) and (value.options or not value.name)
        if isinstance(value, Opaque) and is_choice:
            closed = closed and value.closed
        for option in value.options if isinstance(value, Opaque) and is_choice else (value,):
            options.setdefault(_identity(option), option)
    constants = [key for key, option in options.items() if isinstance(option, Known) and option is not ABSENT]
    for key in constants[MAX_CONSTANTS:]:
        del options[key]
        closed = False
    # Why one of the values is not known says more than that there are several.
    cause = next((each for each in given if isinstance(each, Opaque) and not each.closed), Opaque(reason, place))
    return Opaque(cause.reason, cause.place, options=tuple(options.values()), closed=closed)


def _identity(value: Value) -> object:
    if isinstance(value, Known):
        return type(value.value), value.value
    return value.name if isinstance(value, Opaque) else value


def holding(values: Iterable[Value], reason: str, place: Place) -> Opaque:
    """Give an unknown value that may be, or hold, any of these."""
    joined = either([Opaque(reason, place), *values], reason, place)
    assert isinstance(joined, Opaque)
    return joined


def blurred(value: Value) -> Opaque:
    return value if isinstance(value, Opaque) else holding([value], "not followed", getattr(value, "place", OUTSIDE))


def may_be_absent(value: Value) -> bool:
    return value is ABSENT or (isinstance(value, Opaque) and ABSENT in value.options)


def present(value: Value) -> Value:
    """Give what a slot holds if it is there."""
    if not isinstance(value, Opaque) or ABSENT not in value.options:
        return value
    options = tuple(option for option in value.options if option is not ABSENT)
    return options[0] if value.closed and len(options) == 1 else replace(value, options=options)


def or_else(value: Value, default: Value) -> Value:
    """Give what a slot holds, or a default where it is absent."""
    if isinstance(value, Opaque) and may_be_absent(value):
        return either([present(value), default], value.reason, value.place)
    return default if value is ABSENT else value


def used_at(value: Value, place: Place) -> Value:
    """Give a value the place at which it is stored or passed on, which a finding then points at."""
    if isinstance(value, Known) and not value.pinned and value is not ABSENT:
        return Known(value.value, place)
    if isinstance(value, Opaque):
        return Opaque(value.reason, value.place, value.name, value.options, value.closed, place)
    return value


def truth(value: Value) -> bool | None:
    """Decide a test, or give None."""
    if isinstance(value, Known):
        return bool(value.value)
    if isinstance(value, Opaque):
        answers = {truth(option) for option in value.options}
        return answers.pop() if value.closed and len(answers) == 1 else None
    if isinstance(value, Thing) and value.kind in ("dict", "list"):
        if not all(may_be_absent(item) for _, item in value.entries()):
            return True
        return False if value.is_exact else None
    is_sized = isinstance(value, Thing) and value.kind in ("object", "copy", "environment")
    return None if is_sized or isinstance(value, Method) else True


def parts(value: Value) -> Iterator[Value]:
    """List what a value directly holds. A scope's variables are not held by those who have its functions."""
    if isinstance(value, Opaque):
        yield from value.options
    elif isinstance(value, Partial):
        yield from (value.callee, *value.passed.all())
    elif isinstance(value, Thing) and value.kind in ("dict", "list", "object"):
        yield from value.slots.values()
