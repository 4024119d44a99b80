"""``python -m conformance.probes SYSTEM VERSION ROOT FILE``: run one probe, from inside its environment.

FILE receives its rows, and the lines that it executed of the files under ROOT.
"""

import importlib
import json
import sys
from pathlib import Path

from .executed import Tracer

if __name__ == "__main__":
    system, version, root, file = sys.argv[1:]
    with Tracer(Path(root).resolve()) as tracer:
        probe = importlib.import_module(f"conformance.probes.{system.replace('-', '_')}")
        rows = list(probe.rows(version))
    Path(file).write_text(json.dumps({"rows": rows, "executed": tracer.lines()}), encoding="utf-8")
