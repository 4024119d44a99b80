"""Replace Sphinx's search, which needs every word to match and finds pages, by one that ranks sections.

This writes the index and the page. `_static/search.js` does the ranking.
"""

import json
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.util.typing import ExtensionMetadata

#: The page whose `text` blocks hold error texts, one a line.
ERRORS = "guides/troubleshooting"
#: A page's weight in a search for words, where it is not 1. The light ones name most things and explain few.
WEIGHTS = {
    "design-docs/sampling-params": 1.2,
    ERRORS: 1.3,
    **dict.fromkeys(["index", "changelog", "contributing", "reference/evidence"], 0.4),
    "design-docs/releases": 0.65,
    "reference/release-changes": 0,  # it only keeps old addresses
}
#: The entry for an error is found by the error's text, and makes way for the explanations in a search for words.
ERROR_WEIGHT = 0.7
_UNSEEN = {"sources", "denial"}
_FIGURES = nodes.table | nodes.literal_block


def _sections(page: str, doctree: nodes.document) -> Iterator[dict[str, Any]]:
    sections = list(doctree.findall(nodes.section))
    for section in sections:
        title, *body = section.children
        blocks = [node for node in body if isinstance(node, nodes.literal_block) and node.get("language") == "text"]
        errors = [line for block in blocks for line in block.astext().splitlines()] if page == ERRORS else []
        if all(isinstance(node, nodes.section) for node in body):
            continue  # a heading that only groups others
        yield {
            "address": f"{page}.html" + ("" if section is sections[0] else f"#{section['ids'][0]}"),
            "page": sections[0][0].astext(),
            "title": title.astext(),
            "prose": _text([node for node in body if not isinstance(node, _FIGURES)]),
            "figures": _text([node for node in body if isinstance(node, _FIGURES)]),
            "errors": errors,
            "weight": ERROR_WEIGHT if errors else WEIGHTS.get(page, 1),
        }


def _text(body: list[nodes.Node]) -> str:
    return " ".join("".join(text for node in body for text in _texts(node)).split())


def _texts(node: nodes.Node) -> Iterator[str]:
    """What a reader sees, without subsections, citations, and code that is included from a file."""
    if not isinstance(node, nodes.Element):
        yield node.astext()
    elif not isinstance(node, nodes.section | nodes.raw | nodes.superscript) and not _UNSEEN & {*node["classes"]}:
        if not (isinstance(node, nodes.literal_block) and "source" in node):
            yield from (text for child in node.children for text in _texts(child))
        yield "" if isinstance(node, nodes.Inline) else " "


def _turn_off_sphinx_search(app: Sphinx) -> None:
    if isinstance(app.builder, StandaloneHTMLBuilder):
        app.builder.search = False


def _index_page(app: Sphinx, doctree: nodes.document) -> None:
    # Sphinx keeps a page's metadata from one build to the next, and drops it with the page.
    app.env.metadata[app.env.docname]["sections"] = list(_sections(app.env.docname, doctree))


def _write(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    sections = [section for page in sorted(app.env.found_docs) for section in app.env.metadata[page]["sections"]]
    # A script, since a page at file:// cannot fetch.
    (app.outdir / "searchindex.js").write_text(f"const SECTIONS = {json.dumps(sections)};\n", encoding="utf-8")
    yield "search", {"title": "Search"}, "section-search.html"


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("builder-inited", _turn_off_sphinx_search)
    app.connect("doctree-read", _index_page)
    app.connect("html-collect-pages", _write)
    return {"parallel_read_safe": True}
