"""A page cites a source with a footnote, `[^nemo-rl.vllm]`, whose text comes from the registry of sources."""

import re

import pages
from rl_sampling.evidence import SYSTEMS, sources

#: A citation, or code, in which nothing is one.
CITATION = re.compile(rf"{pages.CODE}|\[\^(?P<label>[\w.-]+)\](?!: \[)")
EVIDENCE = {"run": "run on a CPU", "read": "read, not run"}


def mark(label: str) -> str:
    return f"[^{label}]"


def link(label: str) -> str:
    """The source in full, for a page that lists sources."""
    source = sources()[label]
    return f"[{place(label)}]({source.url}) ({EVIDENCE[source.evidence]})"


def place(label: str) -> str:
    source = sources()[label]
    line = f":{source.line}" if source.line else ""
    return f"{SYSTEMS[source.system].name} {source.at}, {source.path.rpartition('/')[2]}{line}"


def cited(text: str) -> set[str]:
    return {match["label"] for match in CITATION.finditer(text) if match["label"]}


def definitions(text: str) -> str:
    """The footnotes that a page needs on GitHub. An unknown label gets none, and fails the build."""
    return "\n".join(f"{mark(label)}: {link(label)}" for label in sorted(cited(text) & sources().keys()))
