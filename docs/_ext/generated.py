"""Keep the generated parts of the pages in step. They are committed, so that the pages read on GitHub.

This script rewrites those that are stale. With `--check`, as the build runs it, it only names them.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import citations
import evidence_table
import explorer
import figure
import glossary
import install
import pages
import real_run
import scopes
import tables

REGION = re.compile(r"<!-- generated: ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)
PARTS = tables.TABLES | {"evidence": evidence_table.tables, "explorer": explorer.fallback, "install": install.block}
FILES = {"_static/worked-example.svg": figure.svg, "_static/real-run.svg": real_run.svg}


def fresh(docs: Path) -> Iterator[tuple[Path, str]]:
    """Each file that has a generated part, with the text that it should have."""
    for page in pages.every(docs.parent):
        yield page, _page(page.read_text(encoding="utf-8"), page)
    for name, draw in FILES.items():
        yield docs / name, draw()


def _page(text: str, page: Path) -> str:
    text = REGION.sub(lambda old: _region(old[1], _part(old[1])), text)
    text = scopes.labelled(text)
    # Last, since the tables cite sources too.
    definitions = filter(None, [glossary.definitions(text, page), citations.definitions(text)])
    return text.replace(_region("sources", ""), _region("sources", "\n\n".join(definitions)))


def _part(name: str) -> str:
    if name != "sources" and name not in PARTS:
        raise LookupError(f"no generated part is called {name}; there are {', '.join(PARTS)} and sources")
    return "" if name == "sources" else PARTS[name]()


def _region(name: str, body: str) -> str:
    return f"<!-- generated: {name} -->\n\n{body}\n\n<!-- end -->"


if __name__ == "__main__":
    stale = {
        file: text
        for file, text in fresh(Path(__file__).parents[1])
        if not file.exists() or file.read_text(encoding="utf-8") != text
    }
    if stale and "--check" in sys.argv:
        sys.exit("\n".join(f"{file.name} is stale; run `nox -s docs -- --update`" for file in stale))
    for file, text in stale.items():
        file.write_text(text, encoding="utf-8", newline="\n")
