"""The error texts that the troubleshooting page quotes, and those that upstream's code raised when it was run."""

import re
from functools import cache
from pathlib import Path

from myst_parser.slugs import docutils_slugify

from conformance import recording

PAGE = (Path(__file__).parents[1] / "guides" / "troubleshooting.md").read_text(encoding="utf-8")
_SECTION = re.compile(r'^(?:<a id="([^"]+)">.*\n\n)?#+ (.*)\n((?:(?!#+ |<a id).*\n)*)', re.MULTILINE)


@cache
def entries():
    """Each section's text, by its address."""
    return {anchor or docutils_slugify(title): text for anchor, title, text in _SECTION.findall(PAGE)}


@cache
def quoted():
    """Each quoted text, with the address of its entry."""
    return {
        line: address
        for address, text in entries().items()
        for block in re.findall(r"```text\n(.*?)```", text, re.DOTALL)
        for line in block.splitlines()
    }


def recorded_errors():
    """What a probe caught, and what a launcher's parser refused."""
    rows = [row for file in sorted(recording.RECORDINGS.rglob("*.jsonl")) for row in recording.read(file)[1]]
    results = [row["result"] for row in rows if isinstance(row.get("result"), dict)]
    refused = [{"type": "ValueError", "message": result["refused"]} for result in results if result.get("refused")]
    return [row["error"] for row in rows if "error" in row] + refused


@cache
def shape(text):
    """A text without its numbers, and without the key in a refusal that is the same for every key."""
    text = re.sub(r"(?<=argument )'\w+'|(?<=got )'\w+'|\['.*?'\]|'\w+\.[\w.]+'|(?<=^request )\w+(?= -?\d)", "KEY", text)
    return re.sub(r"-?\d+(\.\d+)?|\b(None|nan|inf)\b", "N", text)


@cache
def entries_for(message):
    """The entries that quote a message as it is or, if none does, with other numbers."""
    exact = {address for line, address in quoted().items() if line in message}
    return exact or {address for line, address in quoted().items() if shape(line) in shape(message)}
