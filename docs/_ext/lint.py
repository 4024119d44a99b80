"""Fail the build on slips in the Markdown, the README's included, that Sphinx would publish without a word."""

import re
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata

import glossary
import pages

_RUMDL = Path(sysconfig.get_path("scripts"), "rumdl")
#: The rules of the linter, rumdl, that find faults and not matters of style.
RULES = {
    "links": ["MD011", "MD042", "MD045", "MD051", "MD052", "MD057"],
    "tables": ["MD055", "MD056", "MD058", "MD075"],
    "headings": ["MD001", "MD018"],
    "unclosed fences and comments": ["MD046", "MD086"],
    "conflict markers": ["MD092"],
}
#: What rumdl has no rule for. Each is looked for in a page's text once its code and sound markup are taken out.
SLIPS = {
    "this marker is misspelt, lacks its other half, or does not end its line": r"<!--",
    "a browser would hide this; put it in backticks": r"</?[A-Za-z][^<>\n]*>",
    "a malformed link": r"\]\(|\] \((https?:|#|[\w./-]+\.md)",
}
_GENERATED = re.compile(r"<!-- generated: [\w-]+ -->(\n(?:(?!<!-- generated).*\n)*?)<!-- end -->$", re.MULTILINE)
_SOUND = [
    r"<!-- ((check|releases|upgrade|section for|for): .+|end for|pitch|end of pitch) -->$",
    r"</?(a|br|details|summary|div)( [^<>]*)?>|<https?:[^<>\s]+>",
    r"\[[^\[\]]*\]\([^\s()]*(\([^\s()]*\))?[^\s()]*\)",  # a link, whose address may hold one pair of parentheses
]


def problems(root: Path) -> Iterator[str]:
    files = [page.relative_to(root) for page in pages.every(root)]
    rules = ",".join(rule for group in RULES.values() for rule in group)
    options = ["--no-config", "--no-cache", "--quiet", "--output-format", "concise", "--enable", rules]
    linted = subprocess.run([_RUMDL, "check", *options, *files], cwd=root, capture_output=True)
    if linted.returncode:
        yield from (linted.stdout + linted.stderr).decode().splitlines()
    for file in files:
        rest = _GENERATED.sub(r"\1", pages.prose((root / file).read_text(encoding="utf-8")))
        for line, label in glossary.undefined(rest):
            yield f"{file}:{line}: [{label}] is no term of the glossary, or the page lacks its generated sources"
        for markup in _SOUND:
            rest = re.sub(markup, pages.blank, rest, flags=re.MULTILINE)
        for problem, pattern in SLIPS.items():
            for slip in re.finditer(pattern, rest):
                line = rest.count("\n", 0, slip.start()) + 1
                yield f"{file}:{line}: {problem}"


def _warn(app: Sphinx) -> None:
    for problem in problems(app.srcdir.parent):
        logging.getLogger(__name__).warning(problem)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("builder-inited", _warn)
    return {"parallel_read_safe": True}
