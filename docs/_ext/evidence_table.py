"""The evidence page's account of each system, from the recordings and the registry of sources."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.evidence import SYSTEMS, sources
from tables.parts import listed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from conformance import environment, recording, ties


def tables() -> str:
    return "\n\n".join(f"## {SYSTEMS[system].name}\n\n{' '.join(_sentences(system))}" for system in SYSTEMS)


def _sentences(system: str) -> Iterator[str]:
    name, standings = SYSTEMS[system].name, dict(ties.standings(system))
    own = [source for source in sources().values() if source.system == system]
    run = [version for version, recorded_as in standings.items() if version == recorded_as]
    if not run:
        yield f"{name} was only read, at {listed(sorted({source.at for source in own}))}."
        return
    cases = Counter(row["behaviour"] for row in recording.rows(system))
    yield f"{name} has {cases.total():,} cases, run at {listed(run)}."
    if tied := [version for version, to in standings.items() if to and to != version]:
        yield f"The tied releases are {listed(tied)}." if len(tied) > 1 else f"{tied[0]} is tied."
    reasons = {version: environment.needs(system, version).only_read for version, to in standings.items() if not to}
    for reason in dict.fromkeys(reasons.values()):
        yield f"Only read: {listed([version for version in reasons if reasons[version] == reason])}. {reason}".strip()
    cited = {source.behaviour for source in own}
    hazards = [each for each in BEHAVIOURS.values() if each.hazard and each.id in cited]
    if unrun := [f"[{each.title}](../{each.page}.md#{each.id})" for each in hazards if not cases[each.id]]:
        yield f"Of its hazards, these were only read: {'; '.join(unrun)}."
