"""What a framework's `checkout.py` says of its source trees."""

import os
import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.frameworks.trees.known import Digests, digests_in
from rl_sampling.frameworks.trees.rules import Rule, rules_in
from rl_sampling.model.releases import Release
from rl_sampling.model.values import Config
from rl_sampling.read.kinds import start_of


class Mark(NamedTuple):
    """The code that carries a feature. A tree has the feature as do the releases in which the same patterns match."""

    #: Globs from the root of the tree, with spaces between them.
    files: str
    patterns: Sequence[str]


class Use(NamedTuple):
    """How one launch uses its framework."""

    release: Any
    path: str
    #: The adapter's config, without the values that are not known.
    config: Config
    facts: Any


@dataclass(frozen=True, kw_only=True, eq=False)
class Checkout:
    releases: type[Release]
    #: The framework's folder, which holds `statements.toml`, `checkout.toml` and what is generated from them.
    #: Without them, a tree is placed by its number.
    folder: Path
    #: The name under which it is imported.
    package: str
    #: Any of these files marks a folder as the root of one of its trees.
    markers: Sequence[str]
    #: Reads the version that a tree states, given its root.
    number: Callable[[Path], str]
    #: Those whose repositories on GitHub are upstream's, or were, in lower case. Any other's is a fork.
    owners: Collection[str] = ()
    #: Names those of `parts` that a launch does not run.
    unused: Callable[[Use], Collection[str]] = lambda use: ()
    #: For a framework whose programs are read for their values: patterns that each file of a user's trainer has.
    own_trainer: Sequence[str] = ()
    #: Lists the user's modules that a launch's config names.
    plugins: Callable[[Use], Sequence[Path]] = lambda use: ()

    @cached_property
    def rules(self) -> dict[str, Rule]:
        return rules_in(text_of(self.folder / "statements.toml"))

    @cached_property
    def tables(self) -> dict[str, Any]:
        return tomllib.loads(text_of(self.folder / "checkout.toml"))

    @property
    def beside(self) -> list[str]:
        """Globs of more files in which a fork could change the sampling, beside those that the rules name."""
        return list(self.tables.get("beside", []))

    @property
    def idle(self) -> list[str]:
        """Shell patterns of files that the rules name and that no launch runs, so that a tree's are not read."""
        return list(self.tables.get("idle", []))

    @property
    def marks(self) -> dict[str, Mark]:
        """By the features' names. A feature that has none stays open where a tree lies between two releases."""
        marks = self.tables.get("marks", {})
        return {feature: Mark(files, patterns) for feature, (files, *patterns) in marks.items()}

    @cached_property
    def parts(self) -> dict[str, str]:
        """The parts that some launches never run, each with a pattern for a statement's place.

        A place is spelt as in `pkg/file.py .Class.method ; if self.on; unless self.off`.
        """
        return dict(self.tables.get("parts", {}))

    @property
    def digests(self) -> Digests:
        return digests_in(self.folder / "digests.json")

    def is_root(self, folder: Path | str) -> bool:
        return any(os.path.isfile(os.path.join(folder, marker)) for marker in self.markers)


def text_of(file: Path) -> str:
    """Read a small file of a tree, which is never imported. One that is not there is empty."""
    return start_of(file).decode("utf-8-sig", errors="replace").rstrip()
