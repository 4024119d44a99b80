"""The tables of releases."""

import pytest

from rl_sampling import trace
from rl_sampling.evidence import sources
from rl_sampling.frameworks import verl
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.releases import Release, has, varies


class Table(Release):
    VERSIONS = ("0.9", "0.10", "0.11", "1.0")
    gap = has("..0.9 0.11..", "", "")
    size = varies({"0.9": 1, "0.10..": 2}, "", "")


def test_order_comes_from_the_list_and_not_from_the_text():
    assert [(Table(version).gap, Table(version).size) for version in Table.VERSIONS] == [
        (True, 1),
        (False, 2),
        (True, 2),
        (True, 2),
    ]
    assert [[release.version for release in run] for run in Table.ranges()] == [["0.9"], ["0.10"], ["0.11", "1.0"]]


@pytest.mark.parametrize("module", FRAMEWORKS.values(), ids=FRAMEWORKS)
def test_every_feature_has_a_source(module):
    assert {feature.source for feature in module.releases.features().values()} <= sources().keys()


@pytest.mark.parametrize("module", FRAMEWORKS.values(), ids=FRAMEWORKS)
def test_a_release_that_changes_nothing_is_one_more_version(module, monkeypatch):
    table, newest = module.releases, module.releases.newest()
    before = {name: getattr(newest, name) for name in table.features()}
    monkeypatch.setattr(table, "VERSIONS", (*table.VERSIONS, "9.9.9"))
    assert {name: getattr(table.named("9.9.9"), name) for name in table.features()} == before


def test_an_added_release_is_traced_as_the_one_before_it(monkeypatch):
    before = trace(f"verl@{verl.FRAMEWORK.releases.newest()}", {"top_k": 20, "n": 8})
    monkeypatch.setattr(verl.FRAMEWORK.releases, "VERSIONS", (*verl.FRAMEWORK.releases.VERSIONS, "0.100.0"))
    assert trace("verl@0.100.0", {"top_k": 20, "n": 8}) == before
