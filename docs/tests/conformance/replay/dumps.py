"""A dump that a framework wrote with the guide's lines must give `diagnose` the metrics that the framework logged."""

import json
import math
import tempfile
from pathlib import Path

from rl_sampling.diagnose.dump import diagnose


def same_metrics(_, row):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "step1.jsonl")
        file.write_text("".join(json.dumps(line) + "\n" for line in row["result"]["lines"]), encoding="utf-8")
        ours = diagnose(file)[0].metrics
    return all(
        theirs and math.isclose(ours[name], theirs, abs_tol=1e-4) for name, theirs in row["result"]["metrics"].items()
    )


# The row's own lines are the input, so no adapter is called.
CALLS = {"dump": lambda target, config: None}
AGREES = {"dump": same_metrics}
