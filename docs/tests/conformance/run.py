"""Run upstream's real code, record what it does, and replay the recordings against the adapters."""

import argparse
import os
import subprocess
import sys

from conformance import digests, fingerprint, newer, recording, replay, ties
from conformance.probing import SYSTEMS, probe
from conformance.upstream import CannotRun
from rl_sampling.frameworks.registry import FRAMEWORKS


def record(system: str, version: str, *, replays: bool) -> str:
    """Rewrite one release's recording, and return what went wrong, if anything."""
    try:
        header, rows = probe(system, version)
    except (CannotRun, subprocess.CalledProcessError) as error:
        print(f"{system}: {error}", file=sys.stderr, flush=True)
        return f"could not run {version}"
    recording.write(recording.file(system, version), header, rows)
    print(f"Recorded {len(rows)} rows of {system} {version}", flush=True)
    if replays and (found := replay.disagreements(system, rows)):
        print(replay.summary(found), flush=True)
        return f"the adapters disagree with {version}"
    return ""


def plan(system: str) -> list[str]:
    """Take a framework's fingerprints and digests again, and return the releases to run."""
    if system in FRAMEWORKS:
        fingerprints = {version: fingerprint.of_release(system, version) for version in ties.versions(system)}
        ties.save(system, fingerprint.of_list(system), fingerprints)
        digests.write(system)
    chosen = ties.to_run(system)
    for group in ties.groups(system):
        run = [version for version in group if version in chosen]
        others = [version for version in group if version not in chosen]
        tied = f"; tied: {' '.join(others)}" if others else ""
        print(f"{system}: run {' '.join(run)}{tied}" if run else f"{system}: only read {' '.join(others)}", flush=True)
    return chosen


def check(system: str, named: list[str], options: argparse.Namespace) -> str:
    """Record or compare a system, or only its ``named`` releases, and return its line of the summary."""
    if system == "nemo-rl" and not os.environ.get("NEMO_RL_SRC"):
        return f"{'FAILED' if named else 'skipped'}: set NEMO_RL_SRC to a git clone of NeMo-RL"
    if options.latest:
        return newer.check(system, accept=options.accept)
    versions = named or plan(system)
    if options.missing:
        versions = [version for version in versions if version not in recording.versions(system)]
    if options.plan:
        return f"ok: {len(versions)} to run"
    faults = [fault for version in versions if (fault := record(system, version, replays=options.replay))]
    return f"FAILED: {'; '.join(faults)}" if faults else f"ok: {len(versions)} recorded"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.run", description=__doc__)
    add = parser.add_argument
    add("systems", nargs="*", metavar="SYSTEM[@VERSION]", help=f"{', '.join(SYSTEMS)} (default: all)")
    add(
        "--plan",
        action="store_true",
        help="take the fingerprints and digests, and show what is to be run, but run nothing",
    )
    add("--missing", action="store_true", help="run only the releases that have no recording")
    add("--no-replay", dest="replay", action="store_false", help="record, but do not ask the adapters")
    add("--latest", action="store_true", help="compare the newest releases with the recordings")
    add("--accept", action="store_true", help="with --latest, keep the differences as known")
    options = parser.parse_intermixed_args(arguments)
    asked = [text.partition("@") for text in options.systems or SYSTEMS]
    for system, at, version in asked:
        if system not in SYSTEMS:
            parser.error(f"unknown system {system!r}; choose from {', '.join(SYSTEMS)}")
        if at and (options.latest or not version):
            parser.error("--latest finds the version itself" if version else f"no version follows {system}@")
    if options.accept and not options.latest:
        parser.error("--accept needs --latest")

    summary = {}
    for system in SYSTEMS:
        if versions := [version.removeprefix("v") for name, _, version in asked if name == system]:
            try:
                summary[system] = check(system, versions if all(versions) else [], options)
            except (CannotRun, subprocess.CalledProcessError) as error:
                print(f"{system}: {error}", file=sys.stderr, flush=True)
                summary[system] = "FAILED: could not run"
    print("", *(f"{system}: {outcome}" for system, outcome in summary.items()), sep="\n")
    return int(any(outcome.startswith("FAILED") for outcome in summary.values()))


if __name__ == "__main__":
    sys.exit(main())
