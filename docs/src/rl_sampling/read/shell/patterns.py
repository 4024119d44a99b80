"""Bash's patterns: in `case`, in `${name#pattern}` and its kin, and over files. None is an answer that is not known."""

import glob
import re
from fnmatch import fnmatchcase

from rl_sampling.read.shell.words import HOLE, Text, Value, Wild, spelled

#: Longer text is not matched against a pattern, which takes time that grows with the square of its length.
_MAX_MATCHED = 1000
#: What Bash's patterns have and Python's lack.
_EXTENDED = re.compile(r"[@?*+!]\(|\\|\[[:=.]")
#: What Python's regular expressions read in another way, or may take long to match.
_HARD = re.compile(r"\[[:=.]|\\[\w<>`']|\)[*+{]|\(\?|[*+?}][*+?{]|\[[^\]]*(\\|\[|--|&&|\|\||~~)")
_MAX_REPEATS, _MAX_SEARCHED = 3, 100


def pattern_of(value: Value) -> str | None:
    """Give a pattern as `fnmatch` and `glob` take it."""
    wild = "".join(piece.text for piece in value if isinstance(piece, Wild))
    if HOLE in spelled(value) or _EXTENDED.search(wild):
        return None
    pieces = (piece for piece in value if isinstance(piece, Text))
    return "".join(
        each.text.replace("[^", "[!") if isinstance(each, Wild) else glob.escape(each.text) for each in pieces
    )


def matches(text: str, value: Value) -> bool | None:
    """Whether a text fits a pattern. The text may have holes."""
    pattern = pattern_of(value)
    if pattern is None:
        return None
    if HOLE not in text:
        return fnmatchcase(text, pattern)
    start = re.split(r"[*?\[]", pattern)[0]
    shown = text.partition(HOLE)[0]
    if not (shown.startswith(start) or start.startswith(shown)):
        return False
    return True if pattern == f"{start}*" and shown.startswith(start) else None


def searched(text: str, value: Value) -> bool | None:
    """Whether a text holds a match of the regular expression after `=~`."""
    wild = "".join(piece.text for piece in value if isinstance(piece, Wild))
    repeats = len(re.findall("[*+{]", wild))
    is_slow = repeats > _MAX_REPEATS or (repeats and len(text) > _MAX_SEARCHED) or wild.count("?") > 9
    if HOLE in text + spelled(value) or "\n" in text or _HARD.search(wild) or is_slow:
        return None
    pieces = (piece for piece in value if isinstance(piece, Text))
    try:
        return bool(re.search("".join(p.text if isinstance(p, Wild) else re.escape(p.text) for p in pieces), text))
    except (re.error, OverflowError):
        return None


def edited(text: str, operator: str, value: Value, replacement: str) -> str | None:
    """Apply `#`, `%` or `/`, in any of their forms."""
    pattern = pattern_of(value)
    if pattern is None or len(text) > _MAX_MATCHED or re.search(f"[&{HOLE}]", replacement):
        return None
    if operator in ("/", "//"):
        return _replaced(text, pattern, replacement, 1 if operator == "/" else 0)
    lengths = range(len(text) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        at = length if operator[-1] == "#" else len(text) - length
        if operator[-1] == "#" and fnmatchcase(text[:at], pattern):
            return replacement + text[at:]
        if operator[-1] == "%" and fnmatchcase(text[at:], pattern):
            return text[:at] + replacement
    return text


def _replaced(text: str, pattern: str, replacement: str, count: int) -> str | None:
    """Replace the longest matches of a pattern that has at most one `*`, and only plain characters in brackets."""
    tokens = re.findall(r"(?s)\[[\w ./:,*?\[-]+\]|.", pattern)
    if tokens.count("*") > 1 or "[" in tokens or any("-" in token[2:-2] for token in tokens):
        return None
    as_regex = {"*": ".*", "?": "."}
    regex = "".join(f"[{re.escape(t[1:-1])}]" if t[1:] else as_regex.get(t) or re.escape(t) for t in tokens)
    return re.sub(f"(?s){regex}", lambda _: replacement, text, count=1 if pattern == "*" else count) if regex else text
