"""``python -m conformance.probes SYSTEM VERSION FILE``: write one probe's rows, from inside its environment."""

import importlib
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    system, version, file = sys.argv[1:]
    probe = importlib.import_module(f"conformance.probes.{system.replace('-', '_')}")
    Path(file).write_text(json.dumps(list(probe.rows(version))), encoding="utf-8")
