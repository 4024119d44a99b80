"""Check the links and anchors of the built HTML, where raw `<a href>` and `[text][label]` end up unchecked."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata

_ATTRIBUTE = re.compile(r"""<\w[^<>]*?\s(?:href|src)=(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_ID = re.compile(r"""<\w[^<>]*?\sid=["']([^"']*)""")
_CODE = re.compile(r"<(pre|code|script|template)\b.*?</\1>", re.DOTALL)
_UNDEFINED = re.compile(r"\[[^\[\]]+\]\[[^\[\]\n]*\]")


def problems(pages: list[Path]) -> Iterator[str]:
    """`pages` are this build's own. A page that an earlier build left behind is no target."""
    texts = {page.resolve(): page.read_text(encoding="utf-8") for page in pages}
    ids = {page: set(_ID.findall(text)) for page, text in texts.items()}
    for page, text in texts.items():
        for address in dict.fromkeys(unescape("".join(match)) for match in _ATTRIBUTE.findall(text)):
            url = urlsplit(address)
            if url.scheme or url.netloc:
                continue
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            if not (target in texts if target.suffix == ".html" else target.is_file()):
                yield f"{page.name}: dead link {address}"
            elif url.fragment and target in ids and unquote(url.fragment) not in ids[target]:
                yield f"{page.name}: dead anchor {address}"
        for reference in _UNDEFINED.findall(_CODE.sub("code", text)):
            yield f"{page.name}: undefined link label in {reference}"


def _check(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        names = [*app.env.found_docs, "search", "genindex"]
        for problem in problems([file for name in names if (file := app.outdir / f"{name}.html").exists()]):
            logging.getLogger(__name__).warning(problem)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("build-finished", _check, priority=900)
    return {"parallel_read_safe": True}
