"""The Markdown pages, and the code blocks in them."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

_PARSER = MarkdownIt().disable(["inline", "reference"])
#: Directives whose body is not Markdown.
_LITERAL = re.compile(r"\{(code|code-block|code-cell|sourcecode|literalinclude|include|raw|math|toctree|eval-rst)\}")
_CODE_DIRECTIVE = re.compile(r"^\{(code|code-block|code-cell|sourcecode)\}\s*")
#: A code span or a fenced block.
CODE = r"(?P<ticks>`+)(?s:.+?)(?<!`)(?P=ticks)(?!`)"


class Block(NamedTuple):
    #: The index of the first line inside the fence, which is also the fence's own line number.
    start: int
    #: What follows the opening fence.
    info: str
    text: str

    @property
    def language(self) -> str:
        return _CODE_DIRECTIVE.sub("", self.info).partition(" ")[0].lower()

    @property
    def lines(self) -> list[str]:
        return self.text.splitlines()

    @property
    def end(self) -> int:
        return self.start + len(self.lines)


def every(root: Path) -> list[Path]:
    """Every Markdown file that readers see, the README first."""
    hidden = [root / "docs" / name for name in ("_build", "src", "tests")]
    docs = sorted((root / "docs").rglob("*.md"))
    return [root / "README.md", *(page for page in docs if not any(map(page.is_relative_to, hidden)))]


@cache
def blocks(text: str) -> list[Block]:
    """The code blocks of a page, those inside quotes, lists and directives included."""
    return list(_blocks(text, 0))


def prose(text: str) -> str:
    """The page with each code block and span replaced by a word, on the same lines."""
    return re.sub(CODE, blank, text)


def blank(match: re.Match[str]) -> str:
    """A word to stand in for a match, which keeps the numbers of the later lines."""
    return "blank" + "\n" * match[0].count("\n")


def _blocks(text: str, offset: int) -> Iterator[Block]:
    for token in _PARSER.parse(text):
        if token.type in ("fence", "code_block") and token.map:
            start = offset + token.map[0] + (token.type == "fence")
            if token.info.startswith("{") and not _LITERAL.match(token.info):
                yield from _blocks(token.content, start)
            else:
                yield Block(start, token.info, token.content)
