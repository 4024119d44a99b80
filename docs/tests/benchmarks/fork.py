"""One launch inside a fork of verl, whose code has to be compared with the releases."""

import os
import shutil
from pathlib import Path

from benchmarks.timing import CHECK, PYTHON, best, show

LAUNCH = (
    "python3 -m verl.trainer.main_ppo actor_rollout_ref.rollout.name=vllm actor_rollout_ref.rollout.temperature=0.7\n"
)
#: What research forks usually edit.
EDITED = (
    "trainer/ppo/*.py",
    "trainer/main_ppo.py",
    "workers/*_workers.py",
    "workers/actor/*.py",
    "workers/rollout/vllm_rollout/*.py",
)


def fork(scratch):
    """A file that a release has as it is need not be parsed, so the tree is timed as it is, and with edits."""
    if "VERL_SRC" not in os.environ:
        print("A launch in a fork: skipped; set VERL_SRC to a checkout of verl, or to a fork")
        return
    cases = {"as it is": (), "trainer and workers edited": EDITED, "every file edited": ("**/*.py", "**/*.yaml")}
    for name, patterns in cases.items():
        package = shutil.copytree(Path(os.environ["VERL_SRC"], "verl"), scratch / name / "verl")
        (scratch / name / "run.sh").write_text(LAUNCH)
        for file in (file for pattern in patterns for file in package.glob(pattern)):
            file.write_bytes(file.read_bytes() + b"\n# Edited.\n")
    bare, *times = best(
        [PYTHON, "-c", "import omegaconf"], *([*CHECK, scratch / name / "run.sh"] for name in cases), runs=15
    )
    for name, (seconds, _) in zip(cases, times, strict=True):
        show(f"in a fork, {name} / import omegaconf", seconds, bare[0], "at most 4")
