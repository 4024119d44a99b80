"""A page links a term to the glossary as `[logprobs]`, or in other words as `[applies][applied]`.

These are Markdown's own reference links, so they work on GitHub. The page's sources region defines them.
"""

import os
import re
from functools import cache
from pathlib import Path

from myst_parser.slugs import github_slugify

import pages

FILE = Path(__file__).parents[1] / "reference" / "glossary.md"
#: Words in brackets that are neither a link's text nor a definition, a footnote or an alert.
_LABEL = re.compile(r"(?<!\\)\[([A-Za-z][\w\s-]*)\](?![(\[]|: \S+$)", re.MULTILINE)
_DEFINITION = re.compile(r"^\[([\w -]+)\]: \S+$", re.MULTILINE)


@cache
def terms() -> dict[str, str]:
    """Return each term, in lower case, with its address in the glossary. "Engine, or backend" is two terms with one."""
    headings = re.findall(r"^## (.+)", FILE.read_text(encoding="utf-8"), re.MULTILINE)
    synonyms = [heading.lower().split(", or ") for heading in headings]
    return {term: github_slugify(names[0]) for names in synonyms for term in names}


def term_of(words: str) -> str | None:
    """Return the term that these words are, in the singular or the plural."""
    return next((term for term in (words, words.removesuffix("s")) if term in terms()), None)


def labels(text: str) -> dict[str, int]:
    """Return each label that a page puts in brackets, with a line that has it."""
    prose = pages.prose(text)
    return {
        " ".join(found[1].lower().split()): prose.count("\n", 0, found.start()) + 1 for found in _LABEL.finditer(prose)
    }


def definitions(text: str, page: Path) -> str:
    """Return the link definitions for the terms that a page puts in brackets."""
    address = Path(os.path.relpath(FILE, page.parent)).as_posix()
    known = {label: term for label in sorted(labels(text)) if (term := term_of(label))}
    return "\n".join(f"[{label}]: {address}#{terms()[term]}" for label, term in known.items())


def undefined(text: str) -> list[tuple[int, str]]:
    """Return the labels that would be shown in their brackets, with their lines."""
    defined = _DEFINITION.findall(text)
    return [(line, label) for label, line in labels(text).items() if label not in defined]
