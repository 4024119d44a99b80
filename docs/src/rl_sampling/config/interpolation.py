"""Resolve one value with OmegaConf, which is given only the keys that the value refers to."""

import json
import operator
import re
import warnings
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

from rl_sampling.config.document import MAX_DEPTH, Leaf, Tree, Unknown
from rl_sampling.config.tree import MISSING, merge, plain, put

MAX_REFERENCES = 1000
MAX_LENGTH = 1000
#: The key in `${key}` or `${oc.select:key}`, up to an index or an inner `${`.
_REFERENCE = re.compile(r"""\$\{\s*(?:oc\.select:\s*['"]?)?(\.*)([\w.-]*)(?=\s*[}\[,$'"])""")


def locate(tree: Tree, name: str) -> tuple[str, Tree | Leaf | None]:
    """The entry under a dotted name, or the leaf on the way there that may stand for a section."""
    entry: Tree | Leaf | None = tree
    reached = []
    for part in filter(None, name.split(".")):
        if not isinstance(entry, dict):
            break
        entry = entry.get(part)
        reached.append(part)
    return ".".join(reached), entry


def resolve(tree: Tree, name: str) -> Leaf | None:
    """The value under a dotted name, with the place where it was written, or None if there is no such key."""
    reached, entry = locate(tree, name)
    if isinstance(entry, dict):
        first = next((child for child in entry.values() if isinstance(child, Leaf)), Leaf(None))
        return first._replace(source=plain(entry))
    if entry is None:
        return None
    value = entry.value
    if isinstance(value, Unknown):
        return entry
    if value == MISSING:
        raise entry.error(f"{reached} is still ???; give it a value, as in {reached}=VALUE")
    if not (isinstance(value, str) and "${" in value):
        return entry._replace(source=value) if reached == name else None
    needed = _Needed(tree, entry, name)
    needed.add(reached, entry, ())
    if needed.unknown:
        return needed.unknown
    try:
        found = _select(json.dumps(plain(needed.tree), default=str, skipkeys=True), name)
    except Exception as error:  # a resolver can raise anything
        raise entry.error(f"{name}: cannot resolve {value}: {str(error).splitlines()[0]}") from None
    return entry._replace(source=found[0]) if found else None


class _Needed:
    """Collects the leaves that a value depends on, and refuses one that expands without bound."""

    def __init__(self, whole: Tree, start: Leaf, name: str) -> None:
        self.whole, self.start, self.name = whole, start, name
        self.tree: Tree = {}
        self.references = 0
        #: A leaf among them whose value only running could give.
        self.unknown: Leaf | None = None

    def add(self, name: str, entry: Tree | Leaf | None, chain: tuple[str, ...]) -> None:
        if entry is None or name in chain:  # OmegaConf reports a missing key or a cycle
            return
        self.references += 1
        if self.references > MAX_REFERENCES or len(chain) > MAX_DEPTH:
            limits = f"{MAX_REFERENCES:,} references, {MAX_DEPTH} deep"
            raise self.start.error(f"{self.name}: the interpolation expands past the limit of {limits}")
        if isinstance(entry, dict):
            for key, child in entry.items():
                self.add(f"{name}.{key}".lstrip("."), child, chain)
            return
        if isinstance(entry.source, Unknown):
            self.unknown = entry
        self.tree = merge(self.tree, put({}, name, entry))
        text = str(entry.value)
        if "${" in text and len(text) > MAX_LENGTH:
            raise entry.error(f"{name}: the interpolation is longer than the limit of {MAX_LENGTH:,} characters")
        for dots, key in _REFERENCE.findall(text):
            base = name.split(".")[: -len(dots)] if dots else []
            self.add(*locate(self.whole, ".".join([*base, key])), (*chain, name))


@lru_cache(maxsize=1024)
def _select(config: str, name: str) -> list[Any]:
    omegaconf, absent = _omegaconf(), object()
    value = omegaconf.select(omegaconf.create(json.loads(config)), name, default=absent, throw_on_missing=True)
    if omegaconf.is_config(value):
        value = omegaconf.to_container(value)
    return [] if value is absent else [value]


@cache
def _omegaconf() -> Any:
    """OmegaConf with NeMo-RL's resolvers. Importing it takes longer than a check, so it waits until needed."""
    from omegaconf import OmegaConf

    with warnings.catch_warnings(action="ignore"):  # this method's name is deprecated after OmegaConf 2.3
        for name, function in {"add": operator.add, "mul": operator.mul, "div": operator.truediv, "max": max}.items():
            OmegaConf.register_new_resolver(name, partial(_arithmetic, function), replace=True)  # type: ignore[arg-type]
    return OmegaConf


def _arithmetic(function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if not (isinstance(a, int | float) and isinstance(b, int | float)):
        raise TypeError("add, mul, div and max take two numbers")
    return function(a, b)
