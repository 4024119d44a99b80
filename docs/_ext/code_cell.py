"""Show `{code-cell}` as a code block. pytest runs the cells; Sphinx only displays them."""

from sphinx.application import Sphinx
from sphinx.directives.code import CodeBlock
from sphinx.util.typing import ExtensionMetadata


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("code-cell", CodeBlock)
    return {"parallel_read_safe": True}
