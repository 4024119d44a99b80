"""Replay what upstream's real code did, with no torch and no network."""

from collections import defaultdict

import pytest

from conformance import recording
from conformance.replay import disagreement
from rl_sampling import filters
from rl_sampling.engines import vllm
from rl_sampling.evidence import SYSTEMS, sources
from rl_sampling.frameworks import verl

RECORDED = {path.stem: recording.read(path) for path in sorted(recording.RECORDINGS.glob("*.jsonl"))}
ROWS = defaultdict(list)
for system, (_, rows) in RECORDED.items():
    for row in rows:
        if row["call"] != "source":  # a fingerprint, for the drift report
            ROWS[system, row["behaviour"]].append(row)


def disagreements(system, behaviour):
    return [found for row in ROWS[system, behaviour] if (found := disagreement(system, row))]


# The runner selects a system's tests by the start of their ids.
@pytest.mark.parametrize("key", ROWS, ids=lambda key: f"of_{key[0]}:{key[1]}")
def test_adapters_agree(key):
    found = disagreements(*key)
    assert not found, f"{len(found)} of {len(ROWS[key])} cases differ:\n" + "\n".join(found[:5])


@pytest.mark.parametrize("system", [key for key, system in SYSTEMS.items() if system.package or key == "nemo-rl"])
def test_recording_is_of_the_versions_that_the_site_names(system):
    assert RECORDED[system][0]["versions"] == list(SYSTEMS[system].versions)


def test_a_source_is_called_run_only_if_it_has_cases():
    run = {label: (s.system, s.behaviour) for label, s in sources().items() if s.evidence == "run"}
    assert [label for label, key in run.items() if key not in ROWS] == []


def test_every_cited_definition_has_a_fingerprint():
    rows = [row for row in RECORDED["nemo-rl"][1] if row["call"] == "source" and row["result"]]
    recorded = {(row["behaviour"], row["input"]["path"], row["input"]["symbol"]) for row in rows}
    assert recorded == {(s.behaviour, s.path, s.symbol) for s in sources().values() if s.symbol}


@pytest.mark.parametrize(
    ("owner", "name", "wrong", "key"),
    [
        (vllm, "FLOOR", 0.001, ("vllm", "temperature-floor")),
        (vllm, "MinP", lambda value: filters.MinP(0), ("vllm", "filter-order")),
        (vllm, "Penalty", lambda value: filters.Penalty(value, covers_prompt=False), ("vllm", "repetition-penalty")),
        (filters, "EXACT", -1e-9, ("megatron", "ties-and-boundaries")),
        (verl, "server", lambda path, config, sent: sent | config, ("verl", "verl-drops-the-penalty")),
    ],
)
def test_a_wrong_adapter_is_caught(monkeypatch, owner, name, wrong, key):
    monkeypatch.setattr(owner, name, wrong)
    assert disagreements(*key)
