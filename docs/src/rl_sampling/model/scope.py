"""Say which releases something holds for, in terms of their table.

A scope is one or more conditions joined by `and`, each of which may start with `not`. A condition is a span, as in
`0.27.1..`, or a feature, as in `corrects`, or a value that a feature is or holds, as in `replays_in=server`.
"""

from collections.abc import Collection
from itertools import groupby

from rl_sampling.model.releases import Release, label
from rl_sampling.model.values import spell


def versions_in(scope: str, table: type[Release]) -> tuple[str, ...]:
    """Return the versions that a scope holds, oldest first. Raise if it has none, or names what the table lacks."""
    held = set(table.VERSIONS)
    for condition in scope.split(" and "):
        meeting = _meeting(condition.removeprefix("not "), table)
        held = held - meeting if condition.startswith("not ") else held & meeting
    if not held:
        raise ValueError(f"no release meets `{scope}`")
    return tuple(version for version in table.VERSIONS if version in held)


def in_words(versions: Collection[str], table: type[Release]) -> str:
    """Return versions as a reader would write them: `0.3.0 to 0.3.1, 0.5.0`."""
    runs = groupby(table.VERSIONS, versions.__contains__)
    return ", ".join(label(list(run)) for is_among, run in runs if is_among)


def _meeting(condition: str, table: type[Release]) -> set[str]:
    feature, _, wanted = condition.partition("=")
    if feature in table.features():
        return {version for version in table.VERSIONS if _has(getattr(table(version), feature), wanted)}
    try:
        return set(table.within(condition))
    except ValueError:
        raise ValueError(f"`{condition}` is neither a feature nor a span of the table of releases") from None


def _has(value: object, wanted: str) -> bool:
    if not wanted:
        return bool(value)
    return wanted in map(spell, value if isinstance(value, tuple) else [value])
