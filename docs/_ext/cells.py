"""Find the runnable cells of a page: Python with prompts, and console sessions of `rl-sampling`."""

import contextlib
import doctest
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

#: Console sessions run in this folder.
EXAMPLES = Path(__file__).parents[1] / "guides" / "examples"
_PARSER = MarkdownIt().disable(["inline", "reference"])
_PYTHON = re.compile(r"\b(code-cell|pycon|i?python3?|py3?|doctest|testcode)\b")
_LITERAL = re.compile(r"\{(code|code-block|sourcecode|literalinclude|include|raw|math|toctree)\}")
_SKIPPING = re.compile(r"doctest[-:]")


class Cell(NamedTuple):
    #: The index of the first line inside the fence.
    start: int
    lines: list[str]
    console: bool


def pages(root: Path) -> list[Path]:
    """Every Markdown file that readers see."""
    hidden = [root / "docs" / name for name in ("_build", "src", "tests")]
    docs = sorted((root / "docs").rglob("*.md"))
    return [root / "README.md", *(page for page in docs if not any(map(page.is_relative_to, hidden)))]


@cache
def find(text: str, offset: int = 0) -> list[Cell]:
    cells = []
    for token in _PARSER.parse(text):
        if token.type not in ("fence", "code_block") or not token.map:
            continue
        start, lines = offset + token.map[0] + (token.type == "fence"), token.content.splitlines()
        if token.info == "console":
            cells.append(Cell(start, lines, console=True))
        elif _PYTHON.search(token.info) and not token.info.startswith("{literalinclude}"):
            cells.append(Cell(start, lines, console=False))
        elif token.info.startswith("{") and not _LITERAL.match(token.info):  # a directive that holds Markdown
            cells += find(token.content, start)
        elif any(line.lstrip().startswith(">>>") for line in lines):
            cells.append(Cell(start, lines, console=False))
    return cells


def script(text: str) -> str:
    """The page with everything but its cells blanked out."""
    lines = [""] * (text.count("\n") + 1)
    for cell in find(text):
        lines[cell.start : cell.start + len(cell.lines)] = map(_prompted, cell.lines) if cell.console else cell.lines
    return "\n".join(lines)


def unchecked(text: str, examples: Sequence[doctest.Example]) -> Iterator[tuple[int, str]]:
    """The lines that look checked and are not, given the examples that pytest collected from the page."""
    run = {
        line
        for example in examples
        for line in range(example.lineno, example.lineno + (example.source + example.want).count("\n"))
    }
    for number, line in enumerate(text.splitlines(), 1):
        if _SKIPPING.search(line):
            yield number, "doctest flags and skip comments are not allowed"
    for cell in find(text):
        for index, line in enumerate(cell.lines, cell.start):
            if line.strip() and index not in run:
                yield index + 1, "this line of a cell is never run: it lacks a prompt, or the page was not collected"
                break


def shell(command: str) -> None:
    """Run one line of a console session."""
    from rl_sampling.check.cli import main

    program, *arguments = shlex.split(command)
    with contextlib.chdir(EXAMPLES), contextlib.redirect_stderr(sys.stdout):
        if program == "cat":
            print(Path(*arguments).read_text(encoding="utf-8"), end="")
        elif program == "rl-sampling":
            main(arguments)
        else:
            raise ValueError("a console block runs only cat and rl-sampling; use an sh block for other commands")


def _prompted(line: str) -> str:
    return f">>> __import__('cells').shell({line[2:]!r})" if line.startswith("$ ") else line or "<BLANKLINE>"
