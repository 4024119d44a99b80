"""Tell `_static/release.js` which releases each section, block, row and change is for.

Such an element gets the class `of-FRAMEWORK`, and one class `@VERSION` for each of its releases. The script only looks
for the reader's among them.
"""

import json
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata

import scopes
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.changes import NO_LONGER, TopicState, changes
from rl_sampling.frameworks.registry import FRAMEWORKS
from tables.changes import label
from tables.parts import with_main

_LOG = logging.getLogger(__name__)


class ReleaseView(SphinxTransform):
    default_priority = 295  # after the anchors have left the text

    def apply(self, **kwargs: Any) -> None:
        try:
            found = iter(scopes.find(self.env.doc2path(self.env.docname).read_text(encoding="utf-8")))
        except ValueError as error:
            _LOG.warning(str(error), location=self.env.docname)
            return
        framework = ""
        for node in list(self.document.findall(lambda node: isinstance(node, nodes.raw | nodes.table))):
            if isinstance(node, nodes.table):
                _mark_table(node, framework)
            elif isinstance(node, nodes.raw) and (marker := scopes.MARKER.fullmatch(node.astext().strip())):
                if marker["kind"] in ("releases", "upgrade"):
                    framework = marker["words"]
                if marker["kind"] == "upgrade":
                    _mark_changes(node, framework)
                    _add_menus(node, framework, "upgrade")
                else:
                    _mark_scope(node, next(found))


def _tag(node: nodes.Element, kind: str, framework: str, versions: Iterable[str]) -> None:
    node["classes"] += [kind, f"of-{framework}", *(f"@{version}" for version in versions)]


def _add_menus(marker: nodes.raw, framework: str, kind: str) -> None:
    releases = [[version, with_main(version)] for version in scopes.table_of(framework).VERSIONS]
    data = {"kind": kind, "framework": framework, "name": SYSTEMS[framework].name, "releases": releases}
    html = f'<div class="release-menus" data-menus="{escape(json.dumps(data))}"></div>'
    marker.replace_self(nodes.raw("", html, format="html"))


def _mark_scope(marker: nodes.raw, scope: scopes.Scope) -> None:
    if scope.kind == "releases":
        _add_menus(marker, scope.framework, "releases")
        return
    following = marker.parent.children[marker.parent.index(marker) + 1 :]
    if isinstance(following[0], nodes.paragraph):
        following[0]["classes"].append("scope-label")
    if scope.kind == "section for":
        _tag(marker.parent, "scoped", scope.framework, scope.versions)
        return
    end = next(index for index, node in enumerate(following) if node.astext().strip() == scopes.END)
    _tag(_wrapped(following[:end], nodes.container()), "scoped", scope.framework, scope.versions)


def _mark_changes(marker: nodes.raw, framework: str) -> None:
    """Tag what `tables.changes` wrote after the marker: for each change, its title if it has one, and its states."""
    following = iter(marker.parent.children[marker.parent.index(marker) + 1 :])
    boxes = []
    for change in changes(framework):
        title = [next(following)] if change.title else []
        listed = next(following)
        assert isinstance(listed, nodes.Element)
        paragraphs = list(listed.findall(nodes.paragraph))
        box = _wrapped([*title, listed], nodes.container(classes=["change"]))
        box.remove(listed)
        for state in change.states:
            box += _state(state, None if state.does == NO_LONGER else paragraphs.pop(0), framework)
        boxes.append(box)
    _wrapped(boxes, nodes.container(classes=["changes"]))


def _state(state: TopicState, paragraph: nodes.paragraph | None, framework: str) -> nodes.paragraph:
    """Return a state's paragraph, with what is for an upgrade into it set apart. One that only denies is made here."""
    if paragraph is None:
        releases = nodes.emphasis(text=f"{label(state, framework)}:")
        paragraph = nodes.paragraph("", "", releases, nodes.Text(f" {state.does} "), classes=["denial"])
        paragraph += nodes.strong(text=state.effect.value)
    start = paragraph.first_child_matching_class(nodes.strong)
    if start is not None:
        _wrapped(paragraph.children[start:], nodes.inline(classes=["advice"]))
    _tag(paragraph, "state", framework, state.versions)
    paragraph["classes"].append(f"rank-{state.effect.rank}")
    return paragraph


def _wrapped(siblings: Sequence[nodes.Node], box: nodes.Element) -> nodes.Element:
    """Put neighbouring nodes into a box, in their place."""
    parent = siblings[0].parent
    start = parent.index(siblings[0])
    parent[start : start + len(siblings)] = [box]
    box.extend(siblings)
    return box


def _mark_table(table: nodes.table, framework: str) -> None:
    """Tag each column whose heading names releases, and each row that has them in a column of releases."""
    rows = {row: list(row.findall(nodes.entry)) for row in table.findall(nodes.row)}
    head, *body = rows
    for index, heading in enumerate(rows[head]):
        if framework and (versions := scopes.versions_named(heading.astext(), framework)):
            for cells in rows.values():
                _tag(cells[index], "per-release", framework, versions)
        elif heading.astext() in ("Releases", framework and SYSTEMS[framework].name):
            for row in body:
                _mark_row(row, rows[row][index], framework)


def _mark_row(row: nodes.row, cell: nodes.Element, framework: str) -> None:
    words = cell.astext()
    framework = next((each for each in FRAMEWORKS if words.startswith(f"{SYSTEMS[each].name} ")), framework)
    if not framework:
        return
    if not (versions := scopes.versions_named(words, framework)):
        _LOG.warning(f"{words!r} names no releases of {framework}", location=row)
    _tag(row, "per-release", framework, versions)
    cell["classes"].append("releases")


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_transform(ReleaseView)
    return {"parallel_read_safe": True}
