"""Compare a newer version's rows with the pinned recording, and say what changed."""

import json
import math
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from conformance.recording import compact

# Probabilities are float32 rounded to six decimals, so the last digit depends on the order of operations.
TOLERANCE = 2.5e-6
EXAMPLES = 2

OUTCOME = "changed outcome"
WORDING = "changed only in the error's wording or type"
ONE_SIDED = "ran on only one of the two versions"
REVERTED = "no longer differ from the pin"


@dataclass(frozen=True)
class Difference:
    """One case on two versions. A case that a version did not run has ``"missing": true`` there."""

    pinned: dict
    newer: dict
    kind: str
    new: bool


def compare(pinned: Iterable[dict], newer: Iterable[dict], known: Iterable[dict] = ()) -> list[Difference]:
    """Return the cases that differ. One is new unless ``known`` holds the same outcome for it."""
    before, after, accepted = ({_key(row): row for row in rows} for rows in (pinned, newer, known))
    differences = []
    for key, row in (before | after).items():
        missing = {name: row[name] for name in ("behaviour", "call", "input")} | {"missing": True}
        old, now = before.get(key, missing), after.get(key, missing)
        if not _same_outcome(old, now):
            new = key not in accepted or not _same_outcome(accepted[key], now)
            differences.append(Difference(old, now, _kind(old, now), new))
        elif key in accepted:
            differences.append(Difference(old, now, REVERTED, new=True))
    return differences


def to_accept(differences: Iterable[Difference]) -> list[dict]:
    """Return the rows to keep as the known differences."""
    return [difference.newer for difference in differences if difference.kind != REVERTED]


def report(title: str, differences: list[Difference], pages: Callable[[str], Iterable[str]]) -> str:
    """Return the differences by behaviour, with examples and the ``pages`` of each behaviour."""
    if not differences:
        return f"{title}: no differences"
    behaviours = defaultdict(list)
    for difference in differences:
        behaviours[difference.newer["behaviour"]].append(difference)
    lines = [f"{title}: {cases(differences)} changed, {sum(each.new for each in differences)} new"]
    for behaviour, changed in behaviours.items():
        lines += [f"  {behaviour}", *_describe(changed), f"    pages to revisit: {', '.join(pages(behaviour))}"]
    return "\n".join(lines)


def _describe(differences: list[Difference]) -> Iterator[str]:
    for kind in (OUTCOME, ONE_SIDED, REVERTED, WORDING):
        group = sorted((each for each in differences if each.kind == kind), key=lambda each: not each.new)
        if group:
            new = sum(each.new for each in group)
            yield f"    {cases(group)} {kind} ({f'{new} NEW' if new else 'known'})"
        for example in group[:EXAMPLES]:
            yield f"      {'NEW ' if example.new else ''}{example.newer['call']} {compact(example.newer['input'])}"
            yield f"        pinned: {_outcome(example.pinned)}"
            yield f"        newer:  {_outcome(example.newer)}"


def cases(differences: list[Difference]) -> str:
    return "1 case" if len(differences) == 1 else f"{len(differences)} cases"


def _outcome(row: dict) -> str:
    if "error" in row:
        return textwrap.shorten(f"{row['error']['type']}: {row['error']['message']}", 400)
    return compact(row["result"]) if "result" in row else "not run"


def _key(row: dict) -> str:
    given = dict(row["input"])
    if "target" in given:
        given["target"] = given["target"].partition("@")[0]
    return json.dumps([row["behaviour"], row["call"], given], sort_keys=True)


def _kind(old: dict, now: dict) -> str:
    if "missing" in old or "missing" in now:
        return ONE_SIDED
    return WORDING if "error" in old and "error" in now else OUTCOME


def _same_outcome(a: dict, b: dict) -> bool:
    if "result" not in a or "result" not in b:
        return (a.get("error"), a.get("missing")) == (b.get("error"), b.get("missing"))
    if a.get("ties") or b.get("ties"):
        return _same(sorted(a["result"]), sorted(b["result"]))
    return _same(a["result"], b["result"])


def _same(a: Any, b: Any) -> bool:
    # Types count: engines treat 50, 50.0 and True differently.
    if type(a) is not type(b):
        return False
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, float):
        if math.isnan(a) or math.isnan(b):
            return math.isnan(a) and math.isnan(b)
        return (a == 0) == (b == 0) and math.isclose(a, b, abs_tol=TOLERANCE)
    return a == b
