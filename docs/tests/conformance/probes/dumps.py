"""What the probes of the guide's two dump writers share."""

import contextlib
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

SNIPPETS = Path(__file__).with_name("snippets")


def written_by(step: Callable[[], dict[str, float]]) -> dict:
    """The lines that one training step writes, and the metrics that the framework itself logs for it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        metrics = step()
        text = Path("logprobs", "step1.jsonl").read_text(encoding="utf-8")
    lines = [json.loads(line, parse_float=lambda number: round(float(number), 5)) for line in text.splitlines()]
    return {"lines": lines, "metrics": {name: round(value, 5) for name, value in metrics.items()}}
