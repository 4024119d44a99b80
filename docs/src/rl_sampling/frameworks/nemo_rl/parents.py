"""How a NeMo-RL config inherits from its parent files."""

from pathlib import Path

from rl_sampling.read.document import Leaf, Tree, read_bytes
from rl_sampling.read.inheritance import Files
from rl_sampling.read.tree import merge, put


def named_by(path: Path, defaults: Leaf) -> list[Path | None]:
    """List a file's parents, and then None for its own keys."""
    return [*_paths(path, defaults), None]


def _paths(path: Path, defaults: Leaf) -> list[Path]:
    value = defaults.value
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise defaults.error("defaults must name a file or a list of files")
    return [path.parent / name for name in names]


def old_rules_may_differ(lineage: tuple[Path, ...]) -> bool:
    """Whether some file mentions `_override_`, or a parent in another folder has a namesake beside the config."""
    files = [file for file in lineage if file.is_file()]
    namesakes = ((file, files[0].parent / file.name) for file in files[2:])
    is_shadowed = any(other.is_file() and not other.samefile(file) for file, other in namesakes)
    return is_shadowed or any(b"_override_" in read_bytes(file) for file in files)


def by_old_rules(files: Files, path: Path, chain: tuple[Path, ...] = ()) -> Tree:
    """Merge a file with its parents as the releases before `_override_` do. `chain` has the files on the way to it.

    They look for every parent from the first file's folder. Where that would fail, the later rule stands in.
    """
    own, chain = files.mapping(path), (*chain, path)
    defaults = own.get("defaults")
    tree: Tree = {}
    if isinstance(defaults, Leaf):
        for old, later in zip(_paths(chain[0], defaults), _paths(path, defaults), strict=True):
            usable = (each for each in (old, later) if each.is_file() and not any(map(each.samefile, chain)))
            if parent := next(usable, None):
                tree = merge(tree, by_old_rules(files, parent, chain))
    return merge(tree, put(own, "defaults", None))
