"""Follow `defaults:` from a file to its parents, reading each file once."""

import os
from collections.abc import Callable
from pathlib import Path

from rl_sampling.check.document import Leaf, Tree, Unreadable, parse, read_bytes
from rl_sampling.check.tree import merge, plain, put

MAX_CHAIN = 50
#: Given a file and the value of its `defaults`, the parent files. None stands for the file's own keys.
Parents = Callable[[Path, Leaf], list[Path | None]]


class Files:
    def __init__(self) -> None:
        self._own: dict[Path, Tree | Leaf] = {}
        self._inherited: dict[tuple[Path, Parents], Tree] = {}

    def own(self, path: Path) -> Tree | Leaf:
        """A file's own keys."""
        if path not in self._own:
            data = read_bytes(path)
            if path.suffix in (".sh", ".bash", ".slurm", ".sbatch", ".py") or data.startswith(b"#!"):
                advice = "put `rl-sampling check --target verl` in place of the launch command inside it"
                raise Unreadable(path, f"a script is never parsed or run; {advice}, or give its YAML config")
            self._own[path] = parse(data, str(path))
        return self._own[path]

    def inherited(self, path: Path, parents: Parents, chain: tuple[str, ...] = ()) -> Tree:
        """A file's keys over its parents'. Later parents win."""
        if (path, parents) not in self._inherited:
            self._inherited[path, parents] = self._compose(path, parents, (*chain, os.path.realpath(path)))
        return self._inherited[path, parents]

    def _compose(self, path: Path, parents: Parents, chain: tuple[str, ...]) -> Tree:
        own = self.own(path)
        if not isinstance(own, dict):
            raise own.error("a config must be a mapping of keys to values")
        defaults = own.get("defaults")
        if defaults is None:
            return own
        if isinstance(defaults, dict):
            raise Unreadable(path, "defaults must name a file or a list of files")
        tree: Tree = {}
        for parent in parents(path, defaults):
            if parent is None:
                tree = _merge_sections(tree, put(own, "defaults", None))
                continue
            if not os.path.isfile(parent):
                raise defaults.error(f"defaults: the parent {parent} does not exist")
            real = os.path.realpath(parent)
            if real in chain:
                names = " -> ".join(os.path.basename(file) for file in (*chain[chain.index(real) :], real))
                raise defaults.error(f"defaults: these files form a cycle: {names}")
            if len(chain) >= MAX_CHAIN:
                raise defaults.error(f"defaults: parents go deeper than the limit of {MAX_CHAIN} files")
            short = Path(os.path.normpath(parent))  # without "..", unless a link makes that another file
            tree = _merge_sections(
                tree, self.inherited(short if os.path.realpath(short) == real else parent, parents, chain)
            )
        return tree


def _merge_sections(base: Tree, over: Tree) -> Tree:
    """A top-level section marked `_override_: true` replaces its parent's."""
    for key, section in over.items():
        if isinstance(section, dict) and "_override_" in section and plain(section["_override_"]):
            base, over = put(base, key, None), put(over, f"{key}._override_", None)
    return merge(base, over)
