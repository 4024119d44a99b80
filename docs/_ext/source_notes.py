"""Show a citation as a number that leads to its note, which gives the source right under the paragraph or table."""

import re
from itertools import takewhile

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxRole
from sphinx.util.typing import ExtensionMetadata

import citations

_DEFINITION = re.compile(r"^\[\^[\w.-]+\]: \[.*", re.MULTILINE)
_INTRODUCED = nodes.literal_block | nodes.bullet_list | nodes.enumerated_list | nodes.table


class Source(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        if self.text not in citations.notes():
            logging.getLogger(__name__).warning(f"no source has the label {self.text}", location=self.get_location())
            return [], []
        return [nodes.superscript(label=self.text, classes=["source"])], []


def _footnotes_to_roles(app: Sphinx, page: str, source: list[str]) -> None:
    text = _DEFINITION.sub("", source[0])
    source[0] = citations.CITATION.sub(
        lambda match: f"{{source}}`{match['label']}`" if match["label"] else match[0], text
    )


def _add_notes(app: Sphinx, doctree: nodes.document) -> None:
    numbers: dict[str, int] = {}
    marks: dict[nodes.Element, list[nodes.superscript]] = {}
    for mark in list(doctree.findall(nodes.superscript)):
        if label := mark.get("label"):
            numbers.setdefault(label, len(numbers) + 1)
            marks.setdefault(_block_of(mark), []).append(mark)
    for place, (block, own) in enumerate(marks.items(), 1):
        notes = {}
        for mark in own:
            label = mark["label"]
            number = numbers[label]
            address = f"source-{number}-{place}"  # a source has a note under each block that cites it
            mark += nodes.reference(text=f"[{number}]", refid=address)
            notes[number] = _note(number, label, address)
        ordered = [notes[number] for number in sorted(notes)]
        block.parent.insert(block.parent.index(block) + 1, nodes.paragraph("", "", *ordered, classes=["sources"]))


def _block_of(node: nodes.Element) -> nodes.Element:
    """What the notes follow: the outermost block, or the code, list or table that it introduces."""
    while not isinstance(node.parent, nodes.section | nodes.Admonition | nodes.container):
        node = node.parent
    following = takewhile(_is_introduced, node.findall(include_self=False, descend=False, siblings=True))
    return [node, *(block for block in following if isinstance(block, _INTRODUCED))][-1]


def _is_introduced(node: nodes.Node) -> bool:
    """A comment, such as a block's claim, does not part the block from its sentence."""
    return isinstance(node, _INTRODUCED) or (isinstance(node, nodes.raw) and node.astext().startswith("<!--"))


def _note(number: int, label: str, address: str) -> nodes.inline:
    note = citations.notes()[label]
    link = nodes.reference(text=note.place, refuri=note.url)
    evidence = nodes.Text(f" ({note.evidence}) ")
    return nodes.inline("", f"[{number}]\N{NO-BREAK SPACE}", link, evidence, ids=[address])


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_role("source", Source())
    app.connect("source-read", _footnotes_to_roles)
    app.connect("doctree-read", _add_notes)
    return {"parallel_read_safe": True}
