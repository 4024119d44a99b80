"""Replay what upstream's real code did, and hold the site's word "run" to it, with no torch and no network."""

from collections import defaultdict

import pytest

from conformance import environment, fingerprint, recording, replay, ties
from conformance.probing import SYSTEMS
from rl_sampling.engines import sglang, vllm
from rl_sampling.evidence import sources
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model import filters

ROWS = defaultdict(list)
for system in SYSTEMS:
    for row in recording.rows(system):
        ROWS[system, row["behaviour"]].append(row)


@pytest.mark.parametrize(("system", "behaviour"), ROWS)
def test_adapters_agree(system, behaviour):
    found = replay.disagreements(system, ROWS[system, behaviour])
    assert not found, replay.summary(found)


@pytest.mark.parametrize(
    ("owner", "name", "wrong", "key"),
    [
        (vllm, "FLOOR", 0.001, ("vllm", "temperature-floor")),
        (vllm, "MinP", lambda value: filters.MinP(0), ("vllm", "filter-order")),
        (sglang, "Penalty", lambda value, covers_prompt: filters.Penalty(value), ("sglang", "repetition-penalty")),
        (filters, "EXACT", -1e-9, ("megatron", "ties-and-boundaries")),
    ],
)
def test_a_wrong_adapter_is_caught(monkeypatch, owner, name, wrong, key):
    monkeypatch.setattr(owner, name, wrong)
    assert replay.disagreements(key[0], ROWS[key])


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_release_is_run_or_tied_or_says_why_not(system):
    unrecorded = [version for version, recorded_as in ties.standings(system) if not recorded_as]
    assert [version for version in unrecorded if not environment.needs(system, version).only_read] == []


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_recording_executed_the_code_of_a_listed_release(system):
    headers = {version: recording.read(recording.file(system, version))[0] for version in recording.versions(system)}
    assert headers.keys() - set(ties.versions(system)) == set()
    assert [version for version, header in headers.items() if not header["executed"]] == []


@pytest.mark.parametrize("system", FRAMEWORKS)
def test_the_fingerprints_are_of_todays_list_and_releases(system):
    saved, advice = ties.saved(system), f"run `nox -s conformance -- {system} --missing`"
    assert (saved["list"], list(saved["releases"])) == (fingerprint.of_list(system), ties.versions(system)), advice


@pytest.mark.parametrize("system", FRAMEWORKS)
def test_the_fingerprints_see_what_parts_the_ranges(system):
    """The engines that a release allows are not in its code, so they may differ where the code does not."""
    table, first = FRAMEWORKS[system].releases, {}
    for version, digest in ties.saved(system)["releases"].items():
        own, other = table(version), table(first.setdefault(digest, version))
        differing = {name for name in table.features() if getattr(own, name) != getattr(other, name)}
        assert differing <= {"engines"}, (own, other)


@pytest.mark.parametrize("system", {source.system: None for source in sources().values()})
def test_a_source_is_called_run_only_if_a_probe_executed_its_line(system):
    run = {label: s for label, s in sources().items() if (s.system, s.evidence) == (system, "run")}
    assert [label for label, s in run.items() if not recording.executed(system, s.at, s.path, s.line)] == []
    assert [label for label, s in run.items() if (system, s.behaviour) not in ROWS] == []


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_recorded_behaviour_has_a_source(system):
    cited = {(source.system, source.behaviour) for source in sources().values()}
    assert [behaviour for own, behaviour in ROWS.keys() - cited if own == system] == []
