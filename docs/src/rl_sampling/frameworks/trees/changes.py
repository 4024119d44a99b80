"""Find the sampling code that a launch runs and its release lacks, and what its release has and the tree lacks."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks.checkouts import Checkout, Use
from rl_sampling.frameworks.trees import imports, programs
from rl_sampling.frameworks.trees.files import TreeFile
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


def changes(checkout: Checkout, placed: Placed | None, launch: Launch, use: Use) -> list[Change]:
    """List the changes in the parts that a launch runs. Whether one matters is for the launch's values to say.

    `placed` is the framework's tree, where it is that tree's code that is judged.
    """
    started = _started(checkout, launch, use)
    if started or (placed and not placed.is_release):
        return _changes(_code_of(checkout, placed, launch, use, started))
    return []


def mentions(checkout: Checkout, placed: Placed | None, launch: Launch, use: Use, key: str) -> Iterator[Change]:
    """Find the lines that name a key, in the files that a launch runs and that no release has as they are."""
    code = _code_of(checkout, placed, launch, use, _started(checkout, launch, use))
    word = key.encode(errors="replace")
    pattern = re.compile(rb"""[^#]*(config\.|rollout\.|["'])%s\b""" % re.escape(word))
    for file in (*_edited(code), *_own_files(code)):
        for number, line in enumerate(start_of(file).splitlines(), 1):
            if word in line and pattern.match(line):
                yield Change(file, number, Statement("", code.name_of(file), action="reads", subject=key))


@remembered
def text_at_line(file: Path, line: int) -> str:
    return b"".join(start_of(file).splitlines()[line - 1 : line]).decode(errors="replace")


def of_tree(checkout: Checkout, placed: Placed) -> list[Change]:
    """List a tree's changes in all of its parts."""
    return _changes(_Code(checkout, placed, placed.tree.versions, (), (placed.root,), frozenset()))


class _Code(NamedTuple):
    """The code that a launch runs."""

    checkout: Checkout
    placed: Placed | None
    #: The releases that it is compared with.
    versions: tuple[str, ...]
    #: The repository's own files that it starts in.
    started: tuple[Path, ...]
    #: Where imports are looked for.
    roots: tuple[Path, ...]
    unused: frozenset[str]

    def name_of(self, file: Path) -> str:
        """Name a file as it is imported, so that the folders above it put it in no part."""
        if self.placed and file.is_relative_to(self.placed.root):
            return file.relative_to(self.placed.root).as_posix()
        names = (file.relative_to(root).as_posix() for root in self.roots if file.is_relative_to(root))
        return min(names, key=len, default=file.name)

    def runs(self, file: Path) -> bool:
        """Whether a file as a whole lies outside the unused parts."""
        place = f"{self.name_of(file)} . "
        return not any(
            re.search(pattern, place) for part, pattern in self.checkout.parts.items() if part in self.unused
        )


def _started(checkout: Checkout, launch: Launch, use: Use) -> tuple[Path, ...]:
    return (*programs.started_by(checkout, launch, use.release.root), *checkout.plugins(use))


def _code_of(checkout: Checkout, placed: Placed | None, launch: Launch, use: Use, started: tuple[Path, ...]) -> _Code:
    root = use.release.root
    roots = [*(file.parent for file in started[:1]), *programs.import_roots(launch, root)] if started or placed else []
    return _Code(
        checkout=checkout,
        placed=placed,
        versions=placed.tree.versions if placed else (use.release.like,),
        started=started,
        roots=tuple(dict.fromkeys(roots)),
        unused=frozenset(checkout.unused(use)),
    )


def _edited(code: _Code) -> list[Path]:
    """List those of upstream's files that a launch runs and its tree has edited."""
    return list(filter(code.runs, _files_of(code.checkout, code.placed)[1])) if code.placed else []


def _own_files(code: _Code) -> list[Path]:
    """List the repository's own files that a launch runs."""

    def is_followed(file: Path) -> bool:
        return programs.is_own(code.checkout, file) and code.runs(file)

    return [*code.started, *imports.reached([*code.started, *_edited(code)], code.roots, is_followed)]


@remembered
def _changes(code: _Code) -> list[Change]:
    checkout, placed = code.checkout, code.placed
    known = frozenset().union(*(checkout.digests.by_release.get(version, ()) for version in code.versions))
    in_tree = _files_of(checkout, placed)[0] if placed else {}
    own = {file: in_tree.get(file) or TreeFile(code.name_of(file), start_of(file)) for file in _own_files(code)}
    differing = {file: in_tree[file] for file in _differing(checkout, placed, known)} if placed else {}
    found = [
        Change(file, statement.line, statement)
        for file, source in (differing | own).items()
        for statement in parsed(checkout, source)
    ]
    added = [change for change in found if change.statement.digest not in known]
    missing = _missing(checkout, placed, [change.statement for change in found]) if placed else []
    return [
        each for each in (*added, *missing) if each.statement.subject and code.unused.isdisjoint(each.statement.parts)
    ]


@remembered
def _files_of(checkout: Checkout, placed: Placed) -> tuple[dict[Path, TreeFile], list[Path]]:
    """Give a tree's files, and those of upstream's that it edited. Only these can import a fork's new modules."""
    files = {placed.root / source.name: source for source in placed.sources}
    unknown = (file for file, source in files.items() if source.digest not in checkout.digests.files)
    return files, [file for file in unknown if not programs.is_own(checkout, file)]


def _differing(checkout: Checkout, placed: Placed, known: frozenset[str]) -> Iterator[Path]:
    """Find those of upstream's files that have a statement which is not known."""
    for name, statements in () if placed.is_same else placed.statements.items():
        is_new = any(each.subject and each.digest not in known for each in statements)
        if is_new and not programs.is_own(checkout, placed.root / name):
            yield placed.root / name


def _missing(checkout: Checkout, placed: Placed, parsed_now: Sequence[Statement]) -> Iterator[Change]:
    """Find what every release that the tree can be has, and the tree has neither in that file nor in a new one."""
    if placed.is_same:
        return
    digests, root = checkout.digests, placed.root
    shared = frozenset.intersection(*(digests.by_release[version] for version in placed.tree.versions))
    present = {(name, statement.digest) for name, own in placed.statements.items() for statement in own}
    anywhere = {digest for _, digest in present} | {statement.digest for statement in parsed_now}
    sources = {source.name: source for source in placed.sources}
    for statement in digests.of_release(placed.nearest):
        if statement.digest not in shared or (statement.file, statement.digest) in present:
            continue
        if programs.is_own(checkout, root / statement.file):  # an example counts only for the launch that runs it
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
