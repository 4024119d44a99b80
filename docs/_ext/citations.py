"""A page cites a source with a footnote, `[^nemo-rl.vllm]`, whose text comes from the registry of sources."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pages
from rl_sampling.evidence import SYSTEMS, sources

#: A citation, or code, in which nothing is one.
CITATION = re.compile(rf"{pages.CODE}|\[\^(?P<label>[\w.-]+)\](?!: \[)")
EVIDENCE = {"run": "run on CPU", "read": "only read"}


class Note(NamedTuple):
    """What a footnote says."""

    #: The project, its version, and the file and line.
    place: str
    url: str
    #: Whether the line was run, in words.
    evidence: str


@cache
def notes() -> dict[str, Note]:
    """Return every label that a page can cite: the package's sources, and those of projects with no adapter."""
    found = dict(_other_notes())
    for label, source in sources().items():
        line = f":{source.line}" if source.line else ""
        place = f"{SYSTEMS[source.system].name} {source.at}, {source.path.rpartition('/')[2]}{line}"
        found[label] = Note(place, source.url, EVIDENCE[source.evidence])
    return found


def _other_notes() -> Iterator[tuple[str, Note]]:
    projects = tomllib.loads(Path(__file__).with_name("other_sources.toml").read_text(encoding="utf-8"))
    for key, project in projects.items():
        for name, path_and_line in project["sources"].items():
            url = f"https://github.com/{project['repository']}"
            if "ref" in project:
                url += f"/blob/{project['ref']}/{path_and_line.replace(':', '#L')}"
            place = f"{project['name']} {project['version']}, {path_and_line.rpartition('/')[2]}"
            yield f"{key}.{name}", Note(place, url, EVIDENCE["read"])


def mark(label: str) -> str:
    return f"[^{label}]"


def cited(text: str) -> set[str]:
    return {match["label"] for match in CITATION.finditer(text) if match["label"]}


def definitions(text: str) -> str:
    """The footnotes that a page needs on GitHub. An unknown label gets none, and fails the build."""
    known = {label: notes()[label] for label in sorted(cited(text) & notes().keys())}
    return "\n".join(f"{mark(label)}: [{note.place}]({note.url}) ({note.evidence})" for label, note in known.items())
