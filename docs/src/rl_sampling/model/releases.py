"""A system's releases as data: its versions in order, and each feature with the releases that have it.

A span is `first..last`, with either end left open, or one version. Spaces separate several: `..0.6.1 0.7.1..`.
An open end takes in a release that is added later, so a release that changes nothing is one more version.
"""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, overload

T = TypeVar("T")


@dataclass(frozen=True)
class Feature(Generic[T]):
    """One way in which releases differ. Read from a release, it gives that release's value."""

    #: What it is, as a phrase for the releases page.
    about: str
    #: The label of the source that shows it, which says whether that was run.
    source: str
    #: Its value, by span. The first span that holds a release counts.
    values: Mapping[str, T]

    _by_version: dict[str, T] = field(default_factory=dict, init=False, repr=False)

    @overload
    def __get__(self, release: None, table: "type[Release]") -> Self: ...
    @overload
    def __get__(self, release: "Release", table: "type[Release]") -> T: ...
    def __get__(self, release: "Release | None", table: "type[Release]") -> Self | T:
        if release is None:
            return self
        if release.like not in self._by_version:
            holding = (value for spans, value in self.values.items() if release.like in table.within(spans))
            self._by_version[release.like] = next(holding)
        return self._by_version[release.like]


def has(span: str, source: str, about: str) -> Feature[bool]:
    """A feature that the releases in `span` have, and the others lack."""
    return Feature(about, source, {span: True, "..": False})


def varies(values: Mapping[str, T], source: str, about: str) -> Feature[T]:
    """A feature with a value for each span."""
    return Feature(about, source, values)


class SourceTree(NamedTuple):
    """A system's code, which need be no release."""

    #: None for a commit that is not on this disk.
    root: Path | None
    #: The releases that it can be, oldest first.
    versions: tuple[str, ...] = ()
    #: Each feature that its code decides against one of those, with a version that has the feature as the tree does.
    borrowed: tuple[tuple[str, str], ...] = ()


class Release:
    """One release. A system's table is a subclass, which lists `VERSIONS` and declares the features."""

    #: Oldest first.
    VERSIONS: ClassVar[tuple[str, ...]]
    #: For a framework: the versions of each engine that it allows, one for each way of behaving, oldest first.
    engines: Feature[Mapping[str, tuple[str, ...]]] = varies({"..": {}}, "", "")

    def __init__(self, version: str, like: str = "") -> None:
        self.version = version
        #: The listed version whose features this one has: itself, unless it is not in the list.
        self.like = like or version
        #: The source tree whose default configs a launch inherits, if there is one.
        self.tree: SourceTree | None = None

    def in_tree(self, tree: SourceTree) -> Self:
        """Give this release as a source tree has it."""
        own = copy.copy(self)
        own.tree = tree
        for feature, version in tree.borrowed if own.is_tree else ():
            vars(own)[feature] = getattr(type(self)(version), feature)
        return own

    @property
    def root(self) -> Path | None:
        return self.tree.root if self.tree else None

    @property
    def is_tree(self) -> bool:
        """Whether this is a release that the tree's code can be, and not one to move to."""
        return self.tree is not None and self.version in self.tree.versions

    @classmethod
    def named(cls, version: str) -> Self | None:
        """Find a listed release. As for pip, zeros at the end of a number may be left out or added."""
        version = version.removeprefix("v")
        if version in cls.VERSIONS:
            return cls(version)
        return next((cls(listed) for listed in cls.VERSIONS if _short(listed) == _short(version)), None)

    @classmethod
    @lru_cache(maxsize=256)
    def named_in(cls, tree: SourceTree | None, version: str) -> Self | None:
        """Find a listed release, as a source tree has it if there is one."""
        release = cls.named(version)
        return release.in_tree(tree) if release and tree else release

    @classmethod
    def newest(cls) -> Self:
        return cls(cls.VERSIONS[-1])

    @classmethod
    def features(cls) -> dict[str, Feature[Any]]:
        return {name: value for name, value in vars(cls).items() if isinstance(value, Feature)}

    @classmethod
    @cache
    def ranges(cls) -> list[list[Self]]:
        """The releases, oldest first, in runs whose features are all equal."""
        names = cls.features()
        runs = groupby(map(cls, cls.VERSIONS), lambda release: [getattr(release, name) for name in names])
        return [list(releases) for _, releases in runs]

    @classmethod
    def within(cls, spans: str) -> tuple[str, ...]:
        """The versions that these spans hold."""
        return _within(cls.VERSIONS, spans)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (self.version, self.tree) == (other.version, other.tree)

    def __hash__(self) -> int:
        return hash((self.version, self.tree))

    def __repr__(self) -> str:
        return self.version


def label(versions: Sequence[str]) -> str:
    """Consecutive versions, as a reader would write them."""
    return versions[0] if len(versions) == 1 else f"{versions[0]} to {versions[-1]}"


def _short(version: str) -> str:
    return re.sub(r"(\.0)+(?=$|\.post)", "", version)


@cache
def _within(versions: tuple[str, ...], spans: str) -> tuple[str, ...]:
    held: list[str] = []
    for span in spans.split():
        first, dots, last = span.partition("..")
        last = last if dots else first
        held += versions[versions.index(first) if first else 0 : versions.index(last) + 1 if last else None]
    return tuple(held)
