"""Place a commit of upstream's that is not on this disk, by what its framework's `commits.json` records of its code."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks.checkouts import Checkout, text_of
from rl_sampling.frameworks.trees.changes import Change
from rl_sampling.frameworks.trees.known import Statement
from rl_sampling.model.releases import SourceTree

#: How many digits of each commit's id are kept. It is the fewest that git prints.
DIGITS = 7


class Commit(NamedTuple):
    tree: SourceTree
    nearest: str
    #: What it has that those releases lack, and what it lacks. None has a line.
    changes: Sequence[Change]


def commit_of(checkout: Checkout, ref: str) -> Commit | None:
    """`commits.json` has a row for each run of commits with the same sampling code, and tables that the rows index."""
    if not re.fullmatch(rf"[0-9a-f]{{{DIGITS},}}", ref):
        return None
    tables = json.loads(text_of(checkout.folder / "commits.json") or "{}")
    for ids, nearest, versions, borrowed, changes in tables.get("commits", []):
        if ref[:DIGITS] in ids.split():
            features = tuple((feature, version) for feature, version in map(tables["borrowed"].__getitem__, borrowed))
            found = [_change(*tables["changes"][index]) for index in changes]
            return Commit(SourceTree(None, tuple(versions.split()), features), nearest, found)
    return None


def _change(file: str, scope: str, action: str, subject: str, parts: list[str], is_missing: bool) -> Change:
    return Change(Path(file), 0, Statement("", file, scope, action, subject, parts), is_missing)
