"""Tell the examples and tests that came with a copy of a framework from the repository's own launches."""

import hashlib
from functools import cache
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.trees import copies
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.read.kinds import start_of

#: How many digits of each file's id in git a framework's `shipped.txt` keeps.
DIGITS = 8


def is_shipped(file: Path, folder: Path) -> bool:
    """Whether a file that was found in `folder` is a copy's own. Nothing in a folder inside the copy is: it was named.

    Forks put their scripts among the examples and edit those, so an example counts only as upstream once had it.
    """
    return any(
        is_told_by_folder(checkout, inside / file.name) or _id_in_git(file)[:DIGITS] in _ids(checkout)
        for checkout, inside in _copies_around(copies.real(file.parent), copies.real(folder))
    )


@remembered
def _copies_around(parent: Path, folder: Path) -> list[tuple[Checkout, Path]]:
    """List the copies within `folder` that hold a folder, each with that folder's path from its root."""
    roots = {each.checkout: copies.tree_around(each.checkout, parent) for each in FRAMEWORKS.values()}
    return [
        (checkout, parent.relative_to(root)) for checkout, root in roots.items() if root and root.is_relative_to(folder)
    ]


def is_told_by_folder(checkout: Checkout, name: Path) -> bool:
    """Whether a file of a copy is a test, its code or a default config. None of them is a launch, edited or not."""
    top = name.parts[0]
    return top == "tests" or (top == checkout.package and name.suffix in (".py", ".yaml"))


def _id_in_git(file: Path) -> str:
    data = start_of(file).replace(b"\r\n", b"\n")  # git may have checked it out for Windows
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


@cache
def _ids(checkout: Checkout) -> frozenset[str]:
    return frozenset(start_of(checkout.folder / "shipped.txt").decode().split())
