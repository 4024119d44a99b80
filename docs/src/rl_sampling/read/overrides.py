"""Hydra-style overrides: `key=value`, `+key=value`, `++key=value` and `~key`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read import hydra_values
from rl_sampling.read.document import COMMAND_LINE, MAX_DEPTH, MISSING, Leaf, Tree, Unknown, plain
from rl_sampling.read.environment import NO_EXPORTS, Environment
from rl_sampling.read.hydra_values import NotHydra
from rl_sampling.read.interpolation import locate, resolve, target
from rl_sampling.read.secrets import shown
from rl_sampling.read.tree import find, is_container, merge, put

_FORM = re.compile(r"(\+{0,2}|~)([A-Za-z_][\w.@/-]*)(?:=(.*))?", re.DOTALL)
_WORD = r"[A-Za-z_][\w-]*"
_NAME = re.compile(rf"{_WORD}(?:(?:\.(?:{_WORD}|0|[1-9]\d*))*|(?:/{_WORD})+)", re.ASCII)
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


class Override(NamedTuple):
    prefix: str
    name: str
    text: str = ""
    #: Where it was written.
    file: str = COMMAND_LINE
    line: int | None = None
    #: Set where only running could give the value. `text` is then what stands in the script.
    unknown: Unknown | None = None

    @classmethod
    def parse(cls, argument: str) -> "Override | None":
        """None if the argument does not have the form of an override."""
        match = _FORM.fullmatch(argument)
        if not match or (match[3] is None and match[1] != "~"):
            return None
        if match[2].count(".") > MAX_DEPTH:
            raise Unreadable(COMMAND_LINE, f"a key is nested deeper than the limit of {MAX_DEPTH} levels")
        return cls(match[1], match[2], match[3] or "")

    def __str__(self) -> str:
        return f"~{self.name}" if self.prefix == "~" and not self.text else f"{self.prefix}{self.name}={self.text}"

    @property
    def shown(self) -> str:
        """As it is written, but without a value that may be a secret."""
        return str(self._replace(text=shown(self.text)))

    @property
    def value(self) -> Any:
        return plain(_read(self)[0])

    @property
    def names(self) -> list[str]:
        """The dotted names that it sets: its own or, for `a={b:1,c:2}`, `a.b` and `a.c`."""
        return list(_names(self.name, _read(self)[0])) if "{" in self.text else [self.name]

    def refusal(self, tree: Tree, environment: Environment = NO_EXPORTS) -> "Objection | None":
        """Give Hydra's error for this override, if it has one."""
        entry, fault = _read(self)
        # A decimal comma is left to whoever reads the key, who can say what was meant.
        if fault and not _DECIMAL_COMMA.fullmatch(self.text):
            return Objection(f"Error parsing override '{self.shown}': {fault}.")
        if not _NAME.fullmatch(self.name):
            return Objection(f"Error parsing override '{self.shown}': {self.name} is not the name of a key.")
        try:
            if self.prefix == "~":
                return self._undeletable(tree, environment)
            return self._unsettable(tree, entry, environment)
        except Unreadable as error:
            return Objection(f"Error merging override {self.shown}: {error}")

    def apply(self, tree: Tree) -> Tree:
        """The tree after this override, as if it had whichever prefix Hydra asks for."""
        if self.prefix == "~":
            name = _real_name(tree, self.name)
            return tree if find(tree, name) is None else put(tree, name, None)
        entry = _read(self)[0]
        old = find(tree, self.name) if is_container(entry) else None
        if old is None or not is_container(old):
            return put(tree, self.name, entry)
        if _list_on_the_way(tree, self.name):  # a merge from the top would replace the list
            return put(tree, self.name, merge({self.name: old}, {self.name: entry})[self.name])
        return merge(tree, put({}, self.name, entry))

    def _unsettable(self, tree: Tree, entry: Tree | Leaf, environment: Environment) -> "Objection | None":
        if self.prefix == "+" and _value(tree, self.name, environment) is not None and not is_container(entry):
            return Objection(
                f"Could not append to config. An item is already at '{self.name}'.", self._replace(prefix="")
            )
        old = find(tree, self.name)
        if (item := _list_on_the_way(tree, self.name)) and find(tree, item) is None:
            return Objection(f"Error merging override {self.shown}: the list has no item {item}.")
        if self.prefix == "" and (old is None or (isinstance(old, dict) and _adds(tree, self.name, old, entry))):
            plus = self._replace(prefix="+")
            return Objection(f"Could not override '{self.name}'. To append to your config use {plus.shown}", plus)
        if is_container(entry):
            self.apply(tree)  # raises for a list over a section, or the reverse
        return None

    def _undeletable(self, tree: Tree, environment: Environment) -> "Objection | None":
        value = _value(tree, self.name, environment)
        if value is None:
            return Objection(f"Could not delete from config. '{self.name}' does not exist.")
        expected = self.value if self.text else None
        if expected not in (None, value) and not (isinstance(value, Unknown) or isinstance(expected, Unknown)):
            values = f"{shown(str(value))} and not {shown(str(expected))}"
            message = f"Could not delete from config. The value of '{self.name}' is {values}."
            return Objection(message, self._replace(text=""))
        if _list_on_the_way(tree, self.name) == self.name:
            return Objection(f"Error merging override {self.shown}: an item of a list cannot be deleted.")
        return None


class Objection(NamedTuple):
    """Hydra's error for an override."""

    message: str
    #: What to write instead, if anything.
    instead: Override | None = None


@lru_cache(maxsize=1024)
def _read(override: Override) -> tuple[Tree | Leaf, str]:
    """An override's value and, if Hydra would not parse it, why. It then stays text, which suits a flag's JSON."""
    origin = Leaf(override.unknown or override.text, override.file, override.line)
    try:
        return origin if override.unknown else hydra_values.parse(override.text, origin), ""
    except NotHydra as error:
        return origin, str(error)


def _names(name: str, entry: Tree | Leaf) -> Iterator[str]:
    if isinstance(entry, Leaf) or not entry:
        yield name
    else:
        for key, inner in entry.items():
            yield from _names(f"{name}.{key}", inner)


def _value(tree: Tree, name: str, environment: Environment) -> object:
    """The value that Hydra finds under a name, after interpolation. To Hydra, null and `???` are no value."""
    _, written = locate(tree, name)
    leaf = None if isinstance(written, Leaf) and written.text == MISSING else resolve(tree, name, environment)
    return leaf and leaf.value


def _real_name(tree: Tree, name: str) -> str:
    """The name of a key in the section where it is written, if a reference leads there."""
    *section, key = name.split(".")
    holder = target(tree, tuple(section))
    return ".".join([*holder[0], key]) if holder else name


def _list_on_the_way(tree: Tree, name: str) -> str:
    """The start of a name up to its last index into a list, if it has one."""
    keys = name.split(".")
    for length in range(len(keys) - 1, 0, -1):
        entry = find(tree, ".".join(keys[:length]))
        if isinstance(entry, Leaf) and entry.is_list:
            return ".".join(keys[: length + 1])
    return ""


def _adds(tree: Tree, name: str, section: Tree, entry: Tree | Leaf) -> bool:
    """Whether merging `entry` into a section would add a key at any depth."""
    for key, inner in entry.items() if isinstance(entry, dict) else ():
        if key not in section:
            return True
        found = target(tree, (*name.split("."), key))
        if found and isinstance(found[1], dict) and _adds(tree, f"{name}.{key}", found[1], inner):
            return True
    return False
