"""Run upstream's real code, record what it does, and replay the recordings against the adapters."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from conformance import drift, environment, recording
from conformance.recording import RECORDINGS
from rl_sampling.evidence import BEHAVIOURS, sources
from rl_sampling.evidence import SYSTEMS as PINS

HERE = Path(__file__).resolve().parent
# trl comes before vllm, whose probe serves the payloads in trl's recording.
SYSTEMS = ("trl", "verl", "nemo-rl", "vllm", "sglang", "megatron", "transformers")
# No telemetry, no address discovery, no downloads, no GPU.
PROBE_VARIABLES = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "SGLANG_HOST_IP": "127.0.0.1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "TORCHDYNAMO_DISABLE": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONPATH": str(HERE.parent),
}


class CannotRun(Exception):
    """A system could not be probed or compared."""


def probe(system: str, version: str, *, pinned: bool) -> list[dict]:
    """Return the rows of a system's probe, run in that version's environment."""
    needs = environment.requirements(system, version if pinned else None)
    package = PINS[system].package
    name = f"{system}-{version if pinned else 'latest'}"
    python = environment.build(name, package and f"{package}=={version}", needs)
    variables = os.environ | PROBE_VARIABLES
    if source := variables.get("NEMO_RL_SRC"):
        variables["NEMO_RL_SRC"] = str(Path(source).resolve())
    print(f"Probing {system} {version}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.json")
        command = [python, "-m", "conformance.probes", system, version, rows]
        done = subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            log = done.stdout.decode(errors="replace").splitlines()
            raise CannotRun("\n".join([f"the probe failed on {version}:", *log[-60:]]))
        return json.loads(rows.read_text(encoding="utf-8"))


def record(system: str) -> bool:
    """Rewrite a system's recording, and return whether the adapters agree with it."""
    versions = PINS[system].versions
    rows = [row for version in versions for row in probe(system, version, pinned=True)]
    recording.write(RECORDINGS / f"{system}.jsonl", _header(system, versions), rows)
    print(f"Recorded {len(rows)} rows of {system}", flush=True)
    replay = [sys.executable, "-m", "pytest", "-q", HERE / "test_replay.py", "-k", f"of_{system}:"]
    return subprocess.run(replay).returncode == 0


def compare(system: str, version: str, *, accept: bool) -> bool:
    """Report how a version differs from the recording, and return whether every difference is known."""
    pin = PINS[system].versions[0]
    pinned_file, known_file = RECORDINGS / f"{system}.jsonl", RECORDINGS / "latest" / f"{system}.jsonl"
    if not pinned_file.exists():
        raise CannotRun(f"there is no recording of {pin} to compare with")
    pinned = drift.of_version(recording.read(pinned_file)[1], pin)
    known = recording.read(known_file)[1] if known_file.exists() else []
    newer = drift.of_version(probe(system, version, pinned=False), version)
    differences = drift.compare(pinned, newer, known)
    if accept:
        recording.write(known_file, _header(system, [version]), drift.to_accept(differences))
    print(drift.report(f"{system} {pin} -> {version}", differences, _pages), flush=True)
    return accept or not any(difference.new for difference in differences)


def checkout_version(source: Path) -> str:
    """Return the pinned version for an unedited checkout of NeMo-RL's pin, and another label otherwise."""
    if not (source / "nemo_rl").is_dir():
        raise CannotRun(f"NEMO_RL_SRC={source} is not a NeMo-RL checkout: it has no nemo_rl folder")
    head = subprocess.run(["git", "-C", source, "rev-parse", "HEAD"], capture_output=True, text=True)
    if head.returncode or not (source / ".git").exists():
        return "unknown"
    commit, pin = head.stdout.strip(), PINS["nemo-rl"]
    version = pin.versions[0] if commit == pin.ref else commit[:8]
    edited = subprocess.run(["git", "-C", source, "diff", "--quiet", "HEAD", "--", "nemo_rl", "examples"]).returncode
    return f"{version}-edited" if edited else version


def check(system: str, *, latest: bool, accept: bool) -> str:
    """Record or compare one system, and return its line of the summary."""
    if system == "nemo-rl":
        if not os.environ.get("NEMO_RL_SRC"):
            return "skipped: set NEMO_RL_SRC to a checkout of NeMo-RL"
        version = checkout_version(Path(os.environ["NEMO_RL_SRC"]))
        latest = latest or version != PINS[system].versions[0]
    elif latest:
        version = environment.newest(PINS[system].package, environment.requirements(system, None))
    if not latest:
        return "ok" if record(system) else "FAILED: the replay against the adapters did not pass"
    if compare(system, version, accept=accept):
        return f"ok: {'accepted' if accept else 'nothing new in'} {version}"
    return f"FAILED: new differences in {version}; revisit the pages, then run with --latest --accept"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.run", description=__doc__)
    parser.add_argument("systems", nargs="*", metavar="SYSTEM", help=f"{', '.join(SYSTEMS)} (default: all)")
    parser.add_argument("--latest", action="store_true", help="compare the newest releases with the recordings")
    parser.add_argument("--accept", action="store_true", help="with --latest, keep the differences as known")
    options = parser.parse_intermixed_args(arguments)
    for name in options.systems:
        if name not in SYSTEMS:
            parser.error(f"unknown system {name!r}; choose from {', '.join(SYSTEMS)}")
    if options.accept and not options.latest:
        parser.error("--accept needs --latest")

    summary = {}
    for system in SYSTEMS:
        if system in (options.systems or SYSTEMS):
            try:
                summary[system] = check(system, latest=options.latest, accept=options.accept)
            except (CannotRun, subprocess.CalledProcessError) as error:
                print(f"{system}: {error}", file=sys.stderr, flush=True)
                summary[system] = "FAILED: could not run"
    print("", *(f"{system}: {outcome}" for system, outcome in summary.items()), sep="\n")
    return int(any(outcome.startswith("FAILED") for outcome in summary.values()))


def _header(system: str, versions: list[str]) -> dict:
    return {"system": system, "versions": versions, "with": {"torch": environment.TORCH}}


def _pages(behaviour: str) -> list[str]:
    """Return the page that explains a behaviour, then those that link to it or cite one of its sources."""
    marks = [f"#{behaviour})", *(f"][{label}]" for label, source in sources().items() if source.behaviour == behaviour)]
    docs = HERE.parents[1]
    pages = sorted([*docs.glob("design-docs/*.md"), *docs.glob("guides/*.md")])
    citing = [page for page in pages if any(mark in page.read_text(encoding="utf-8") for mark in marks)]
    own = docs / f"{BEHAVIOURS[behaviour].page}.md"
    return [page.relative_to(docs.parent).as_posix() for page in dict.fromkeys([own, *citing])]


if __name__ == "__main__":
    sys.exit(main())
