"""Look into config trees and combine them. No function here changes its arguments, so parents can be shared."""

from typing import Any

from rl_sampling.config.document import Leaf, Tree

MISSING = "???"


def find(tree: Tree | Leaf | None, name: str) -> Tree | Leaf | None:
    for part in name.split("."):
        tree = tree.get(part) if isinstance(tree, dict) else None
    return tree


def put(tree: Tree, name: str, entry: Tree | Leaf | None) -> Tree:
    """The tree with `entry` under a dotted name, or with that name removed."""
    head, _, rest = name.partition(".")
    if rest:
        child = tree.get(head)
        entry = put(child if isinstance(child, dict) else {}, rest, entry)
    return {key: value for key, value in tree.items() if key != head} if entry is None else tree | {head: entry}


def merge(base: Tree, over: Tree) -> Tree:
    """As OmegaConf merges: sections combine, values replace, and `???` leaves a value as it was."""
    merged = dict(base)
    for key, entry in over.items():
        old = merged.get(key)
        if isinstance(entry, dict):
            merged[key] = merge(old, entry) if isinstance(old, dict) else entry
        elif old is None or getattr(entry.source, "value", None) != MISSING:
            merged[key] = entry
    return merged


def plain(entry: Tree | Leaf) -> Any:
    return {key: plain(child) for key, child in entry.items()} if isinstance(entry, dict) else entry.value
