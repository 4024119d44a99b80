"""Draw the guide's figure of each cause's shape, from the pairs that the tests use."""

import json
import tempfile
from pathlib import Path

import numpy as np

from rl_sampling.diagnose import plot
from rl_sampling.diagnose.dump import diagnose

DOCS = Path(__file__).parents[1]
SHOWN = (
    "none",
    "matched-cut",
    "engine-cut",
    "trainer-cut",
    "raw-temperature",
    "raw-temperature-cut",
    "penalty",
    "shifted",
)


def panel(name: str) -> plot.Panel:
    """Its title is what `diagnose` finds."""
    pairs = np.load(DOCS / "tests/diagnose/pairs.npz")
    rows = zip(*(pairs[f"{name}.{column}"].tolist() for column in ("engine", "trainer", "tokens")), strict=True)
    lines = [dict(zip(("engine_logprobs", "trainer_logprobs", "tokens"), row, strict=True)) for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "dump.jsonl")
        file.write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
        diagnosis, kept = diagnose(file)
    return plot.Panel(" + ".join(diagnosis.causes), kept.drawn[::2])


if __name__ == "__main__":
    figure = plot.svg("Each token's probability on the two sides", list(map(panel, SHOWN)), scale=1.3)
    (DOCS / "_static/causes.svg").write_text(figure, encoding="utf-8")
