"""Run upstream's real code, record what it does, and replay the recordings against the adapters."""

import argparse
import subprocess
import sys

from conformance import recording
from conformance.probing import probe
from conformance.replay import disagreement
from conformance.upstream import CannotRun


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.run", description=__doc__)
    parser.add_argument("releases", nargs="+", metavar="SYSTEM@VERSION")
    parser.add_argument("--no-replay", action="store_true")
    options = parser.parse_intermixed_args()
    status = 0
    for release in options.releases:
        system, _, version = release.partition("@")
        try:
            header, rows = probe(system, version)
        except (CannotRun, subprocess.CalledProcessError) as error:
            print(f"{system}: {error}", file=sys.stderr, flush=True)
            status = 1
            continue
        recording.write(recording.file(system, version), header, rows)
        print(f"Recorded {len(rows)} rows of {release}", flush=True)
        if not options.no_replay:
            found = [text for row in rows if row["call"] != "source" and (text := disagreement(row))]
            print(f"{len(found)} differ", *found[:5], sep="\n")
            status |= bool(found)
    return status


if __name__ == "__main__":
    sys.exit(main())
