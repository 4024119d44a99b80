"""What a `pip install` command asks for."""

import re
from collections.abc import Sequence
from itertools import pairwise

#: Options whose value is the next word, and no requirement.
_WITH_VALUE = re.compile(r"-[rcfitp]|--(requirement|constraint|find-links|(extra-)?index(-\w+)?|target|python)")
_REQUIREMENT = re.compile(r"[A-Za-z][^\0$]*")


def requirements(words: Sequence[str]) -> list[str]:
    """List the requirements of `pip install`, also behind `uv` or `python -m`. Any other command has none."""
    for at, (program, action) in enumerate(pairwise(words)):
        if action == "install" and re.fullmatch(r"(.*/)?pip[\d.]*", program):
            asked = (word for before, word in pairwise(words[at + 1 :]) if not _WITH_VALUE.fullmatch(before))
            return list(filter(_REQUIREMENT.fullmatch, asked))
    return []
