"""Keep a user's own text out of the output. Any of it may be a secret, unless it is a number or a known word."""

import re
from collections.abc import Collection
from difflib import get_close_matches

HIDDEN = "<hidden>"
#: A long run of digits is likelier a key or an account than a setting.
_NUMBER = re.compile(r"[-+]?(\d{1,9}|\d{0,9}[.,]\d{0,20})(e[-+]?\d{1,3})?", re.IGNORECASE)
_WORDS = ("", "null", "none", "nil", "~", "true", "false", "yes", "no", "on", "off", "nan", "inf", "-inf", "???")
_RUN = re.compile(r"[\w.+/-]+")


def is_public(text: str, words: Collection[str] = ()) -> bool:
    """Whether a text is a number, a word of YAML's, or one of `words`, give or take a slip."""
    text = text.strip().lower()
    if text in _WORDS or text in words or _NUMBER.fullmatch(text):
        return True
    near = [word for word in words if abs(len(word) - len(text)) <= 2 and word[:1] == text[:1]]
    return bool(near and get_close_matches(text, near, 1, 0.85))


def shown(text: str) -> str:
    return text if is_public(text) else HIDDEN


def outline(line: str) -> str:
    """Give a line of YAML with its key, its punctuation and its blanks, and no other text."""
    key = re.match(r"[\s-]*[A-Za-z_][\w.-]*(?=\s*[:=])|", line)
    start = key.end() if key else 0
    return line[:start] + _RUN.sub(lambda run: shown(run[0]), line[start:])
