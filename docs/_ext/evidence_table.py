"""The evidence page's tables, from the recordings and the registry of sources."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.evidence import SYSTEMS, Source, sources
from tables import table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from conformance import environment, recording, ties

KINDS = {"run": "Run", "read": "Only read"}


def tables() -> str:
    return "\n\n".join(part for system in SYSTEMS for part in _section(system))


def _section(system: str) -> Iterator[str]:
    yield f"## {SYSTEMS[system].name}"
    yield from _releases(system)
    default = SYSTEMS[system].versions[0]
    yield f"The table lists each behaviour's cases and sources. A link with no version beside it is to {default}."
    yield _behaviours(system)


def _releases(system: str) -> Iterator[str]:
    name, standings = SYSTEMS[system].name, dict(ties.standings(system))
    run = [version for version, recorded_as in standings.items() if version == recorded_as]
    if not run:
        yield f"{name} was only read."
        return
    yield f"{name} was run at {_listed(run)}."
    tied = {each: [version for version, to in standings.items() if to == each != version] for each in run}
    if rows := [[", ".join(versions), recorded_as] for recorded_as, versions in tied.items() if versions]:
        yield "These releases are tied to one of those:"
        yield table(["Releases", "Tied to"], rows)
    reasons = {version: environment.needs(system, version).only_read for version, to in standings.items() if not to}
    for reason in dict.fromkeys(reasons.values()):
        yield f"Only read: {_listed([version for version in reasons if reasons[version] == reason])}. {reason}".strip()


def _listed(versions: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(versions[:-1]), versions[-1]]))


def _behaviours(system: str) -> str:
    cases, rows = Counter(row["behaviour"] for row in recording.rows(system)), []
    for behaviour in BEHAVIOURS.values():
        if cited := [each for each in sources().values() if (each.system, each.behaviour) == (system, behaviour.id)]:
            link = f"[{behaviour.title}](../{behaviour.page}.md#{behaviour.id})"
            count = f"<br>{cases[behaviour.id]:,} case{'s' * (cases[behaviour.id] > 1)}" if cases[behaviour.id] else ""
            rows.append([link + count, "<br>".join(_links(cited))])
    return table(["Behaviour", "Sources"], rows)


def _links(cited: list[Source]) -> Iterator[str]:
    for evidence, heading in KINDS.items():
        if links := dict.fromkeys(_link(source) for source in cited if source.evidence == evidence):
            yield f"**{heading}:** {', '.join(links)}"


def _link(source: Source) -> str:
    file = source.path.rpartition("/")[2].replace("__", r"\_\_")
    line = f":{source.line}" if source.line else ""
    version = f" ({source.at})" if source.at != SYSTEMS[source.system].versions[0] else ""
    return f"[{file}{line}]({source.url}){version}"
