"""Write a framework's ``shipped.txt``: the ids of the examples in its history, by which a fork's own are told apart."""

import argparse
import re
import subprocess
import textwrap
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.launches.shipped import DIGITS, is_told_by_folder

SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch", ".sub", ".yaml", ".yml", ".py", ".ipynb")


def save(checkout: Checkout, clone: Path) -> None:
    """List each version of each script and config, but for those that the checker tells by their folder."""
    command = ["git", "-C", clone, "log", "HEAD", "--tags", "--raw", "--no-abbrev", "--no-renames", "--format="]
    log = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    ids = {
        id[:DIGITS]
        for id, name in re.findall(r" (\w+) [AMT]\t(.+)", log)
        if name.endswith(SUFFIXES) and not is_told_by_folder(checkout, Path(name))
    }
    (checkout.folder / "shipped.txt").write_text(textwrap.fill(" ".join(sorted(ids)), 120) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m conformance.shipped", description=__doc__)
    parser.add_argument("system", choices=list(FRAMEWORKS))
    parser.add_argument("clone", type=Path, help="a git clone with its tags, which is only read")
    options = parser.parse_args()
    save(FRAMEWORKS[options.system].checkout, options.clone)
