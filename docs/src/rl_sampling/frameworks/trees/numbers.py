"""What a version number says of a tree. It is a hint: forks keep their number, and main's often lags."""

import re
from collections.abc import Sequence

from rl_sampling.model.releases import Release


def releases_numbered(table: type[Release], number: str) -> Sequence[str]:
    """List the releases that a number can be. One such as 1.10.0.dev0 stands for the commits before that release.

    One that is not covered keeps its name, which the table lacks.
    """
    number = number.partition("+")[0]
    coming = re.sub(r"(\.dev|rc)\d*$", "", number)
    if coming == number:
        return [release.version if (release := table.named(number)) else number]
    # The release that was coming may never have been published under that number.
    index = next((at for at, version in enumerate(table.VERSIONS) if _order(version) >= _order(coming)), 0)
    return list(table.VERSIONS[index - 1 : index + 1]) if index else [number]


def is_newer(table: type[Release], number: str) -> bool:
    """Whether a number lies past every release in the table."""
    return _order(number) > max(map(_order, table.VERSIONS))


def is_older(table: type[Release], number: str) -> bool:
    return [] < _order(number) < _order(table.VERSIONS[0])


def _order(version: str) -> list[int]:
    """Give a key for sorting. A commit has no place among numbers, so it comes before them all."""
    numbers = re.match(r"\d{1,9}(\.\d{1,9})+", version)
    return [int(part) for part in f"{numbers[0]}.0".split(".")[:3]] if numbers else []
