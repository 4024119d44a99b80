"""The evidence page's tables, from the recordings and the registry of sources."""

import json
from collections import Counter
from pathlib import Path

from citations import cite
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.evidence import SYSTEMS, sources
from tables import table

RECORDINGS = Path(__file__).parents[1] / "tests" / "conformance" / "recordings"


def cases(system: str) -> Counter[str]:
    """The number of recorded cases of each behaviour. A fingerprint of a source is not a case."""
    file = RECORDINGS / f"{system}.jsonl"
    rows = map(json.loads, file.read_text(encoding="utf-8").splitlines()[1:] if file.exists() else [])
    return Counter(row["behaviour"] for row in rows if row["call"] != "source")


def tables() -> str:
    sections = []
    for key, system in SYSTEMS.items():
        counts, rows = cases(key), []
        for behaviour in BEHAVIOURS.values():
            cited = {name: s for name, s in sources().items() if (s.system, s.behaviour) == (key, behaviour.id)}
            if (count := counts[behaviour.id]) or cited:
                versions = system.versions if count else dict.fromkeys(source.at for source in cited.values())
                link = f"[{behaviour.id}](../{behaviour.page}.md#{behaviour.id})"
                links = ", ".join(f"{label.partition('.')[2]} ({cite(label)})" for label in cited)
                rows.append([link, ", ".join(versions), f"{count} run" if count else "only read", links])
        sections.append(f"## {system.name}\n\n{table(['Behaviour', 'Version', 'Cases', 'Sources'], rows)}")
    return "\n\n".join(sections)
