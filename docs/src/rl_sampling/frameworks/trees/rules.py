"""Which statements of a framework decide what it sends, keeps and scores.

A framework's `statements.toml` has a table for each file or glob. A statement counts if it lies in one of `symbols`, or
if its code matches `match`, unless it matches `ignore`.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rl_sampling.read.document import Tree, parse


class Rule(NamedTuple):
    match: str = ""
    ignore: str = ""
    symbols: Sequence[str] = ()

    def counts(self, code: str, scope: str = "") -> bool:
        wanted = self.holds(scope) or (self.match and re.search(self.match, code))
        return bool(wanted) and not self.ignores(code)

    def holds(self, scope: str) -> bool:
        return any(f"{scope}.".startswith(f"{symbol}.") for symbol in self.symbols)

    def ignores(self, code: str) -> bool:
        return bool(self.ignore and re.search(self.ignore, code))

    def lines(self, data: bytes, file: str) -> list[str]:
        """List what counts in a file that is not Python: a YAML file's settings, or any other's lines."""
        if not file.endswith(".yaml"):
            return list(filter(self.counts, data.decode(errors="replace").splitlines()))
        tree = parse(data, file)
        return list(filter(self.counts, _settings(tree, ""))) if isinstance(tree, dict) else []


def rules_in(text: str) -> dict[str, Rule]:
    """Read a `statements.toml`."""
    tables = tomllib.loads(text)
    return {glob: Rule(**table | {"symbols": tuple(table.get("symbols", ()))}) for glob, table in tables.items()}


def _settings(tree: Tree, section: str) -> Iterator[str]:
    for name, entry in tree.items():
        if isinstance(entry, dict):
            yield from _settings(entry, f"{section}{name}.")
        else:
            yield f"{section}{name}: {entry.value if entry.is_list else entry.text}"
