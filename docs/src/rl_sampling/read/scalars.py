"""Give a YAML scalar its type, as OmegaConf does. The result is always null, a flag, a number or text."""

import re
from functools import lru_cache
from typing import Any

import yaml

#: Python can neither print a far longer integer nor read one quickly.
MAX_DIGITS = 100

_YAML = "tag:yaml.org,2002:"
#: The tag of a node that has none written, and is not in quotes.
UNTYPED = "?"
TEXT = f"{_YAML}str"
#: OmegaConf also reads a saved `pathlib` path. Here that stays the list of its parts.
_PATHS = [f"{_YAML}python/object/apply:pathlib.{kind}" for kind in ("Path", "PosixPath", "WindowsPath")]
PLAIN_TAGS = frozenset([UNTYPED, f"{_YAML}merge", *_PATHS, *filter(None, yaml.SafeLoader.yaml_constructors)])
_TYPED = ("null", "bool", "int", "float")


class _Reader(yaml.SafeLoader):
    pass


# OmegaConf reads 8e-1 as a number, where PyYAML alone wants 8.0e-1.
_EXPONENT = re.compile(r"[-+]?[0-9]+(_[0-9]+)*(\.[0-9_]*)?[eE][-+]?[0-9]+$")
_Reader.add_implicit_resolver(f"{_YAML}float", _EXPONENT, list("-+0123456789"))
_READER: Any = _Reader("")


@lru_cache(maxsize=4096)
def value(tag: str, text: str) -> Any:
    """Raises ValueError, with the cause, for text that its tag cannot read."""
    kind = (_READER.resolve(yaml.ScalarNode, text, (True, False)) if tag == UNTYPED else tag).removeprefix(_YAML)
    if kind == "str" or (tag == UNTYPED and kind not in _TYPED):  # OmegaConf leaves a date as text
        return text
    if kind == "int":
        check_digits(text)
    try:
        if kind in _TYPED:
            return _READER.yaml_constructors[_YAML + kind](_READER, yaml.ScalarNode(tag, text))
    except (ValueError, LookupError, OverflowError):
        pass
    raise ValueError(f"cannot read this value as {kind}")


def check_digits(text: str) -> None:
    if len(text) > MAX_DIGITS:
        raise ValueError(f"this integer is longer than the limit of {MAX_DIGITS} digits")
