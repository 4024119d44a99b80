"""Time whole commands, and print a figure beside its goal."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[3]
PYTHON = sys.executable
CHECK = [str(Path(PYTHON).with_name("rl-sampling")), "check"]
# Imports take two to three times as long without bytecode.
VARIABLES = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}


def once(command):
    """Seconds and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=ROOT, env=VARIABLES, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    code = os.waitstatus_to_exitcode(status)
    if code > (1 if command[:2] == CHECK else 0) or code < 0:
        sys.exit(f"{command} exited with {code}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def best(*commands, runs=5):
    rounds = [[once(command) for command in commands] for _ in range(runs)]
    return [min(results) for results in zip(*rounds, strict=True)]


def show(name, value, baseline, goal, unit="s"):
    print(
        f"{name:52} {value:7.3f} {unit} / {baseline:7.3f} {unit} = {value / baseline:5.2f}  (goal: {goal})", flush=True
    )
