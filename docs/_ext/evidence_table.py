"""The evidence page's tables, from the recordings and the registry of sources."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.evidence import SYSTEMS, Source, sources
from rl_sampling.frameworks import FRAMEWORKS
from rl_sampling.releases import label
from tables import table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from conformance import environment, recording, ties

KINDS = {"run": "Run", "read": "Only read"}


def tables() -> str:
    return "\n\n".join(part for system in SYSTEMS for part in _section(system))


def _section(system: str) -> Iterator[str]:
    name, recorded = SYSTEMS[system].name, recording.versions(system)
    yield f"## {name}"
    if system in FRAMEWORKS:
        yield from _releases(system)
    elif recorded:
        yield f"{name} was run at {', '.join(version for version in ties.versions(system) if version in recorded)}."
    else:
        yield f"{name} was only read."
    yield f"These are the sources of each behaviour. A link with no version is to {SYSTEMS[system].versions[0]}."
    yield _behaviours(system)


def _releases(system: str) -> Iterator[str]:
    standings = dict(ties.standings(system))
    run = [version for version, recorded_as in standings.items() if version == recorded_as]
    read = [version for version, recorded_as in standings.items() if not recorded_as]
    tied = len(standings) - len(run) - len(read)
    yield (
        f"Of {len(standings)} releases, {len(run)} were run, {tied or 'none'} tied and {len(read) or 'none'} only read."
        " Each row is a range of releases that behave alike."
    )
    rows = []
    for versions in ties.ranges(system):
        own = {version: standings[version] for version in versions}
        rows.append([label(versions), ", ".join(each for each in versions if each in run) or "none", _others(own)])
    yield table(["Range", "Run", "The others"], rows)
    reasons = {version: environment.needs(system, version).only_read for version in read}
    for reason in filter(None, dict.fromkeys(reasons.values())):
        yield f"Only read, {', '.join(version for version in read if reasons[version] == reason)}: {reason}"


def _others(standings: dict[str, str]) -> str:
    """The releases of a range that were not run, by the release that each is tied to."""
    lines = []
    for recorded_as in dict.fromkeys(standings.values()):
        if others := [version for version, to in standings.items() if to == recorded_as != version]:
            lines.append(f"{', '.join(others)} " + (f"tied to {recorded_as}" if recorded_as else "only read"))
    return "<br>".join(lines)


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
