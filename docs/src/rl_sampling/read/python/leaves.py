"""Turn values into the trees and leaves that a framework's reader takes."""

from pathlib import PurePath
from typing import NamedTuple

from rl_sampling.read import arguments
from rl_sampling.read.document import Leaf, Tree
from rl_sampling.read.python.memory import Memory
from rl_sampling.read.python.values import ABSENT, Known, NotPlain, Opaque, Thing, Value, plain
from rl_sampling.read.shell.words import Gap, Place

#: No sampling value lies deeper in a config.
MAX_DEPTH = 4


class Snapshot(NamedTuple):
    """A config's slots at one moment."""

    slots: dict[str, Value]
    tree: Tree
    rest: Opaque | None
    #: The containers that it holds, each with the field that leads to it.
    inner: dict[Thing, str]
    #: The trainer's model, and its copy of the sampling values.
    trainer: tuple[Value, Thing] | None


def snapshot(memory: Memory, config: Thing, trainer: tuple[Value, Thing] | None = None) -> Snapshot:
    slots = {str(key): _before(value, config.rest) for key, value in config.entries()}
    tree: Tree = {}
    inner: dict[Thing, str] = {}
    for key, value in slots.items():
        seen: list[Thing] = []
        tree[key] = entry(value, config.place, seen)
        inner |= dict.fromkeys(seen, key)
        memory.spend(sum(len(each.slots) for each in seen))
    return Snapshot(slots, tree, config.rest, inner, trainer)


def _before(value: Value, rest: Opaque | None) -> Value:
    """Give what was written before something made every key unknown, since that is reported on its own."""
    if rest and isinstance(value, Opaque) and (value.reason, value.place) == (rest.reason, rest.place):
        written = [option for option in value.options if option is not ABSENT]
        return written[0] if len(written) == 1 else value
    return value


def entry(value: Value, place: Place, seen: list[Thing], depth: int = MAX_DEPTH) -> Tree | Leaf:
    """Give a value's tree or leaf, and add the containers that it holds to `seen`."""
    if isinstance(value, Opaque):
        seen += [option for option in value.options if isinstance(option, Thing) and option.kind in ("dict", "list")]
        return unknown(value)
    if isinstance(value, Known):
        constant = str(value.value) if isinstance(value.value, PurePath) else value.value
        return Leaf(constant, *(value.place if value.place.file else place))
    if not isinstance(value, Thing) or value.kind not in ("dict", "list") or not depth or len(seen) > 1000:
        return unknown(Opaque("an object, and no plain value", getattr(value, "place", place)))
    seen.append(value)
    if value.rest:
        return unknown(value.rest)
    if value.kind == "dict":
        return {str(key): entry(inner, value.place, seen, depth - 1) for key, inner in value.entries()}
    try:
        return Leaf(plain(value), *value.place)
    except NotPlain:
        return unknown(Opaque("a list with an item that only running can give", value.place))


def unknown(value: Opaque) -> Leaf:
    """Give the leaf of an unknown value, at the place where it is used, and name the place of its cause."""
    used = value.used or value.place
    return Leaf(arguments.unknown(Gap(value.reason, value.place), used), *used)
