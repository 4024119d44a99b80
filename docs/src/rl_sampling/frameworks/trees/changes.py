"""Find the sampling code that a launch runs and its release lacks, and what its release has and the tree lacks."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.trees import copies, imports
from rl_sampling.frameworks.trees.files import TreeFile, digest_of_name
from rl_sampling.frameworks.trees.known import Statement
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.frameworks.trees.placement import Placed, parsed
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch


class Change(NamedTuple):
    file: Path
    line: int
    statement: Statement
    #: Whether it is the release's, and the tree lacks it.
    is_missing: bool = False


class Code(NamedTuple):
    """The code that a launch runs."""

    checkout: Checkout
    #: The framework's tree, where that is judged.
    placed: Placed | None
    program: Path | None
    #: Where its imports are looked for.
    roots: tuple[Path, ...]


def code_of(checkout: Checkout, placed: Placed | None, launch: Launch) -> Code | None:
    """Give the code to compare, unless the launch runs nothing but a release as it is."""
    program = launch.program.resolve() if launch.program and checkout.reads_program else None
    if placed and not program and checkout.reads_program:  # a fork's own module, started from outside the fork
        inside = placed.tree.root / f"{launch.entry.replace('.', '/')}.py"
        program = inside if os.path.isfile(inside) else None
    if program and _is_upstreams(checkout, _in_package(checkout, program)):
        program = None
    if not program and (not placed or placed.is_release):
        return None
    first = copies.starting_points(launch)[0]
    roots = [
        *([program.parent] if program else []),
        *([placed.tree.root] if placed else []),
        *copies.python_path(launch),
        launch.folder.resolve(),
        copies.project_folders(first)[-1],
    ]
    return Code(checkout, placed, program, tuple(dict.fromkeys(roots)))


@remembered
def changes(code: Code, unused: frozenset[str]) -> list[Change]:
    """List the changes outside the `unused` parts. Whether one matters is for the launch's values to say."""
    checkout, placed = code.checkout, code.placed
    digests = checkout.digests
    known = digests.of_any_release
    starts, in_tree = [code.program] if code.program else [], []
    if placed:
        known = frozenset().union(*(digests.by_release[version] for version in placed.tree.versions))
        in_tree = [source for source in placed.sources if _is_upstreams(checkout, source.name)]
        # Only a file that no release has as it is can import a fork's new modules.
        edited = (source.name for source in in_tree if source.digest not in digests.files)
        starts += [placed.tree.root / name for name in edited if _is_run(checkout, name, unused)]
    found = [
        Change(file, statement.line, statement)
        for file, source in (*_in_tree(placed, in_tree, known), *_own(code, starts, unused))
        for statement in parsed(checkout, source)
    ]
    added = [change for change in found if change.statement.digest not in known]
    missing = _missing(checkout, placed, [change.statement for change in found]) if placed else []
    return [each for each in (*added, *missing) if each.statement.subject and unused.isdisjoint(each.statement.parts)]


def _is_upstreams(checkout: Checkout, name: str) -> bool:
    return digest_of_name(name) in checkout.digests.modules


def _in_package(checkout: Checkout, file: Path) -> str:
    """Name a file from the last folder on that has the package's name."""
    return checkout.package + "/" + file.as_posix().rpartition(f"/{checkout.package}/")[2]


def _is_run(checkout: Checkout, name: str, unused: frozenset[str]) -> bool:
    """Whether a file as a whole lies outside the unused parts."""
    return not any(re.search(pattern, f"{name} . ") for part, pattern in checkout.parts.items() if part in unused)


def _in_tree(
    placed: Placed | None, sources: Sequence[TreeFile], known: frozenset[str]
) -> Iterator[tuple[Path, TreeFile]]:
    for source in sources:
        assert placed is not None
        if any(statement.digest not in known for statement in placed.statements[source.name]):
            yield placed.tree.root / source.name, source


def _own(code: Code, starts: Sequence[Path], unused: frozenset[str]) -> Iterator[tuple[Path, TreeFile]]:
    """Give the program and the repository's modules that the launch reaches."""
    checkout = code.checkout
    ruled = {source.name: source for source in code.placed.sources} if code.placed else {}

    def name_of(file: Path) -> str:
        """Name a file as it is imported, so that the names of the folders above it put it in no part."""
        relative = (file.relative_to(root).as_posix() for root in code.roots if file.is_relative_to(root))
        return max(relative, key=lambda name: (name in ruled, -len(name)), default=file.name)

    def is_own(file: Path) -> bool:
        return not _is_upstreams(checkout, _in_package(checkout, file)) and _is_run(checkout, name_of(file), unused)

    program = [code.program] if code.program else []
    for file in (*program, *imports.reached(starts, code.roots, is_own)):
        yield file, ruled.get(name_of(file)) or TreeFile(name_of(file), start_of(file))


def _missing(checkout: Checkout, placed: Placed, parsed_now: Sequence[Statement]) -> Iterator[Change]:
    """Find what every release that the tree can be has, and the tree has neither in that file nor in a new one."""
    if placed.is_same:
        return
    digests, root = checkout.digests, placed.tree.root
    shared = frozenset.intersection(*(digests.by_release[version] for version in placed.tree.versions))
    present = {(name, statement.digest) for name, own in placed.statements.items() for statement in own}
    anywhere = {digest for _, digest in present} | {statement.digest for statement in parsed_now}
    sources = {source.name: source for source in placed.sources}
    for statement in digests.of_release(placed.nearest):
        if statement.digest not in shared or (statement.file, statement.digest) in present:
            continue
        if not _is_upstreams(checkout, statement.file):  # an example counts only for the launch that runs it
            continue
        if source := sources.get(statement.file):
            yield Change(root / statement.file, _line_of(statement.scope, source), statement, is_missing=True)
        elif statement.digest not in anywhere:
            yield Change(root / statement.file, 1, statement, is_missing=True)


def _line_of(scope: str, source: TreeFile) -> int:
    """Find where a function starts, or else its class."""
    at = 0
    for name in scope.split("."):
        if match := re.compile(rf"\b(def|class) {name}\b".encode()).search(source.data, at):
            at = match.start()
    return source.data.count(b"\n", 0, at) + 1
