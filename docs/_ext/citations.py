"""A page cites a source as `[run][nemo-rl.vllm]`. The address, and the word "run" or "read", come from the registry."""

import re

from rl_sampling.evidence import SYSTEMS, sources

CITATION = re.compile(rf"\[(?:run|read)\]\[((?:{'|'.join(SYSTEMS)})\.[\w-]+)\]")


def cite(label: str) -> str:
    return f"[{sources()[label].evidence}][{label}]"


def with_evidence(text: str) -> str:
    return CITATION.sub(lambda match: cite(match[1]) if match[1] in sources() else match[0], text)


def definitions(text: str) -> str:
    """The link definitions that a page needs. An unknown label gets none, and so fails the build."""
    lines = []
    for label in sorted(set(CITATION.findall(text)) & sources().keys()):
        source = sources()[label]
        place = source.path.rpartition("/")[2] + (f":{source.line}" if source.line else "")
        lines.append(f'[{label}]: {source.url} "{SYSTEMS[source.system].name} {source.at}, {place}"')
    return "\n".join(lines)
