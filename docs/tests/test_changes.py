"""The changes between releases tell all that the tables hold, and cite the releases that they speak of."""

from itertools import pairwise

import pytest

from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.evidence import sources
from rl_sampling.frameworks.changes import NO_LONGER, Impact, between, changes, untold
from rl_sampling.frameworks.registry import FRAMEWORKS

each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)


@each_framework
def test_every_change_of_a_feature_is_told(framework):
    table, left_out = FRAMEWORKS[framework].releases, untold(framework)
    missing = []
    for older, newer in pairwise(map(table, table.VERSIONS)):
        told = {name for step in between(framework, older.version, newer.version) for name in step.change.features}
        changed = {name for name in table.features() if getattr(older, name) != getattr(newer, name)}
        missing += [f"{name}@{newer}" for name in changed - told - set(left_out) if f"{name}@{newer}" not in left_out]
    assert missing == [], "tell these in changes.toml"


@each_framework
def test_a_change_names_only_what_exists(framework):
    own = FRAMEWORKS[framework]
    named = {name for change in changes(framework) for name in change.features}
    assert (named | {name.partition("@")[0] for name in untold(framework)}) - own.releases.features().keys() == set()
    assert {path for change in changes(framework) for path in change.paths} <= set(own.adapter.PATHS)
    needs = [word for change in changes(framework) for need in change.needs for word in need.split()]
    ids = {word.removeprefix("finding=") for word in needs if word.startswith("finding=")}
    assert (ids | {change.see for change in changes(framework) if change.see}) - BEHAVIOURS.keys() == set()


@each_framework
def test_a_state_cites_one_of_its_own_releases(framework):
    wrong = []
    for change in changes(framework):
        for index, state in enumerate(change.states):
            if source := sources().get(state.source):
                is_right = source.system != framework or source.at in state.versions
            else:  # the lack of something has no line to cite
                is_right = not state.source and (index == 0 or state.does == NO_LONGER)
            if not is_right:
                wrong.append((change.id, state.source, state.versions[0], state.versions[-1]))
    assert wrong == []


@each_framework
def test_a_harmful_change_says_what_to_write(framework):
    states = [state for change in changes(framework) for state in change.states]
    assert [state for state in states if state.effect in (Impact.SILENT, Impact.STOPS) and not state.write] == []


def test_an_upgrade_has_its_net_changes_worst_first():
    steps = {step.change.id: step for step in between("trl", "0.23.1", "1.9.2")}
    assert "product" in steps["weight"].after.does and "Each token" in steps["weight"].before.does
    assert "colocated by default" in steps["mode"].after.does
    assert (steps["sleep-mode"].after.effect, steps["raw-logprobs"].after.effect) == (Impact.SILENT, Impact.MENDS)
    assert not {"sleep-unsynced", "replay", "defaults"} & steps.keys()  # in between, later and earlier
    ranks = [step.after.effect.rank for step in steps.values()]
    assert ranks == sorted(ranks)
    assert between("trl", "1.9.0", "1.9.2") == []


@each_framework
def test_advice_follows_a_warning(framework):
    """The page hides both from a reader who leaves that state, and finds the advice by its warning."""
    states = [state for change in changes(framework) for state in change.states]
    assert [state for state in states if state.write and state.effect == Impact.NONE] == []
