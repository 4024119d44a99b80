"""The digests that the package ships."""

import json
from itertools import pairwise

import pytest

from conformance import digests
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.trees import syntax
from rl_sampling.frameworks.trees.files import TreeFile
from rl_sampling.frameworks.trees.statements import reduce

#: It has what Pythons parse or print differently: f-strings, tuples, empty fields, and text that is not ASCII.
CODE = """
class Sampler:
    async def draw(self, *, top_k=5, **more):
        if f"{self.mode!r:>{width}} " "and" f' {x["\u00e9"]}' == u"\U0001fae9" and not (a, b):
            request = SamplingParams(temperature=lambda: (yield), top_p=[t for t, in more], min_p=1e999)
            logits[:, ids] = -1j
        match more:
            case {"a": None}:
                logits = logits / self.temperature
"""


@pytest.mark.parametrize("system", FRAMEWORKS)
def test_the_digests_are_of_todays_rules_and_releases(system):
    checkout, advice = FRAMEWORKS[system].checkout, f"run `nox -s conformance -- {system} --plan`"
    assert checkout.digests.rules == digests.of_rules(checkout), advice
    assert tuple(checkout.digests.releases) == checkout.releases.VERSIONS, advice


@pytest.mark.parametrize("system", FRAMEWORKS)
def test_a_mark_changes_wherever_its_feature_does(system):
    checkout = FRAMEWORKS[system].checkout
    table, known = checkout.releases, checkout.digests.marks
    blind = [
        (feature, new)
        for index, feature in enumerate(checkout.marks)
        for old, new in pairwise(table.VERSIONS)
        if getattr(table(old), feature) != getattr(table(new), feature)
        and known[old].split()[index] == known[new].split()[index]
    ]
    assert blind == []


def test_a_digest_is_the_same_on_every_python():
    """This value was taken on 3.11, 3.12, 3.13 and 3.14. If the reduction itself changes it, take the digests again."""
    found = reduce(TreeFile("sampler.py", CODE.encode()), {})
    assert [each.subject for each in found] == ["top_k", "*", "temperature", "top_p", "min_p", "*", "temperature"]
    assert syntax.digest([each.digest for each in found]) == "6704b189f9"


@pytest.mark.parametrize("system", FRAMEWORKS)
def test_the_commits_name_only_todays_releases_features_and_parts(system):
    checkout = FRAMEWORKS[system].checkout
    tables, advice = json.loads((checkout.folder / "commits.json").read_bytes()), "run `conformance.history`"
    assert {version for row in tables["commits"] for version in row[2].split()} <= {*checkout.releases.VERSIONS}, advice
    assert {feature for feature, _ in tables["borrowed"]} <= checkout.marks.keys(), advice
    assert {part for row in tables["changes"] for part in row[4]} <= {*checkout.parts, "validation"}, advice
