"""The files of a tree that bear on sampling."""

import hashlib
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.trees.rules import Rule
from rl_sampling.read.kinds import start_of


class TreeFile(NamedTuple):
    #: Its path from the root of its tree.
    name: str
    data: bytes
    #: Those of the framework's rules that are about it.
    rules: Sequence[Rule] = ()

    @property
    def digest(self) -> str:
        return digest_of_bytes(self.name.encode(errors="replace") + self.data)


def sources(checkout: Checkout, root: Path) -> list[TreeFile]:
    """Read the files that the framework's rules name, and those beside them."""
    rules: dict[str, list[Rule]] = {name: [] for pattern in checkout.beside for name in matching(root, pattern)}
    for pattern, rule in checkout.rules.items():
        for name in matching(root, pattern):
            rules.setdefault(name, []).append(rule)
    wanted = (name for name in sorted(rules) if not any(fnmatchcase(name, each) for each in checkout.idle))
    return [TreeFile(name, start_of(root / name), tuple(rules[name])) for name in wanted]


def matching(root: Path, pattern: str) -> list[str]:
    """List the files that a glob names, as paths from the root."""
    names = glob(pattern, root_dir=root, recursive=True)
    return sorted(name.replace(os.sep, "/") for name in names if os.path.isfile(os.path.join(root, name)))


def marks_of(checkout: Checkout, root: Path) -> dict[str, str]:
    """Say for each feature which of its patterns the tree's code has, as a 1 or a 0 for each."""
    code = {files: _code_in(root, files) for files in {files for files, _ in checkout.marks.values()}}
    return {
        feature: "".join("1" if re.search(pattern, code[files]) else "0" for pattern in patterns)
        for feature, (files, patterns) in checkout.marks.items()
    }


def _code_in(root: Path, globs: str) -> str:
    """Join some files without their comments, with one kind of quote and of line end."""
    data = b"\n".join(start_of(root / name) for pattern in globs.split() for name in matching(root, pattern))
    return re.sub(rb"#.*", b"", data).replace(b"'", b'"').replace(b"\r", b"").decode(errors="replace")


def digest_of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:10]


def digest_of_name(name: str) -> str:
    return digest_of_bytes(name.encode(errors="replace"))
