"""Follow `defaults:` from a file to its parents, reading each parent once."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import Leaf, Tree, parse, plain, read_bytes
from rl_sampling.read.overrides import Override
from rl_sampling.read.tree import merge, put

MAX_CHAIN = 50
#: The files that one config inherits from. One that is reached twice counts twice, since it is merged twice.
MAX_PARENTS = 100
#: Given a file and the value of its `defaults`, the parent files. None stands for the file's own keys.
Parents = Callable[[Path, Leaf], list[Path | None]]


class Composed(NamedTuple):
    tree: Tree
    #: The config file, then those that it draws on, the one that wins first.
    lineage: list[Path]
    #: The overrides that set keys. The others picked a group's option.
    overrides: list[Override]


class _Inherited(NamedTuple):
    tree: Tree
    #: All that it inherits from, each with the number of steps to it.
    ancestors: list[tuple[int, Path]]


class Files:
    def __init__(self) -> None:
        #: A file's own keys.
        self.own = lru_cache(maxsize=64)(_read)
        self._parents: dict[tuple[Path, Parents], _Inherited] = {}

    def mapping(self, path: Path) -> Tree:
        """A file's own keys, where it has to be a config."""
        own = self.own(path)
        if not isinstance(own, dict):
            raise own.error("a config must be a mapping of keys to values")
        return own

    def inherited(self, path: Path, parents: Parents, overrides: Sequence[Override] = ()) -> Composed:
        """Lay a file's keys over its parents'. Later parents win."""
        tree, ancestors = self._config(path, parents, ())
        nearest_first = (file for _, file in sorted(ancestors, key=lambda each: each[0]))
        return Composed(tree, [path, *dict.fromkeys(nearest_first)], list(overrides))

    def _config(self, path: Path, parents: Parents, chain: tuple[Path, ...]) -> _Inherited:
        """`chain` holds the files on the way to this one."""
        own = self.mapping(path)
        defaults = own.get("defaults")
        if defaults is None:
            return _Inherited(own, [])
        if isinstance(defaults, dict):
            raise Unreadable(path, "defaults must name a file or a list of files")
        tree: Tree = {}
        ancestors: list[tuple[int, Path]] = []
        for named in parents(path, defaults):
            if named is None:
                tree = _merge_sections(tree, put(own, "defaults", None))
                continue
            file = self._parent_file(named, defaults, (*chain, path))
            if (file, parents) not in self._parents:
                self._parents[file, parents] = self._config(file, parents, (*chain, path))
            parent = self._parents[file, parents]
            ancestors += [(1, file), *((steps + 1, each) for steps, each in parent.ancestors)]
            if len(ancestors) > MAX_PARENTS:
                raise defaults.error(f"defaults: more than the limit of {MAX_PARENTS} parents, with repeats counted")
            tree = _merge_sections(tree, parent.tree)
        return _Inherited(tree, ancestors)

    def _parent_file(self, named: Path, defaults: Leaf, chain: tuple[Path, ...]) -> Path:
        if not os.path.isfile(named):
            completed = next(filter(os.path.isfile, [f"{named}.yaml", f"{named}.yml"]), None)
            advice = f"; name it with its suffix, as {os.path.basename(completed)}" if completed else ""
            raise defaults.error(f"defaults: the parent {named} does not exist{advice}")
        status = os.stat(named)
        repeated = [os.path.samestat(status, os.stat(file)) for file in chain]
        if any(repeated):
            names = " -> ".join(file.name for file in (*chain[repeated.index(True) :], named))
            raise defaults.error(f"defaults: these files form a cycle: {names}")
        if len(chain) >= MAX_CHAIN:
            raise defaults.error(f"defaults: parents go deeper than the limit of {MAX_CHAIN} files")
        short = Path(os.path.normpath(named))  # without "..", unless a link makes that another file
        return short if os.path.isfile(short) and os.path.samestat(os.stat(short), status) else named


def _read(path: Path) -> Tree | Leaf:
    return parse(read_bytes(path), str(path))


def _merge_sections(base: Tree, over: Tree) -> Tree:
    """A top-level section marked `_override_: true` replaces its parent's."""
    for key, section in over.items():
        if isinstance(section, dict) and "_override_" in section and plain(section["_override_"]):
            base, over = put(base, key, None), put(over, f"{key}._override_", None)
    return merge(base, over)
