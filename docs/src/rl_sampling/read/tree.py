"""Look into config trees and combine them. No function here changes its arguments, so parents can be shared."""

from rl_sampling.read.document import MAX_DEPTH, MAX_NODES, MISSING, Items, Leaf, Tree, child, children
from rl_sampling.read.interpolation import Address, target


def find(tree: Tree | Leaf | None, name: str) -> Tree | Leaf | None:
    """The entry under a dotted name, as it is written."""
    for key in name.split("."):
        if tree is None:
            break
        tree = tree.get(key) if isinstance(tree, dict) else child(tree, key)
    return tree


def put(tree: Tree, name: str, entry: Tree | Leaf | None) -> Tree:
    """The tree with `entry` under a dotted name, or with that name removed."""
    head, _, rest = name.partition(".")
    if rest:
        inner = tree.get(head)
        if isinstance(inner, Leaf) and child(inner, rest.partition(".")[0]) is not None:  # an index into a list
            entry = inner._replace(source=Items(put(dict(children(inner)), rest, entry).values()))
        else:
            entry = put(inner if isinstance(inner, dict) else {}, rest, entry)
    return {key: value for key, value in tree.items() if key != head} if entry is None else tree | {head: entry}


def merge(base: Tree, over: Tree) -> Tree:
    """As OmegaConf merges: sections combine, values replace, and `???` leaves a value as it was."""
    return _Merge(base).of(over)


class _Merge:
    def __init__(self, base: Tree) -> None:
        #: The result so far. A section is copied before it changes.
        self.tree = dict(base)
        self.copied = 0

    def of(self, over: Tree) -> Tree:
        self._lay(self.tree, over, ())
        return self.tree

    def _lay(self, section: Tree, over: Tree, keys: Address) -> None:
        for key, entry in over.items():
            old = section.get(key)
            if old is None or not (is_container(entry) or _is_missing(entry)):
                section[key] = entry
                continue
            if isinstance(old, Leaf) and "${" in old.text:
                old = self._referred(old, (*keys, key))
            if isinstance(old, dict) and isinstance(entry, dict):
                section[key] = combined = dict(old)
                self._lay(combined, entry, (*keys, key))
            elif _is_missing(entry):
                section[key] = old
            else:
                _refuse_mixing(old, entry, (*keys, key))
                section[key] = entry

    def _referred(self, reference: Leaf, keys: Address) -> Tree | Leaf:
        """OmegaConf merges into a copy of the section that a reference names, as that section stands by then."""
        found = target(self.tree, keys)
        if not (found and is_container(found[1])):
            return reference
        self._count(found[1], len(keys), reference)
        return found[1]

    def _count(self, entry: Tree | Leaf, depth: int, reference: Leaf) -> None:
        self.copied += 2
        if self.copied > MAX_NODES or depth > MAX_DEPTH:
            limits = f"{MAX_NODES:,} keys and values, {MAX_DEPTH} levels deep"
            raise reference.error(f"merging into {reference.text[:60]} expands past the limit of {limits}")
        for _, inner in children(entry):
            self._count(inner, depth + 1, reference)


def is_container(entry: Tree | Leaf) -> bool:
    """Whether an entry is a section or a list."""
    return isinstance(entry, dict) or entry.is_list


def _is_missing(entry: Tree | Leaf) -> bool:
    return isinstance(entry, Leaf) and entry.text == MISSING


def _refuse_mixing(old: Tree | Leaf, entry: Tree | Leaf, keys: Address) -> None:
    for one, other in (old, entry), (entry, old):
        if isinstance(one, Leaf) and one.is_list and isinstance(other, dict):
            cause = "is a list here and a section elsewhere: Cannot merge DictConfig with ListConfig"
            raise one.error(f"{'.'.join(keys)} {cause}")
