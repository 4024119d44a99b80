"""Shell scripts and Python files: one of each, and folders of them."""

import os
import random
import shutil
from pathlib import Path

from benchmarks.timing import CHECK, PYTHON, best, show

TARGETS = {"run.sh": "verl@0.9.1", "train.py": "trl@1.21.0"}


def shell_script(draw):
    """About 200 lines, in the shape of verl's own examples: defaults, a branch on the device, arrays and a launch."""
    names = [f"setting_{number}" for number in range(80)]
    lines = [
        "#!/usr/bin/env bash",
        "set -xeuo pipefail",
        "DEVICE=${DEVICE:-$(python3 -c 'import torch_npu' && echo npu || echo gpu)}",
        *(f"{name}=${{{name.upper()}:-$((1024 * {draw.randrange(1, 9)}))}}" for name in names),
        f"temperature={draw.uniform(0.5, 1.5)}",
        'if [ "$DEVICE" = npu ]; then EXTRA=(trainer.device=npu); else EXTRA=(); fi',
        "TRAINER=(",
        *(f"    +trainer.{name}=${{{name}}}" for name in names),
        ")",
        'python3 -m verl.trainer.main_ppo "${TRAINER[@]}" "${EXTRA[@]}" \\',
        "    actor_rollout_ref.rollout.name=vllm \\",
        "    actor_rollout_ref.rollout.temperature=$temperature \\",
        f'    actor_rollout_ref.rollout.top_p={draw.choice([0.9, 1.0])} "$@"',
    ]
    return "\n".join(lines)


def python_file(draw):
    """About 200 lines: reward functions, then a config."""
    rewards = (
        f"def reward_{number}(texts):\n    return [len(text) / {number + 1} for text in texts]\n\n"
        for number in range(60)
    )
    config = f"GRPOConfig(use_vllm=True, temperature={draw.uniform(0.5, 1.5)}, top_p={draw.choice([0.9, 1.0])})"
    return f"from trl import GRPOConfig\n\n{''.join(rewards)}args = {config}\n"


def against_shellcheck():
    """Name each script below a folder to both commands. Either may find fault with some."""
    if "LAUNCH_SCRIPTS" not in os.environ or not shutil.which("shellcheck"):
        print("Launch scripts: skipped; install ShellCheck, and set LAUNCH_SCRIPTS to a folder of scripts")
        return
    files = sorted(Path(os.environ["LAUNCH_SCRIPTS"]).resolve().rglob("*.sh"))
    whatever_it_finds = ["sh", "-c", '"$@" 2>/dev/null; [ $? -le 2 ]', "sh"]
    theirs, ours = best([*whatever_it_finds, "shellcheck", *files], [*whatever_it_finds, *CHECK, *files], runs=3)
    show(f"ShellCheck / check, on {len(files)} scripts", theirs[0], ours[0], "at least 4")


def scripts(scratch):
    against_shellcheck()
    draw = random.Random(0)
    (scratch / "run.sh").write_text(shell_script(draw))
    (scratch / "train.py").write_text(python_file(draw))
    bare, *times = best(
        [PYTHON, "-c", "import omegaconf"],
        *([*CHECK, scratch / name, "--target", target] for name, target in TARGETS.items()),
        [*CHECK, scratch / "run.sh"],
        runs=15,
    )
    for name, (seconds, _) in zip(["shell script", "Python file", "shell script, any release"], times, strict=True):
        show(f"one {name} / import omegaconf", seconds, bare[0], "at most 3")

    for count in (50, 500):
        (scratch / str(count)).mkdir()
        for number in range(count // 2):
            (scratch / str(count) / f"{number}.sh").write_text(shell_script(draw))
            (scratch / str(count) / f"{number}.py").write_text(python_file(draw))
    small, large = best([*CHECK, scratch / "50"], [*CHECK, scratch / "500"], runs=3)
    show("500 scripts / 50 scripts, time", large[0], small[0], "at most 10")
    show("500 scripts / 50 scripts, memory", large[1], small[1], "at most 10", "MB")
