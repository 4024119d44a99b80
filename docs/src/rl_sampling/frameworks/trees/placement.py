"""Place a source tree among a framework's releases, by the statements that it shares with each."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain, groupby, zip_longest
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.trees import files, numbers
from rl_sampling.frameworks.trees.files import TreeFile
from rl_sampling.frameworks.trees.known import Statement
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.model.releases import SourceTree

#: How many changes of the sampling code a tree may lie from its nearest release. Patch releases are made off the main
#: branch, so a commit's neighbour in the table need not be its neighbour in the history.
REACH = 3


@dataclass(frozen=True, eq=False)
class Placed:
    root: Path
    tree: SourceTree
    #: The version that it states.
    number: str
    #: Of `tree.versions`, the one whose code is most like its own. It is empty if only the number placed it.
    nearest: str = ""
    #: Whether its statements are all of that release's, and no others.
    is_same: bool = False
    #: Whether each of its files is, too, as some release has it.
    is_release: bool = False
    sources: Sequence[TreeFile] = ()
    #: By the files' names. Those of a file that some release has as it is have no lines.
    statements: Mapping[str, Sequence[Statement]] = field(default_factory=dict)


def place(checkout: Checkout, root: Path, number: str = "") -> Placed:
    """`number` is the version that a package manager gives the tree. Otherwise the tree's own is read."""
    table, digests = checkout.releases, checkout.digests
    number = _plain(number or checkout.number(root))
    sources = files.sources(checkout, root)
    statements = {source.name: _statements(checkout, source) for source in sources}
    # An installed package comes without the files beside it, so those place no tree.
    inside = f"{checkout.package}/"
    own = [each for name, found in statements.items() if name.startswith(inside) for each in found]
    packaged = {each.digest for each in digests.statements if each.file.startswith(inside)}
    releases = {version: theirs & packaged for version, theirs in digests.by_release.items()}
    own_digests = {each.digest for each in own}
    distances = {version: len(own_digests ^ theirs) for version, theirs in releases.items()}
    least = min(distances.values(), default=0)
    by_number = tuple(numbers.releases_numbered(table, number))
    has_code = bool(releases) and any(each.action for each in own)
    if not has_code or (least and numbers.is_older(table, number)):
        return Placed(root, SourceTree(root, by_number), number)

    tied = [version for version in table.VERSIONS if distances[version] == least]
    nearest = [version for version in tied if version in by_number] or tied
    is_release = not least and all(source.digest in digests.files for source in sources)
    if numbers.is_newer(table, number) and nearest[-1] == table.VERSIONS[-1]:
        # What it lacks was moved or reworded since, and shows no older release.
        tree = SourceTree(root, table.VERSIONS[-1:])
    else:
        held = {*nearest, *_neighbours(own_digests, nearest[-1], releases)}
        tree = SourceTree(root, tuple(version for version in table.VERSIONS if version in held))
        if tree.versions[1:] or not is_release:
            tree = tree._replace(borrowed=tuple(_borrowed(checkout, root, tree.versions)))
    return Placed(
        root,
        tree,
        number,
        nearest[-1],
        is_same=not least,
        is_release=is_release,
        sources=sources,
        statements=statements,
    )


def _plain(text: str) -> str:
    """Take the number from the start of a file, which may hold anything."""
    number = re.match(r"v?(\d[\w.+]{0,39})", text)
    return number[1] if number else "unknown"


def _statements(checkout: Checkout, source: TreeFile) -> Sequence[Statement]:
    known = checkout.digests.of_file(source.digest)
    return parsed(checkout, source) if known is None else known


@remembered
def parsed(checkout: Checkout, source: TreeFile) -> Sequence[Statement]:
    """List a file's statements with their lines."""
    from rl_sampling.frameworks.trees.statements import reduce  # a release's own files need no parser

    return reduce(source, checkout.parts)


def _neighbours(own: Set[str], nearest: str, releases: Mapping[str, Set[str]]) -> list[str]:
    """Find the releases near one that explain how a tree differs from it."""
    runs = [list(run) for _, run in groupby(releases, releases.__getitem__)]
    at = next(index for index, run in enumerate(runs) if nearest in run)
    earlier = [run[-1] for run in reversed(runs[max(at - REACH, 0) : at])]
    later = [run[0] for run in runs[at + 1 : at + 1 + REACH]]
    added, lacking = own - releases[nearest], releases[nearest] - own
    found = []
    for version in filter(None, chain.from_iterable(zip_longest(earlier, later))):
        if added & releases[version]:
            added -= releases[version]
            found.append(version)
    # Forks delete code too, so what is lacking points only to the very next release, and only if nothing else does.
    return found or [version for version in (*earlier[:1], *later[:1]) if lacking - releases[version]]


def _borrowed(checkout: Checkout, root: Path, versions: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Decide each feature that has a mark, by a release whose code has the same patterns."""
    table = checkout.releases
    known = {version: marks.split() for version, marks in checkout.digests.marks.items()}
    for index, (feature, own) in enumerate(files.marks_of(checkout, root).items()):
        alike = [version for version in table.VERSIONS if known[version][index] == own]
        near = [version for version in alike if version in versions] or alike
        values = [getattr(table(version), feature) for version in near]
        if near and values.count(values[0]) == len(values) and len(set(near) & set(versions)) < len(versions):
            yield feature, near[0]
