"""The runnable cells of a page, as doctests: Python with prompts, and console sessions."""

import doctest
import re
from collections.abc import Iterator, Sequence

import pages

_PYTHON = re.compile(r"\b(code-cell|pycon|i?python3?|py3?|doctest|testcode)\b")
#: The start of a module's source. The build fails unless it is that module's text, so it is no cell.
_LISTING = re.compile(r"<!-- generated: [\w-]+-source -->\n\n```python\n")
_SKIPPING = re.compile(r"doctest[-:]")


def find(text: str) -> list[pages.Block]:
    sources = {text.count("\n", 0, listing.end()) for listing in _LISTING.finditer(text)}
    blocks = (block for block in pages.blocks(text) if block.start not in sources)
    return [block for block in blocks if block.language == "console" or _is_python(block)]


def script(text: str) -> str:
    """The page with everything but its cells blanked out."""
    lines = [""] * (text.count("\n") + 1)
    for cell in find(text):
        lines[cell.start : cell.end] = _prompted(cell.lines) if cell.language == "console" else cell.lines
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


def _is_python(block: pages.Block) -> bool:
    named = _PYTHON.search(block.info) and not block.info.startswith("{literalinclude}")
    return bool(named) or any(line.lstrip().startswith(">>>") for line in block.lines)


def _prompted(session: list[str]) -> Iterator[str]:
    """Each command as a Python statement on as many lines. `_status` holds what a shell calls `$?`."""
    continued = False
    for line in session:
        if not continued and not line.startswith("$ "):
            yield line or "<BLANKLINE>"
            continue
        opening = "... " if continued else ">>> _status = __import__('console').run(globals().get('_status'), "
        words = line if continued else line.removeprefix("$ ")
        continued = line.endswith("\\")
        yield opening + repr(words.removesuffix("\\")) + ("" if continued else ")")
