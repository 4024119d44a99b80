"""A page cites a source with a footnote, `[^nemo-rl.vllm]`, whose text comes from the registry of sources."""

import re

import pages
from rl_sampling.evidence import SYSTEMS, sources

#: A citation, or code, in which nothing is one.
CITATION = re.compile(rf"{pages.CODE}|\[\^(?P<label>[\w.-]+)\](?!: \[)")
EVIDENCE = {"run": "run on a CPU", "read": "read, not run"}


def mark(label: str) -> str:
    return f"[^{label}]"


def cite(label: str) -> str:
    """For a table's column of sources."""
    return sources()[label].evidence + mark(label)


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


def from_links(text: str) -> str:
    """Turn `([run][nemo-rl.vllm])` into a footnote."""
    one = r"\[(?:run|read)\]\[([\w-]+\.[\w.-]+)\]"

    def marks(match: re.Match[str]) -> str:
        if match["ticks"]:
            return match[0]
        space = "\n" if "\n" in match[0] and match["space"] else match["space"]
        return match["stop"] + "".join(map(mark, re.findall(one, match[0]))) + space

    text = re.sub(rf"{pages.CODE}|\s\({one}(?:,\s{one})*\)(?P<stop>[.,;:]?)(?P<space> ?)", marks, text)
    return re.sub(
        rf"{pages.CODE}|\[(run|read)\]\[([\w-]+\.[\w.-]+)\]", lambda m: m[0] if m[1] else m[2] + mark(m[3]), text
    )
