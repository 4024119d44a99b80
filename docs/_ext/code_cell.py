"""Show `{code-cell}` as a code block, and give each cell the script that its copy button copies.

pytest runs the cells; Sphinx only displays them.
"""

import ast
import doctest
import textwrap
from html import escape

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.directives.code import CodeBlock
from sphinx.util.typing import ExtensionMetadata


def script(cell: str) -> str:
    """Return a cell as code that prints what the page shows, whether it is run as a file or pasted at a prompt."""
    examples = doctest.DocTestParser().get_examples(cell)
    statements = []
    for example in examples:
        code = _printing(example)
        if example.exc_msg and example is not examples[-1]:  # a script would stop here
            code = f"try:\n{textwrap.indent(code, '    ')}except Exception as error:\n    print(error)\n"
        is_block = code.splitlines()[-1].startswith(" ")
        statements.append(f"{code}\n" if is_block else code)  # a prompt needs a blank line to end a block
    return "".join(statements)


def _printing(example: doctest.Example) -> str:
    """Return the example's statement, with `print` around a value that only a prompt would show."""
    statement = ast.parse(example.source).body[0]
    if not isinstance(statement, ast.Expr) or not example.want or example.exc_msg:
        return example.source
    value = ast.get_source_segment(example.source, statement) or ""
    if value.startswith("print("):
        return example.source
    shown = f"({value})" if isinstance(statement.value, ast.Tuple) else value
    if example.want.startswith(("'", '"')):
        shown = f"repr({shown})"
    return example.source.replace(value, f"print({shown})", 1)


def _add_scripts(app: Sphinx, doctree: nodes.document, page: str) -> None:
    for block in list(doctree.findall(nodes.literal_block)):
        if block.get("language") == "pycon":
            html = f'<template data-script="{escape(script(block.astext()))}"></template>'
            block.parent.insert(block.parent.index(block) + 1, nodes.raw("", html, format="html"))


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("code-cell", CodeBlock)
    app.connect("doctree-resolved", _add_scripts)
    return {"parallel_read_safe": True}
