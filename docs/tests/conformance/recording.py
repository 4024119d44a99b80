"""Read and write recordings, one for each release that is run: a header line, then one row a line."""

import json
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

RECORDINGS = Path(__file__).parent / "recordings"

Row = dict[str, Any]


def file(system: str, version: str) -> Path:
    return RECORDINGS / system / f"{version}.jsonl"


def versions(system: str) -> list[str]:
    """Return the releases of a system that have a recording."""
    return sorted(each.stem for each in (RECORDINGS / system).glob("*.jsonl"))


def rows(system: str, version: str = "") -> list[Row]:
    """Return the rows of one release, or of all."""
    return [row for each in ([version] if version else versions(system)) for row in read(file(system, each))[1]]


def read(path: Path) -> tuple[Row, list[Row]]:
    """Return a recording's header and its rows."""
    header, *rest = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return header, rest


def write(path: Path, header: Row, rows: list[Row]) -> None:
    """Write a recording; equal rows give equal bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{compact(line)}\n" for line in [header, *rows]), encoding="utf-8", newline="\n")


def compact(value: Any) -> str:
    """Return JSON on one line, without padding."""
    return json.dumps(value, separators=(",", ":"))


def spans(lines: Iterable[int]) -> str:
    """Return ascending line numbers as a header holds them: ``3-5 9``."""
    # Consecutive numbers have the same distance from their index.
    runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]))
    return " ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def executed(system: str, version: str, path: str, line: int) -> bool:
    """Whether a release's probe executed a line. ``path`` may begin with folders that the wheel leaves out."""
    if version not in versions(system):
        return False
    files = read(file(system, version))[0]["executed"]
    found = next((text for own, text in files.items() if f"/{path}".endswith(f"/{own}")), "")
    bounds = (span.split("-") for span in found.split())
    return any(int(each[0]) <= line <= int(each[-1]) for each in bounds)
