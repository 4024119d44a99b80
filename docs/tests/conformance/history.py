"""Record what the checker needs of a framework's history: ``shipped.txt`` and ``commits.json``."""

import argparse
import re
import subprocess
import tempfile
import textwrap
from collections.abc import Hashable, Iterator
from pathlib import Path

from conformance.digests import write_tables
from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.trees import changes, commits, memory, placement
from rl_sampling.launches import shipped

SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch", ".sub", ".yaml", ".yml", ".py", ".ipynb")
_FILE = re.compile(r" (\w+) ([AMTD])\t(.+)")


def save(checkout: Checkout, clone: Path) -> None:
    _save_examples(checkout, clone)
    _save_commits(checkout, clone)


def _save_examples(checkout: Checkout, clone: Path) -> None:
    """List each version of each script and config, but for those that the checker tells by their folder."""
    ids = {
        id[: shipped.DIGITS]
        for id, change, name in _FILE.findall(_log(clone, "--tags"))
        if change != "D" and name.endswith(SUFFIXES) and not shipped.is_told_by_folder(checkout, Path(name))
    }
    (checkout.folder / "shipped.txt").write_text(textwrap.fill(" ".join(sorted(ids)), 120) + "\n", encoding="utf-8")


def _save_commits(checkout: Checkout, clone: Path) -> None:
    """Place each commit of the main branch as the checker would place its tree."""
    borrowed: dict[Hashable, int] = {}
    changed: dict[Hashable, int] = {}
    ids: dict[tuple | None, list[str]] = {}
    row = None
    with tempfile.TemporaryDirectory() as folder:
        for commit, has_changed in _each_commit(clone, checkout.package, Path(folder)):
            if has_changed:
                row = _row(checkout, Path(folder), borrowed, changed)
            ids.setdefault(row, []).append(commit[: commits.DIGITS])
    rows = [[" ".join(own), *row] for row, own in ids.items() if row]
    tables = {"borrowed": list(borrowed), "changes": list(changed), "commits": rows}
    write_tables(checkout.folder / "commits.json", tables)


def _row(checkout: Checkout, root: Path, borrowed: dict[Hashable, int], changed: dict[Hashable, int]) -> tuple | None:
    """Describe a tree, with indexes into these two tables. One from before the first release has no row."""
    memory.forget(but=placement.parsed)
    placed = placement.place(checkout, root)
    if not placed.nearest:
        return None
    kinds = ((*each.statement[1:-1], each.is_missing) for each in changes.of_tree(checkout, placed))
    return (
        placed.nearest,
        " ".join(placed.tree.versions),
        tuple(borrowed.setdefault(each, len(borrowed)) for each in placed.tree.borrowed),
        tuple(sorted({changed.setdefault(_hashable(kind), len(changed)) for kind in kinds})),
    )


def _hashable(values: tuple) -> tuple:
    return tuple(tuple(value) if isinstance(value, list) else value for value in values)


def _each_commit(clone: Path, package: str, folder: Path) -> Iterator[tuple[str, bool]]:
    """Keep a folder as each commit has the package, oldest first, and say whether the commit changed it."""
    for entry in _log(clone, "--first-parent", "--reverse").split("\0")[1:]:
        files = [each for each in _FILE.findall(entry) if each[2].startswith((f"{package}/", "VERSION"))]
        for id, change, name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if change == "D":
                (folder / name).unlink(missing_ok=True)
            elif name.endswith((".py", ".yaml", "version", "VERSION")):
                (folder / name).write_bytes(_git(clone, "cat-file", "blob", id))
        yield entry.split()[0], bool(files)


def _log(clone: Path, *options: str) -> str:
    return _git(clone, "log", "HEAD", *options, "--raw", "--no-abbrev", "--no-renames", "--format=%x00%H").decode()


def _git(clone: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *arguments], check=True, stdout=subprocess.PIPE).stdout


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m conformance.history", description=__doc__)
    parser.add_argument("system", choices=list(FRAMEWORKS))
    parser.add_argument("clone", type=Path, help="a git clone on its main branch, with its tags; it is only read")
    options = parser.parse_args()
    save(FRAMEWORKS[options.system].checkout, options.clone)
