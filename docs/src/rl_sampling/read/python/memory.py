"""All that a program can change, kept so that both sides of an undecided branch can be followed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeVar

from rl_sampling.errors import Unreadable
from rl_sampling.read.python.values import (
    ABSENT,
    MADE,
    NONE,
    REST,
    Kind,
    Known,
    Opaque,
    Special,
    Thing,
    Value,
    either,
    holding,
    is_kind,
    may_be_absent,
    same,
)
from rl_sampling.read.shell.words import Place

MAX_STEPS = 500_000
#: A loop over more items is followed as one of unknown length.
MAX_UNROLLED = 200
BRANCH = "set under a test that only running can decide"
LOOP = "set in a loop that only running can follow"
GENERATOR = "set in a generator"
_EARLY_TURNS = 2

T = TypeVar("T", bound=Thing)
#: The slots that one path has changed, with their values at its end.
Changes = dict[tuple[Thing, Any], Value]


class PastLimit(Unreadable):
    pass


class TooLong(Exception):
    pass


class Write(NamedTuple):
    thing: Thing
    key: Any
    value: Value
    place: Place


class _Loosened(NamedTuple):
    thing: Thing
    old: Value
    new: Value


@dataclass
class Region:
    """A stretch of code with several ways out, such as a function with its `return` statements."""

    #: The length of the journal at its start.
    mark: int
    paths: list[Changes] = field(default_factory=list)


class Memory:
    def __init__(self, file: str) -> None:
        self._file, self.steps = file, 0
        #: The step at which the call that is being followed is given up, if there is one.
        self.deadline: int | None = None
        #: The old values, with which the current path is undone.
        self._journal: list[tuple[Thing, Any, Value]] = []
        #: Every write, on any path.
        self.history: list[Write] = []
        #: What generators write. Their code runs bit by bit, as their callers ask.
        self.suspended: dict[tuple[Thing, Any], Write] = {}

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.deadline and self.steps > self.deadline:
            raise TooLong
        if self.steps > MAX_STEPS:
            raise PastLimit(self._file, f"following it takes more than the limit of {MAX_STEPS:,} steps")

    def made(self, thing: T) -> T:
        self.write(thing, MADE, NONE, thing.place)
        return thing

    def new(self, kind: Kind, place: Place, entries: Iterable[tuple[Any, Value]] = ()) -> Thing:
        thing = Thing(kind, place, dict(entries))
        self.spend(len(thing.slots))
        return self.made(thing)

    def as_made(self, thing: Thing) -> Thing:
        """Give a thing that nothing else refers to yet as if it had been made whole, so that no undoing empties it."""
        return self.new(
            thing.kind, thing.place, ((key, value) for key, value in thing.slots.items() if key is not MADE)
        )

    def listed(self, items: Iterable[Value], place: Place, rest: Value | None = None) -> Thing:
        return self.new("list", place, [*enumerate(items), *([(REST, rest)] if rest else [])])

    def write(self, thing: Thing, key: Any, value: Value, place: Place) -> None:
        thing = thing.viewed or thing
        if thing.kind == "list" and not isinstance(key, int | Special):
            return  # Python would raise, so this list is not the thing that was meant
        self.history.append(Write(thing, key, value, place))
        self._set(thing, key, value)

    def blur(self, thing: Thing, cause: Opaque) -> None:
        """Record that any slot of a thing may have been set or removed."""
        self.spend(len(thing.slots))
        for key, value in thing.entries():
            self.write(thing, key, holding([value, ABSENT, cause], cause.reason, cause.place), cause.place)
        self.widen(thing, cause)

    def widen(self, thing: Thing, cause: Opaque) -> None:
        """Record that a thing may have more slots than are known."""
        first = thing.rest or cause
        self.write(thing, REST, holding([first, cause], first.reason, first.place), cause.place)

    def _set(self, thing: Thing, key: Any, value: Value) -> None:
        self._journal.append((thing, key, thing.slots.get(key, ABSENT)))
        _put(thing, key, value)

    def region(self) -> Region:
        return Region(len(self._journal))

    def leave(self, region: Region) -> None:
        """Record the current path as one of a region's ways out."""
        recent = self._journal[region.mark :]
        self.spend(len(recent) // 8)
        region.paths.append({(thing, key): thing.slots.get(key, ABSENT) for thing, key, _ in recent})

    def undo(self, region: Region) -> None:
        while len(self._journal) > region.mark:
            _put(*self._journal.pop())

    def keep(self, region: Region, things: Collection[Thing]) -> None:
        """Make what a region did to these things last, even if the path that it is on is undone."""
        self._journal[region.mark :] = [entry for entry in self._journal[region.mark :] if entry[0] not in things]

    def forget(self, region: Region, start: int, thing: Thing) -> None:
        """Drop the records of how a thing came to its present state, since nothing can see an earlier one."""
        self.keep(region, {thing})
        self.history[start:] = [write for write in self.history[start:] if write.thing is not thing]

    def made_since(self, start: int) -> list[Thing]:
        return [write.thing for write in self.history[start:] if write.key is MADE]

    def rejoin(self, region: Region, place: Place, *, goes_on: bool) -> bool:
        """Join the paths that left a region early with the one that reached its end, if any did."""
        if not region.paths:
            return goes_on
        if goes_on:
            self.leave(region)
        return self.merge(region, place)

    def merge(self, region: Region, place: Place) -> bool:
        """Go on from all of a region's ways out at once. Give whether there is any."""
        self.undo(region)
        self.spend(sum(map(len, region.paths)) * len(region.paths) // 16)
        for thing, key in dict.fromkeys(slot for path in region.paths for slot in path):
            paths = [path for path in region.paths if (thing, MADE) in path] or region.paths
            old = thing.slots.get(key, ABSENT)
            self._set(thing, key, _joined(thing, key, [path.get((thing, key), old) for path in paths], BRANCH, place))
        return bool(region.paths)

    def fork(self, sides: Sequence[Callable[[], bool]], place: Place) -> bool:
        """Follow each side from the same state. Each gives whether its end is reached, and so does this."""
        region = self.region()
        for side in sides:
            if side():
                self.leave(region)
            self.undo(region)
        return self.merge(region, place)

    def choose(self, sides: Sequence[Callable[[], Value]], place: Place) -> Value:
        """Give the value of one of several expressions."""
        results: list[Value] = []

        def side(evaluate: Callable[[], Value]) -> bool:
            results.append(evaluate())
            return True

        self.fork([partial(side, each) for each in sides], place)
        return either(results, "chosen by a test that only running can decide", place)

    def maybe(self, code: Callable[[], object], reason: str, place: Place) -> list[_Loosened]:
        """Follow code that may run in part or not at all."""
        region, start = self.region(), len(self.history)
        code()
        self.undo(region)
        return self.loosen(self.history[start:], reason, place)

    def loosen(self, writes: Sequence[Write], reason: str, place: Place) -> list[_Loosened]:
        """Take any of these writes to have happened, or not."""
        self.spend(len(writes))
        found = []
        for thing, key, value, written in writes:
            old = thing.slots.get(key, ABSENT)
            found.append(_Loosened(thing, old, _joined(thing, key, [old, value], reason, written or place)))
            self._set(thing, key, found[-1].new)
        return found

    def suspend(self, writes: Sequence[Write]) -> None:
        """Record that these writes may happen again after any later statement, with other values."""
        fresh = {write.thing for write in writes if write.key is MADE}
        for thing, key, value, place in writes:
            if thing not in fresh:
                self.suspended[thing, key] = Write(thing, key, holding([value], GENERATOR, place), place)

    def repeat(self, body: Callable[[], object], place: Place) -> None:
        """Follow a loop's body until a further turn could tell nothing new."""
        first = len(self.history)
        for turn in count():
            start = len(self.history)
            changes = self.maybe(body, LOOP, place)
            # Each turn may make new things for the next to change, so those count only in the first few.
            is_early = turn < _EARLY_TURNS
            fresh = set(self.made_since(start if is_early else first))
            older = [each for each in changes if each.thing not in fresh]
            if not any(_is_less_known(*each) or (is_early and _gains_a_thing(each)) for each in older):
                return


def _put(thing: Thing, key: Any, value: Value) -> None:
    if value is ABSENT:
        thing.slots.pop(key, None)
    else:
        thing.slots[key] = value


def _joined(thing: Thing, key: Any, values: list[Value], reason: str, place: Place) -> Value:
    """Join a slot's values. A variable that is not bound cannot be read, so such a path does not count."""
    if thing.kind == "scope" or key is MADE or key is REST:
        values = [value for value in values if value is not ABSENT] or values
    return either(values, reason, place)


def _is_less_known(thing: Thing, old: Value, new: Value) -> bool:
    if isinstance(old, Opaque) and isinstance(new, Opaque):
        if may_be_absent(new) != may_be_absent(old):
            return True
        # Only constants are counted, since each turn of a loop may make new things.
        return old.closed and (not new.closed or _constants(new) > _constants(old))
    return not same(old, new) and not (old is ABSENT and thing.kind == "scope")


def _constants(value: Opaque) -> int:
    return sum(isinstance(option, Known) for option in value.options)


def _gains_a_thing(change: _Loosened) -> bool:
    if not isinstance(change.old, Opaque) or not isinstance(change.new, Opaque):
        return False
    return any(is_kind(each, "config", "dict", "object") for each in {*change.new.options} - {*change.old.options})
