"""Which releases are run, and which are tied to a run one. This needs no network: the fingerprints are recorded.

A release is tied to another of its range if the code that matters is the same in both.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

from conformance import environment, recording
from rl_sampling.evidence import SYSTEMS, sources
from rl_sampling.frameworks.registry import FRAMEWORKS


class Standing(NamedTuple):
    version: str
    #: The release whose recording holds for this one: itself if it is run, and none if it was only read.
    recorded_as: str


def ranges(system: str) -> list[list[str]]:
    """Return a framework's releases in ranges of equal features. Each version of an engine stands alone."""
    if system not in FRAMEWORKS:
        return [[version] for version in SYSTEMS[system].versions]
    return [[release.version for release in releases] for releases in FRAMEWORKS[system].releases.ranges()]


def versions(system: str) -> list[str]:
    return [version for releases in ranges(system) for version in releases]


def file(system: str) -> Path:
    return recording.RECORDINGS / system / "fingerprints.json"


def save(system: str, list_digest: str, fingerprints: dict[str, str]) -> None:
    """Record each release's fingerprint, with the digest of the list that they were taken by."""
    file(system).parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"list": list_digest, "releases": fingerprints}, indent=1)
    file(system).write_text(f"{text}\n", encoding="utf-8")


def saved(system: str) -> dict[str, Any]:
    found: dict[str, Any] = {"list": "", "releases": {}}
    if file(system).exists():
        found = json.loads(file(system).read_text(encoding="utf-8"))
    return found


def groups(system: str) -> list[list[str]]:
    """Return the releases that share both a range and a fingerprint. One with no fingerprint stands alone."""
    fingerprints = saved(system)["releases"]
    found: dict[tuple[str, str], list[str]] = {}
    for releases in ranges(system):
        for version in releases:
            found.setdefault((releases[0], fingerprints.get(version, version)), []).append(version)
    return list(found.values())


def to_run(system: str) -> list[str]:
    """Return the releases that have a recording or are cited as run, and the newest of each group that has none."""
    cited = {source.at for source in sources().values() if (source.system, source.evidence) == (system, "run")}
    chosen = cited | set(recording.versions(system))
    for group in groups(system):
        runnable = [version for version in group if not environment.needs(system, version).only_read]
        if chosen.isdisjoint(group):
            chosen.update(runnable[-1:])
    return [version for version in versions(system) if version in chosen]


def standings(system: str) -> list[Standing]:
    """Return what the recordings hold for each release, in the order of the table."""
    recorded = recording.versions(system)
    found: dict[str, str] = {}
    for group in groups(system):
        run = [version for version in group if version in recorded]
        found |= {version: version if version in run else "".join(run[-1:]) for version in group}
    return [Standing(version, found[version]) for version in versions(system)]
