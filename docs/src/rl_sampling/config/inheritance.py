"""Follow `defaults:` from a file to its parents, reading each parent once."""

import os
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from rl_sampling.config.document import Leaf, Tree, parse, read_bytes
from rl_sampling.config.tree import merge, plain, put
from rl_sampling.errors import Unreadable

MAX_CHAIN = 50
#: Given a file and the value of its `defaults`, the parent files. None stands for the file's own keys.
Parents = Callable[[Path, Leaf], list[Path | None]]


class Files:
    def __init__(self) -> None:
        #: A file's own keys.
        self.own = lru_cache(maxsize=64)(_read)
        self._parents: dict[tuple[Path, Parents], Tree] = {}
        self._parent_files: defaultdict[Path, list[Path]] = defaultdict(list)

    def lineage(self, path: Path) -> list[Path]:
        """A file that has been read, then all that it inherits from, the nearest first."""
        files = [path]
        for file in files:
            files += [parent for parent in dict.fromkeys(self._parent_files[file]) if parent not in files]
        return files

    def inherited(self, path: Path, parents: Parents, chain: tuple[str, ...] = ()) -> Tree:
        """A file's keys over its parents'. Later parents win."""
        chain = (*chain, os.path.realpath(path))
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
            file = short if os.path.realpath(short) == real else parent
            self._parent_files[path].append(file)
            if (file, parents) not in self._parents:
                self._parents[file, parents] = self.inherited(file, parents, chain)
            tree = _merge_sections(tree, self._parents[file, parents])
        return tree


def _read(path: Path) -> Tree | Leaf:
    data = read_bytes(path)
    if path.suffix in (".sh", ".bash", ".slurm", ".sbatch", ".py") or data.startswith(b"#!"):
        advice = "put `rl-sampling check --target verl` in place of the launch command inside it"
        raise Unreadable(path, f"a script is never parsed or run; {advice}, or give its YAML config")
    return parse(data, str(path))


def _merge_sections(base: Tree, over: Tree) -> Tree:
    """A top-level section marked `_override_: true` replaces its parent's."""
    for key, section in over.items():
        if isinstance(section, dict) and "_override_" in section and plain(section["_override_"]):
            base, over = put(base, key, None), put(over, f"{key}._override_", None)
    return merge(base, over)
