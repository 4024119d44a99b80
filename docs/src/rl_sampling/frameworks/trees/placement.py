"""Place a source tree among a framework's releases, by the statements that it shares with each."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import groupby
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
    number = (number or checkout.number(root) or "unknown").split()[0][:40]
    sources = files.sources(checkout, root)
    statements = {source.name: _statements(checkout, source) for source in sources}
    # An installed package comes without the files beside it, so those place no tree.
    inside = f"{checkout.package}/"
    own = {each.digest for name, found in statements.items() if name.startswith(inside) for each in found}
    packaged = {each.digest for each in digests.statements if each.file.startswith(inside)}
    releases = {version: theirs & packaged for version, theirs in digests.by_release.items()}
    distances = {version: len(own ^ theirs) for version, theirs in releases.items()}
    least = min(distances.values(), default=0)
    by_number = tuple(numbers.releases_numbered(table, number))
    if own.isdisjoint(packaged) or (least and numbers.is_older(table, number)):
        return Placed(SourceTree(root, by_number), number)

    tied = [version for version in table.VERSIONS if distances[version] == least]
    nearest = [version for version in tied if version in by_number] or tied
    if numbers.is_newer(table, number):
        nearest = nearest[-1:]
    held = {*nearest, *_neighbours(own, nearest[-1], releases)}
    versions = tuple(version for version in table.VERSIONS if version in held)
    is_release = not least and all(source.digest in digests.files for source in sources)
    borrowed = () if is_release and len(versions) == 1 else tuple(_borrowed(checkout, root, versions))
    tree = SourceTree(root, versions, borrowed)
    return Placed(
        tree, number, nearest[-1], is_same=not least, is_release=is_release, sources=sources, statements=statements
    )


def _statements(checkout: Checkout, source: TreeFile) -> Sequence[Statement]:
    known = checkout.digests.of_file(source.digest)
    return parsed(checkout, source) if known is None else known


@remembered
def parsed(checkout: Checkout, source: TreeFile) -> Sequence[Statement]:
    """List a file's statements with their lines."""
    from rl_sampling.frameworks.trees.statements import reduce  # a release's own files need no parser

    return reduce(source, checkout.parts)


def _neighbours(own: Set[str], nearest: str, releases: Mapping[str, Set[str]]) -> Iterator[str]:
    """Find the releases near one that explain how a tree differs from it."""
    runs = [list(run) for _, run in groupby(releases, releases.__getitem__)]
    at = next(index for index, run in enumerate(runs) if nearest in run)
    earlier = [run[-1] for run in reversed(runs[max(at - REACH, 0) : at])]
    later = [run[0] for run in runs[at + 1 : at + 1 + REACH]]
    added, lacking = own - releases[nearest], releases[nearest] - own
    for step in range(REACH):
        for version in (*earlier[step : step + 1], *later[step : step + 1]):
            # Forks delete code too, so only the very next release may explain what is lacking.
            if added & releases[version] or (step == 0 and lacking - releases[version]):
                added -= releases[version]
                yield version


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
