"""What a probe needs beside the system's own package, from ``environments/<system>.toml``.

``install`` is installed with its dependencies, and ``no_deps`` without. ``python`` names the Python whose wheel of the
system's package to take, where it has none for ours. ``only_read`` says why a release cannot be run.

Each ``[releases."FIRST..LAST"]`` table that holds the version is laid over the top level, and for ``--latest`` so is
``[latest]``. A package that is named again replaces its earlier entry.
"""

import tomllib
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

HERE = Path(__file__).resolve().parent


class Needs(NamedTuple):
    install: list[str]
    no_deps: list[str]
    python: str
    only_read: str


def needs(system: str, version: str, *, latest: bool = False) -> Needs:
    """Return what one release needs."""
    top = tomllib.loads((HERE / "environments" / f"{system}.toml").read_text(encoding="utf-8"))
    tables = [top, *(table for span, table in top.get("releases", {}).items() if holds(span, version))]
    if latest:
        tables.append(top.get("latest", {}))

    def packages(key: str) -> list[str]:
        entries = (entry for table in tables for entry in table.get(key, []))
        return sorted({canonicalize_name(Requirement(entry).name): entry for entry in entries}.values())

    def text(key: str) -> str:
        return next((table[key] for table in reversed(tables) if key in table), "")

    return Needs(packages("install"), packages("no_deps"), text("python"), text("only_read"))


def holds(span: str, version: str) -> bool:
    """Whether ``version`` is ``span``, or lies in ``FIRST..LAST``, of which either may be left out."""
    if ".." not in span:
        return span == version
    first, last = span.split("..")
    try:
        number = Version(version)
    except InvalidVersion:  # a commit, which is later than every release
        return not last
    return (not first or Version(first) <= number) and (not last or number <= Version(last))
