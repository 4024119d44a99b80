"""Expand `{a,b}` and `{1..3}`, which make several words of one."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from rl_sampling.read.shell.nodes import Parts
from rl_sampling.read.shell.words import Text, Wild, not_followed, spelled

MAX_WORDS, _MAX_BRACES = 1000, 50
_RANGE = re.compile(r"(-?\d{1,9})\.\.(-?\d{1,9})(?:\.\.-?(\d{1,9}))?")


def expanded(word: Parts) -> list[Parts]:
    has_any = Wild in map(type, word)
    first = next((part for part in word if isinstance(part, Wild) and "{" in part.text), None) if has_any else None
    if first is None:
        return [word]
    cut: Parts = ()
    for part in word:
        texts = filter(None, re.split("([{,}])", part.text)) if isinstance(part, Wild) else None
        cut += tuple(Wild(text, first.place) for text in texts) if texts else (part,)
    if _signs(cut).count("{") <= _MAX_BRACES:
        words = list(islice(_words(cut), MAX_WORDS + 1))
        if len(words) <= MAX_WORDS:
            return words
    return [(not_followed("a list in braces", first.place),)]


def _signs(word: Parts) -> list[str]:
    return [part.text if isinstance(part, Wild) else "" for part in word]


def _words(word: Parts) -> Iterator[Parts]:
    signs = _signs(word)
    for start in (at for at, sign in enumerate(signs) if sign == "{"):
        cuts = _cuts(signs, start)
        inner = [word[one + 1 : other] for one, other in pairwise(cuts)]
        choices = iter(inner) if inner[1:] else _range(inner[0]) if inner else None
        if choices:
            for choice in choices:
                for middle in _words(choice):
                    yield from (word[:start] + middle + end for end in _words(word[cuts[-1] + 1 :]))
            return
    yield word


def _cuts(signs: list[str], start: int) -> list[int]:
    """Find an opening brace's own commas and its closing brace. There are none if it is never closed."""
    cuts, depth = [start], 0
    for at in range(start, len(signs)):
        depth += {"{": 1, "}": -1}.get(signs[at], 0)
        if depth == 0:
            return [*cuts, at]
        if depth == 1 and signs[at] == ",":
            cuts.append(at)
    return []


def _range(inner: Parts) -> Iterator[Parts] | None:
    pieces = tuple(part for part in inner if isinstance(part, Wild))
    text = spelled(pieces) if len(pieces) == len(inner) else ""
    if re.fullmatch(r"[A-Za-z]\.\.[A-Za-z](\.\.-?\d+)?", text):
        return iter([(not_followed("a list in braces", pieces[0].place),)])
    ends = _RANGE.fullmatch(text)
    if not ends:
        return None
    first, last, step = int(ends[1]), int(ends[2]), int(ends[3] or 1) or 1
    is_padded = any(re.match(r"-?0\d", end) for end in (ends[1], ends[2]))
    width = max(len(ends[1]), len(ends[2])) if is_padded else 1
    numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    return ((Text(f"{number:0{width}}", pieces[0].place),) for number in numbers)
