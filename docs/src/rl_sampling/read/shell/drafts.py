"""Read a YAML config that a script writes, as with a here-document."""

import re
from collections.abc import Sequence

from rl_sampling.errors import Unreadable
from rl_sampling.read import document
from rl_sampling.read.document import Items, Leaf, Tree, Unknown
from rl_sampling.read.shell.words import HOLE, OUTSIDE, Value, first_gap, lines_of, spelled

#: Stands for a gap while the text is parsed.
_MARK = "RlSamplingGap"
#: A line in which a gap can only be part of one value, or of a comment.
_KEYED = re.compile(r"\s*(#|(- )?[\w.-]+: )")


def tree_of(text: Value) -> Tree | None:
    """Give the config, with an unknown value for each gap. It is None if a gap may be keys, or if it has parents."""
    lines = lines_of(text)
    if any(first_gap(line) and not _KEYED.match(spelled(line)) for line in lines):
        return None
    try:
        own = document.parse(spelled(text).replace(HOLE, _MARK).encode(errors="replace"), "")
    except Unreadable:
        return None
    tree = _placed(own, lines)
    return tree if isinstance(tree, dict) and "defaults" not in tree else None


def _placed(entry: Tree | Leaf, lines: Sequence[Value]) -> Tree | Leaf:
    """Give each value the line of the script that writes it."""
    if isinstance(entry, dict):
        return {key: _placed(inner, lines) for key, inner in entry.items()}
    line = lines[min(entry.line or 1, len(lines)) - 1] if lines else ()
    place = next((piece.place for piece in line if piece and piece.place.file), OUTSIDE)
    if entry.is_list:
        return Leaf(Items(_placed(item, lines) for item in entry.source), *place)
    if _MARK in entry.text:
        gap = first_gap(line)
        return Leaf(Unknown(gap.reason if gap else "text that only running can give"), *place)
    return Leaf(entry.source if entry.text else Unknown("empty here, as it is when a variable is not set"), *place)
