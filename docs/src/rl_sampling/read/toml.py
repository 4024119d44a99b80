"""Read a TOML file into a tree."""

import tomllib
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import Items, Leaf, Tree, read_bytes


def read(path: Path) -> Tree:
    try:
        table = tomllib.loads(read_bytes(path).decode("utf-8-sig"))
        return {key: _entry(value, str(path)) for key, value in table.items()}
    except (ValueError, RecursionError) as error:
        raise Unreadable(path, f"cannot be read as TOML: {error}") from None


def _entry(value: object, file: str) -> Tree | Leaf:
    if isinstance(value, dict):
        return {key: _entry(inner, file) for key, inner in value.items()}
    return Leaf(Items(_entry(item, file) for item in value) if isinstance(value, list) else value, file)
