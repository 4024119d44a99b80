"""Read and write recordings: a header line, then one row a line."""

import json
from pathlib import Path
from typing import Any

RECORDINGS = Path(__file__).parent / "recordings"


def read(path: Path) -> tuple[dict, list[dict]]:
    """Return a recording's header and its rows."""
    header, *rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return header, rows


def write(path: Path, header: dict, rows: list[dict]) -> None:
    """Write a recording; equal rows give equal bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{compact(line)}\n" for line in [header, *rows]), encoding="utf-8", newline="\n")


def compact(value: Any) -> str:
    """Return JSON on one line, without padding."""
    return json.dumps(value, separators=(",", ":"))
