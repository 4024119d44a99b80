"""Frameworks that have no adapter. They are told apart so that none is taken for one that has."""

import re
import tomllib
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

_NEVER = "(?!)"


class Other(NamedTuple):
    name: str
    #: A pattern for the full names of its sampling keys.
    sampling: str
    #: Keys and sections that only it has, in a config or as flags.
    own_keys: Sequence[str]
    #: Patterns for a command that trains on its own samples, and for one of its commands that does not.
    trains: str = _NEVER
    idle: str = _NEVER
    #: Its Python packages, and the names in them with which a file starts such training.
    packages: Sequence[str] = ()
    entries: Sequence[str] = ()

    def owns(self, names: Collection[str]) -> bool:
        """Whether one of these dotted names is, or lies in, one of its own keys."""
        sections = tuple(f"{key}." for key in self.own_keys)
        return any(f"{name}.".startswith(sections) for name in names)

    def samples_by(self, name: str) -> bool:
        return re.fullmatch(self.sampling, name) is not None


@cache
def others() -> list[Other]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [Other(name, **fields) for name, fields in table.items()]


def words() -> str:
    """Give a pattern that every launch of these frameworks matches, whatever its kind of file."""
    commands = (other.trains for other in others())
    keys = (re.sub(r"[._]", "[-_.]", key) for other in others() for key in other.own_keys)
    imports = (f"(from|import) {package}" for other in others() for package in other.packages)
    return "|".join([*commands, *keys, *imports, r"\[orchestrator"])
