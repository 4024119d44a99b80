"""What an upgrade changes, in sentences. Each framework has them in a `changes.toml` beside its table of releases.

A change is one topic, with a state for each way in which releases treat it. Two releases differ in it if their states
do, so a fault that came and went between them is not told. Each table of the file is a change, in one of three forms:

- `states` lists them. Each has `for` (see `model.scope`), `does` and `source`, and replaces the earlier ones in its
  releases. `features` names the features that it tells.
- `feature` names a feature that releases have or lack, whose own sentence and source are used.
- `hazard` names a hazard, whose own words are used.

A state, or a change of the second form, may add `effect` and `write`. `minor` lists features that need neither.
`untold` lists features, or `feature@version` for one step, whose changes no reader need know of.
"""

import inspect
import tomllib
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.behaviour import Behaviour
from rl_sampling.model.releases import Release
from rl_sampling.model.scope import versions_in

#: The sentence for the releases that lack a feature or a hazard. It is told only to a reader who leaves one.
NO_LONGER = "This is no longer so."


class Impact(Enum):
    """What an upgrade into a state can do to a config that was not touched, worst first."""

    SILENT = "Runs can silently go wrong."
    DIFFERS = "Runs change."
    STOPS = "Runs can stop."
    MENDS = "A fault is mended."
    NONE = ""

    @property
    def rank(self) -> int:
        return list(Impact).index(self)


class TopicState(NamedTuple):
    versions: tuple[str, ...]
    does: str
    #: The label of a source in one of these releases. Only the lack of something has none.
    source: str = ""
    effect: Impact = Impact.NONE
    #: What to write after an upgrade into it.
    write: str = ""


class Topic(NamedTuple):
    id: str
    states: Sequence[TopicState]
    features: Sequence[str]
    title: str = ""
    #: The id of the behaviour that explains it.
    see: str = ""
    #: It bears on a config that takes one of these paths and meets each of `needs`; see `check.upgrade`.
    paths: Sequence[str] = ()
    needs: Sequence[str] = ()

    @property
    def worst(self) -> Impact:
        return min((state.effect for state in self.states), key=lambda effect: effect.rank)

    def state_in(self, version: str) -> TopicState:
        return next(state for state in self.states if version in state.versions)


class Difference(NamedTuple):
    """A change, as one upgrade meets it."""

    change: Topic
    before: TopicState
    after: TopicState
    #: The release from which the later state has held.
    since: str


def between(framework: str, older: str, newer: str) -> list[Difference]:
    """Return what differs between two releases, worst first."""
    versions = FRAMEWORKS[framework].releases.within(f"{older}..{newer}")
    steps = []
    for change in changes(framework):
        before, after = change.state_in(older), change.state_in(newer)
        if before != after:
            *_, since = takewhile(after.versions.__contains__, reversed(versions))
            steps.append(Difference(change, before, after, since))
    return sorted(steps, key=lambda step: step.after.effect.rank)


@cache
def changes(framework: str) -> list[Topic]:
    """Return a framework's changes, in the order of the worst that each can do."""
    table, written = FRAMEWORKS[framework].releases, _file(framework)
    rows = {id: row for id, row in written.items() if isinstance(row, dict)}
    rows |= {name.replace("_", "-"): {"feature": name} for name in written.get("minor", [])}
    behaviours = {each.id: each for each in FRAMEWORKS[framework].behaviours}
    found = [
        _of_hazard(id, behaviours[row["hazard"]], table) if "hazard" in row else _change(id, row, table)
        for id, row in rows.items()
    ]
    return sorted(found, key=lambda change: change.worst.rank)


def untold(framework: str) -> list[str]:
    return list(_file(framework).get("untold", []))


@cache
def _file(framework: str) -> dict[str, Any]:
    file = Path(inspect.getfile(FRAMEWORKS[framework].releases)).with_name("changes.toml")
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def _change(id: str, row: Mapping[str, Any], table: type[Release]) -> Topic:
    rest = dict(row)
    if name := rest.pop("feature", ""):
        feature = table.features()[name]
        own = {"for": name, "does": f"{feature.about.rstrip('.')}.", "source": feature.source}
        own |= {key: rest.pop(key) for key in ("source", "effect", "write") if key in rest}
        rest |= {"states": [own], "features": [name]}
    states = _states(rest.pop("states"), table)
    return Topic(id, states, rest.pop("features", []), **rest)


def _of_hazard(id: str, behaviour: Behaviour, table: type[Release]) -> Topic:
    hazard = behaviour.hazard
    assert hazard is not None
    source = hazard.source or table.features()[hazard.feature].source
    state = {"for": hazard.feature, "does": hazard.what, "source": source, "effect": "silent", "write": hazard.instead}
    needs = [f"finding={behaviour.id}"]
    return Topic(id, _states([state], table), [hazard.feature], behaviour.title, behaviour.id, needs=needs)


def _states(rows: Sequence[Mapping[str, str]], table: type[Release]) -> list[TopicState]:
    """Give each release the last state that holds it. Those that none holds share one more."""
    owners = {version: index for index, row in enumerate(rows) for version in versions_in(row["for"], table)}
    states = [
        TopicState(
            versions=tuple(version for version in table.VERSIONS if owners.get(version) == index),
            does=row["does"],
            source=row.get("source", ""),
            effect=Impact[row.get("effect", "none").upper()],
            write=row.get("write", ""),
        )
        for index, row in enumerate(rows)
    ]
    if others := tuple(version for version in table.VERSIONS if version not in owners):
        was_a_fault = states[-1].effect in (Impact.SILENT, Impact.STOPS)
        states.append(TopicState(others, NO_LONGER, effect=Impact.MENDS if was_a_fault else Impact.NONE))
    return states
