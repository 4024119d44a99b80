"""Run one release's probe, in an environment of its own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from conformance import environment, installing, recording, upstream
from conformance.upstream import CannotRun
from rl_sampling import evidence

TESTS = Path(__file__).resolve().parents[1]
SYSTEMS = ("trl", "verl", "nemo-rl", "vllm", "sglang", "megatron", "transformers")
# No telemetry, no address discovery, no downloads, no GPU.
VARIABLES = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "SGLANG_HOST_IP": "127.0.0.1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "TORCHDYNAMO_DISABLE": "1",
    "TRITON_INTERPRET": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
}


def probe(system: str, version: str, *, latest: bool = False) -> tuple[dict, list[dict]]:
    """Return the header and the rows of a release's recording."""
    needs = environment.needs(system, version, latest=latest)
    # The newest release gets an environment of its own, so that what is not pinned is installed afresh for it.
    python = installing.interpreter(f"{system}-{version}" if latest else system, needs)
    root = upstream.files(system, version)
    if evidence.SYSTEMS[system].package:
        paths = {"PYTHONPATH": os.pathsep.join(map(str, [TESTS, root]))}
    else:  # NeMo-RL is never imported: its probe lifts single definitions out of these files
        paths = {"PYTHONPATH": str(TESTS), "NEMO_RL_SRC": str(root)}
    print(f"Probing {system} {version}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output.json")
        done = subprocess.run(
            [python, "-m", "conformance.probes", system, version, root, output],
            cwd=folder,
            env=os.environ | VARIABLES | paths,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if done.returncode:
            log = done.stdout.decode(errors="replace").splitlines()
            raise CannotRun("\n".join([f"the probe failed on {version}:", *log[-60:]]))
        found = json.loads(output.read_text(encoding="utf-8"))
    header = {
        "system": system,
        "version": version,
        "with": [f"torch=={installing.TORCH}", *(each for each in needs.install + needs.no_deps if "==" in each)],
        "executed": {path: recording.spans(lines) for path, lines in found["executed"].items()},
    }
    return header, found["rows"]
