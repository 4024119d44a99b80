"""What a framework's folder has to provide. `R` is its table of releases, and `F` the class of its facts.

*Facts* are what bears on a run and is no key of its config, such as the script that starts it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.logs import Logs
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.settings import Settings
from rl_sampling.frameworks.signs import Signs
from rl_sampling.model.behaviour import Behaviour, Remedy
from rl_sampling.model.releases import Release
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import Config
from rl_sampling.read.document import Tree
from rl_sampling.read.inheritance import Composed, Files
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override

R = TypeVar("R", bound=Release)
R_contra = TypeVar("R_contra", bound=Release, contravariant=True)
F = TypeVar("F")


class Adapter(Protocol[R, F]):
    """A folder's `adapter.py`: a config in, under the adapter's own names for its keys, and a trace out."""

    @property
    def PATHS(self) -> Sequence[str]:
        """Every way to reach an engine, in any release."""

    def paths(self, release: R) -> Sequence[str]:
        """List the paths that a release has."""

    def facts_of(self, config: Config) -> F:
        """Give the facts of a config that comes with no launch, as in a call of `trace`."""

    def infer_path(self, release: R, config: Config, facts: F) -> str:
        """Name the path that a config selects."""

    def stray(self, release: R, keys: tuple[str, ...], config: Config, facts: F) -> str | None:
        """Give the error for a key that nothing reads, given the keys that lead to it. None if it is accepted."""

    def request(self, run: Run[R, F], config: Config, greedy: bool) -> dict[str, Any]:
        """Give the sampling keys that reach the engine."""

    def trace(self, run: Run[R, F], config: Config) -> Trace:
        """Follow a config to the loss."""


class Reader(Protocol[R_contra, F]):
    """A folder's `reader.py`: a launch as it was written in, and the adapter's config out."""

    def recognises(self, own: Tree) -> bool:
        """Whether a file's own keys show that it is this framework's config."""

    def load(self, files: Files, path: Path, overrides: Sequence[Override]) -> Composed:
        """Lay a config file over its parents."""

    def read(self, launch: Launch, release: R_contra, path: str) -> Settings[F]:
        """Apply a launch's overrides, and take the keys that bear on sampling. `path` is empty unless one is forced."""

    def fits(self, settings: Settings[F], release: R_contra) -> bool:
        """Whether a launch could have been written for a release."""


@dataclass(frozen=True, kw_only=True)
class Framework(Generic[R, F]):
    """All that is known of one framework. Its folder's `versions.toml` and `sources.toml` are found by their names."""

    #: As a target spells it.
    name: str
    releases: type[R]
    adapter: Adapter[R, F]
    reader: Reader[R, F]
    signs: Signs
    checkout: Checkout
    logs: Logs
    behaviours: Sequence[Behaviour]
    #: For the engines' behaviours, by their ids: the remedies that need this framework's keys.
    remedies: Mapping[str, Sequence[Remedy]] = field(default_factory=dict)
