"""Make `<a id="old-id"></a>` before a heading the address of its section, as it is on GitHub.

One that starts a table's cell is the address of that row, and the bold words after it are its title.
"""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata

ANCHOR = re.compile(r'<a id="([^"]+)"></a>')


class Anchors(SphinxTransform):
    default_priority = 290  # after the headings have their own ids, and before anything links to them

    def apply(self, **kwargs: Any) -> None:
        for paragraph in list(self.document.findall(nodes.paragraph)):
            if not isinstance(paragraph.next_node(), nodes.raw):
                continue
            ids, words = ANCHOR.findall(paragraph.astext()), ANCHOR.sub("", paragraph.astext()).strip()
            if ids and isinstance(paragraph.parent, nodes.entry):
                del paragraph[: paragraph.first_child_matching_class(nodes.strong)]
                self._give(ids, paragraph)
            elif not words and (target := paragraph.next_node(nodes.Element, descend=False, ascend=True)):
                self._give(ids, target)
                paragraph.parent.remove(paragraph)

    def _give(self, ids: list[str], target: nodes.Element) -> None:
        slugs = self.env.metadata[self.env.docname]["myst_slugs"]  # where MyST looks up `page.md#id`
        for id in ids:
            if self.document.ids.setdefault(id, target) is not target:
                logging.getLogger(__name__).warning(f"the anchor {id} is on this page twice", location=target)
            slugs[id] = (target.line, id, target[0].astext())
        target["ids"] = list(dict.fromkeys([*ids, *target["ids"]]))


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_transform(Anchors)
    return {"parallel_read_safe": True}
