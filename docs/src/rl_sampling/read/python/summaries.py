"""Stop following a long function again and again: follow it once for any arguments, and reuse what that showed."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from rl_sampling.read.python.memory import Write
from rl_sampling.read.python.objects import Objects
from rl_sampling.read.python.values import MADE, REST, Function, Known, Opaque, Passed, Thing, Value, holding, is_kind

#: A function is followed call by call until it has taken this many steps, or as many as the second in all.
_LONG, _TOO_OFTEN = 300, 10_000
_REASON = "set in a long function that is called many times"


class _Summary(NamedTuple):
    #: Its writes to anything that was there before the call.
    writes: list[Write]
    changes_arguments: bool
    #: What its result may hold of those things.
    results: list[Value]


class Summaries:
    def __init__(self, run: Objects) -> None:
        self._run = run
        self._costs: Counter[object] = Counter()
        self._long: Counter[object] = Counter()
        self._known: dict[object, _Summary] = {}

    def call(self, function: Function, passed: Passed, follow: Callable[[Passed], Value]) -> Value:
        run, node = self._run, function.node
        if self._long[node] < 2 and self._costs[node] < _TOO_OFTEN:
            before = run.steps
            result = follow(passed)
            self._costs[node] += run.steps - before
            self._long[node] += run.steps - before > _LONG
            return result
        # Data is replaced by a stand-in. What has methods, or is a config, has to be itself.
        kept = {key: value for key, value in [*enumerate(passed.args), *passed.keywords.items()] if self._acts(value)}
        key = (
            node,
            function.scope,
            len(passed.args),
            *passed.keywords,
            *((at, *self._actors(each)) for at, each in kept.items()),
        )
        if key not in self._known:
            self._known[key] = self._summary(passed, kept, follow)
        summary = self._known[key]
        data = [value for value in passed.all() if value not in kept.values()]
        run.loosen(summary.writes, _REASON, passed.place)
        if summary.changes_arguments:
            run.escape(data, Opaque(_REASON, passed.place))
        name = getattr(node, "name", "lambda")
        return holding([*summary.results, *data], f"the result of `{name}`, which is called many times", passed.place)

    def _actors(self, value: Value) -> list[Value]:
        found = self._run.reachable([value])
        return [each for each in found if not isinstance(each, Opaque) and not is_kind(each, "dict", "list")]

    def _acts(self, value: Value) -> bool:
        return not isinstance(value, Known) and bool(self._actors(value))

    def _summary(self, passed: Passed, kept: dict[object, Value], follow: Callable[[Passed], Value]) -> _Summary:
        run, place = self._run, passed.place
        probe = Thing("dict", place)
        data = holding([probe], "an argument of a function that is called many times", place)
        probe.slots[REST] = data
        args = [kept.get(at, data) for at in range(len(passed.args))]
        keywords = {name: kept.get(name, data) for name in passed.keywords}
        region, start = run.region(), len(run.history)
        result = follow(Passed(place, args, keywords, passed.more and data, passed.rest and data))
        held = run.reachable([result])
        run.undo(region)
        fresh = {probe, *run.made_since(start)}
        writes = {(write.thing, write.key): write for write in run.history[start:] if write.thing not in fresh}
        blurred = [each._replace(value=holding([each.value], _REASON, each.place)) for each in writes.values()]
        changes_arguments = any(write.thing is probe and write.key is not MADE for write in run.history[start:])
        return _Summary(
            blurred, changes_arguments, [each for each in held if not isinstance(each, Opaque) and each not in fresh]
        )
