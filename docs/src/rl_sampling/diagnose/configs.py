"""Find a run's config and its release: in `--config`, in a log, or in the run's folder."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from rl_sampling.diagnose.folders import Listing, nearest
from rl_sampling.diagnose.history import History
from rl_sampling.errors import Unreadable, Unsupported
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.target import Target
from rl_sampling.read import wandb
from rl_sampling.read.document import parse, read_bytes
from rl_sampling.read.inheritance import Files
from rl_sampling.read.launch import Launch

if TYPE_CHECKING:
    from rl_sampling.diagnose.prediction import Predictions


class Configs:
    """Each method imports the checker only once it has a config, since most logs come without one."""

    def __init__(self, given: Path | None, target: Target | None) -> None:
        self._target = target
        self._given = _given(given, target) if given else None
        #: The files that gave a config or a release.
        self.used: set[Path] = set()
        #: The configs that disagree, and of which any could be a run's.
        self.rivals: set[Path] = set()

    @property
    def framework(self) -> str:
        """The framework that the options name, if any."""
        return (self._target and self._target.framework) or (self._given and self._given.framework) or ""

    def of(self, file: Path, framework: str, logs: Sequence[History], around: Listing) -> "Predictions | None":
        """Give the predictions for a dump or a log, given the logs of its run and the other files of its folder."""
        if self._given:
            return self._predict(self._given, file, around)
        framework, unfollowed = framework or self.framework, None
        # A log's own config comes first, since it is surely the one that ran.
        for launches in chain([_held(logs)], map(_written, nearest(around.configs, file))):
            found = list(self._predicted(launches, framework, file, around))
            followed = [each for each in found if each.each[0].expected is not None]
            if len({each.keys for each in followed}) > 1:
                self.rivals.update(each.file for each in followed)
                return None
            if followed:
                self.used.add(followed[-1].file)
                return followed[-1]
            unfollowed = unfollowed or next(iter(found), None)
        if unfollowed:
            self.used.add(unfollowed.file)
        return unfollowed

    def _predicted(
        self, launches: Iterable[Launch], framework: str, file: Path, around: Listing
    ) -> Iterator["Predictions"]:
        for launch in launches:
            if framework in ("", launch.framework):
                with suppress(Unreadable, Unsupported):
                    yield self._predict(launch, file, around)

    def _predict(self, launch: Launch, file: Path, around: Listing) -> "Predictions":
        from rl_sampling.diagnose.prediction import predict

        target = self._target if self._target and self._target.framework == launch.framework else None
        if launch.framework and not (target and target.version):
            for stating in chain.from_iterable(nearest(around.releases, file)):
                if version := _release(stating, launch.framework):
                    self.used.add(stating)
                    return predict(launch, (target or Target(launch.framework))._replace(version=version))
        return predict(launch, target)


def _given(file: Path, target: Target | None) -> Launch:
    from rl_sampling.launches import inputs
    from rl_sampling.launches.given import Given

    launches = inputs.launches(Files(), file, Given(target.framework if target else ""))
    if len(launches) != 1:
        raise Unreadable(file, f"--config needs a file with one launch, and this has {len(launches)}")
    return launches[0]


def _held(logs: Sequence[History]) -> Iterator[Launch]:
    """Yield the configs inside logs that are some framework's."""
    for log in logs:
        if log.config:
            from rl_sampling.launches.configs import framework_of

            with suppress(Unreadable):
                if isinstance(tree := parse(log.config, os.fspath(log.file)), dict):
                    tree = wandb.unwrapped(tree) if wandb.is_saved(tree) else tree
                    if framework := framework_of(tree, ()):
                        yield Launch(framework, os.fspath(log.file), base=tree)


def _written(files: Sequence[Path]) -> Iterator[Launch]:
    """Yield the files that are some framework's config."""
    from rl_sampling.launches.configs import launch_of

    for file in files:
        with suppress(Unreadable):
            if (launch := launch_of(Files(), file, (), "")).framework:
                yield launch


def _release(file: Path, framework: str) -> str:
    """Give the release that a list of installed packages or a model card states, if it is a known one."""
    own = FRAMEWORKS[framework]
    pinned = rf"(?mi)^{framework.replace('-', '[-_]')}==([\w.]+)"
    pattern = pinned if file.suffix == ".txt" else own.logs.release_in_card
    with suppress(Unreadable):
        match = pattern and re.search(pattern, read_bytes(file).decode(errors="replace"))
        if match and own.releases.named(match[1]):
            return match[1]
    return ""
