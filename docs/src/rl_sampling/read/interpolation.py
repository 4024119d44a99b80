"""Resolve `${...}` as OmegaConf does, counting every step, so that no config expands without bound.

OmegaConf parses the expressions. Importing it takes longer than a check, so a plain reference is followed without it.
"""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import MAX_DEPTH, MISSING, Items, Leaf, Tree, Unknown, child, children, plain
from rl_sampling.read.environment import NO_EXPORTS, Environment

MAX_REFERENCES = 1000
#: The characters of all the expressions that one value needs, and of all that they give.
MAX_LENGTH = 5000
#: Resolvers that a framework registers beside OmegaConf's own.
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "mul": operator.mul,
    "div": operator.truediv,
    "max": max,
}
_PLAIN_REFERENCE = re.compile(r"\$\{(\.*[\w-]+(?:\.[\w-]+)*)\}")

#: The keys that lead to an entry.
Address = tuple[str, ...]


def locate(tree: Tree, name: str) -> tuple[str, Tree | Leaf | None]:
    """The entry under a dotted name, or the leaf on the way there that may stand for a section."""
    entry: Tree | Leaf | None = tree
    keys = _keys(name)
    for reached, key in enumerate(keys):
        if not isinstance(entry, dict):
            return ".".join(keys[:reached]), entry
        entry = entry.get(key)
    return name, entry


def resolve(tree: Tree, name: str, environment: Environment = NO_EXPORTS) -> Leaf | None:
    """The value under a dotted name, with the place where it was written, or None if there is no such key.

    What a section or a list holds is left unresolved.
    """
    reached, entry = locate(tree, name)
    if entry is None:
        return None
    if isinstance(entry, dict):
        first = next((each for each in entry.values() if isinstance(each, Leaf)), Leaf(None))
        return first._replace(source=plain(entry))
    if reached == name and "${" not in entry.text and entry.text != MISSING:  # as most values are
        return Leaf(entry.value, entry.file, entry.line)
    try:
        found = _Evaluation(tree, environment).select(_keys(name))
    except _NotKnown as stop:
        return stop.leaf
    except _Missing as stop:
        raise entry.error(f"{stop} is still ???; give it a value, as in {stop}=VALUE") from None
    except _Unresolved as error:
        raise entry.error(f"{reached}: cannot resolve {_first_reference(entry.text) or name}: {error}") from None
    return Leaf(plain(found.entry), entry.file, entry.line) if found else None


def text_at(tree: Tree, name: str, environment: Environment = NO_EXPORTS) -> str:
    """The text under a name, or none if it is absent or cannot be known."""
    with suppress(Unreadable):
        leaf = resolve(tree, name, environment)
        return leaf.value if leaf and isinstance(leaf.value, str) else ""
    return ""


def target(tree: Tree, keys: Address) -> tuple[Address, Tree | Leaf] | None:
    """Where some keys lead once references are followed, and what stands there; None if that cannot be told."""
    try:
        found = _Evaluation(tree, NO_EXPORTS).select(keys)
    except (_NotKnown, _Unresolved):
        return None
    return (found.keys, found.entry) if found else None


class _Unresolved(Exception):
    """OmegaConf would raise, or a limit is passed."""


class _Missing(_Unresolved):
    """The key with this name is `???`."""


class _NotKnown(Exception):
    def __init__(self, leaf: Leaf) -> None:
        self.leaf = leaf


@dataclass(frozen=True)
class _Found:
    """An entry, and the keys that lead to it from the root without passing a reference."""

    keys: Address
    entry: Tree | Leaf
    spend: Callable[[int], None]

    def copied(self) -> Tree | Leaf:
        """The entry, to become part of a larger value."""
        for length in _lengths(self.entry):
            self.spend(length)
        return self.entry

    def __repr__(self) -> str:
        """What a section or a list becomes inside a longer text."""
        return repr(plain(self.copied()))


class _Evaluation:
    """The work for one value, and what is left of its limits."""

    def __init__(self, tree: Tree, environment: Environment) -> None:
        self.tree, self.environment = tree, environment
        self.references = self.characters = 0
        #: The interpolations that are being resolved, the innermost last.
        self.chain: list[Address] = []

    def select(self, keys: Address) -> _Found | None:
        place = _Found((), self.tree, self._spend)
        for key in keys:
            if (entry := child(place.entry, key)) is None:
                return None
            place = self._followed(_Found((*place.keys, key), entry, self._spend))
        return place

    def _followed(self, place: _Found) -> _Found:
        leaf = place.entry
        if isinstance(leaf, dict):
            return place
        if isinstance(leaf.source, Unknown):
            raise _NotKnown(leaf)
        if leaf.text == MISSING:
            raise _Missing(".".join(place.keys))
        if "${" not in leaf.text:
            return place
        if place.keys in self.chain:
            raise _Unresolved(f"{'.'.join(place.keys)} refers to itself")
        if len(self.chain) >= MAX_DEPTH:
            raise _Unresolved(f"it expands past the limit of {MAX_DEPTH} levels")
        self.chain.append(place.keys)
        try:
            if len(leaf.text) < MAX_LENGTH and (reference := _PLAIN_REFERENCE.fullmatch(leaf.text)):
                return self._required(reference[1])
            value = self._evaluated(leaf.text, "configValue", "DEFAULT_MODE")
            return value if isinstance(value, _Found) else _Found(place.keys, _entry(value, leaf), self._spend)
        finally:
            self.chain.pop()

    def _referred(self, name: str) -> _Found | None:
        """Follow a name from the root or, for each leading dot, from one level above the value that is resolved."""
        self.references += 1
        if self.references > MAX_REFERENCES:
            raise _Unresolved(f"it expands past the limit of {MAX_REFERENCES:,} references")
        dots = len(name) - len(name.lstrip("."))
        if dots > len(self.chain[-1]):
            raise _Unresolved(f"{name} starts above the top of the config")
        start = self.chain[-1][:-dots] if dots else ()
        return self.select((*start, *_keys(name)))

    def _required(self, name: str) -> _Found:
        if (place := self._referred(name)) is None:
            raise _Unresolved(f"Interpolation key '{name}' not found")
        return place

    def _evaluated(self, text: str, rule: str, mode: str) -> Any:
        from omegaconf.grammar_visitor import GrammarVisitor

        def on_reference(key: Any, memo: object) -> Any:
            return self._operand(self._required(getattr(key, "raw", key)))  # from OmegaConf 2.4 on, `key` is no text

        def on_resolver(name: str, args: tuple[Any, ...], args_str: object) -> Any:
            return self._spent(self._call(name, args))

        self._spend(len(text))
        try:
            return GrammarVisitor(on_reference, on_resolver, None).visit(_parsed(text, rule, mode))
        except (_Unresolved, _NotKnown, Unreadable):
            raise
        except RecursionError:
            raise _Unresolved("it nests past the limit of Python's stack") from None
        except Exception as error:  # the parser and the resolvers each have their own
            raise _Unresolved(_without_quotations(error)) from None

    def _call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        match name, arguments:
            case "oc.env", (str(variable),) | (str(variable), _):
                return self._variable(variable, *arguments[1:])
            case "oc.decode", (str(text),):
                return self._evaluated(text, "singleElement", "VALUE_MODE")
            case "oc.decode", (None,):
                return None
            case "oc.select", (str(key),) | (str(key), _):
                return self._selected(key, *arguments[1:])
            case _, (int() | float() as a, int() | float() as b) if name in ARITHMETIC:
                return ARITHMETIC[name](a, b)
        if name in ARITHMETIC:
            raise _Unresolved(f"{name} takes two numbers")
        raise _Unresolved(f"{name} is not a call of oc.select, oc.env, oc.decode, {', '.join(ARITHMETIC)}")

    def _variable(self, name: str, *default: Any) -> str | None:
        """Give a variable of the launch's environment, or else the default as text."""
        value = self.environment.get(name)
        if isinstance(value, Unknown):
            raise _NotKnown(Leaf(value))
        if value is not None:
            return value
        if not default:
            raise _Unresolved(f"Environment variable '{name}' not found")
        return None if default[0] is None else str(default[0])

    def _selected(self, name: str, default: Any = None) -> Any:
        try:
            place = self._referred(name)
        except _Missing:
            return default
        return self._operand(place) if place else default

    def _operand(self, place: _Found) -> Any:
        """A scalar as its value. A section or a list stays a place, since what it holds may refer to its neighbours."""
        if isinstance(place.entry, dict) or place.entry.is_list:
            return place
        return self._spent(place.entry.value)

    def _spent(self, value: Any) -> Any:
        if isinstance(value, str | int):
            self._spend(len(str(value)))
        return value

    def _spend(self, characters: int) -> None:
        self.characters += characters
        if self.characters > MAX_LENGTH:
            raise _Unresolved(f"it expands past the limit of {MAX_LENGTH:,} characters")


def _first_reference(text: str) -> str:
    """Give the start of an expression, up to the text or the default that may be a secret."""
    match = re.search(r"(\$\{(oc\.env:|oc\.select:)?[\w.\[\]-]{0,60}(:(?=\$))?){1,3}\}*", text)
    return (match[0] if match[0].endswith("}") else f"{match[0]}...") if match else ""


def _without_quotations(error: Exception) -> str:
    """Give an error's first line. The parser's quote the text that they stumble on, which may be a variable's."""
    return re.sub(r"""['"].*""", "...", str(error).partition("\n")[0][:200])


@lru_cache(maxsize=1024)
def _keys(name: str) -> Address:
    """`a.b[0]` has the keys `a`, `b` and `0`."""
    return tuple(re.findall(r"[^.\[\]]+", name))


@lru_cache(maxsize=256)
def _parsed(text: str, rule: str, mode: str) -> Any:
    from omegaconf.grammar_parser import parse

    return parse(text, rule, mode)


def _entry(value: Any, origin: Leaf) -> Tree | Leaf:
    if isinstance(value, _Found):
        return value.copied()
    if isinstance(value, dict):
        return {str(key): _entry(inner, origin) for key, inner in value.items()}
    return origin._replace(source=Items(_entry(each, origin) for each in value) if isinstance(value, list) else value)


def _lengths(entry: Tree | Leaf) -> Iterator[int]:
    """The length of each key and value in an entry, one at a time, so that counting can stop at a limit."""
    yield len(entry.text) if isinstance(entry, Leaf) else 0
    for key, inner in children(entry):
        yield len(key) + 1
        yield from _lengths(inner)
