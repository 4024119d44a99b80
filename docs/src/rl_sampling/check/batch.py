"""Check many files, on several processor cores where that is worth starting them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rl_sampling import cores
from rl_sampling.check import unjudged
from rl_sampling.check.checker import Checker
from rl_sampling.check.result import Result
from rl_sampling.check.selection import Selected
from rl_sampling.errors import Unreadable
from rl_sampling.launches import inputs
from rl_sampling.launches.given import Given
from rl_sampling.read import standard_input
from rl_sampling.read.inheritance import Files
from rl_sampling.read.launch import Launch
from rl_sampling.terminal import complain

#: Starting a worker takes about as long as checking this many files.
FILES_A_WORKER = 40
MOST_WORKERS = 8
#: A worker takes so many at a time, which also keeps a few scripts, and the import of their reader, to one worker.
_CHUNK = 12


class Checked(NamedTuple):
    """One launch, on each path and range of releases that was asked for."""

    results: list[Result]
    #: Whether its file was named itself, and not found in a folder.
    named: bool


class Tally(NamedTuple):
    checked: list[Checked]
    #: One for each file that cannot be read.
    errors: list[str]
    #: How many files were left out because they came with a copy of a framework.
    shipped: int = 0


class BatchChecker:
    def __init__(self, checker: Checker, given: Given) -> None:
        self._checker, self._given, self._files = checker, given, Files()

    def check(self, sources: Sequence[Selected]) -> Tally:
        """Check the user's own files. If they hold no launch, as in upstream's checkout, the shipped ones are meant."""
        shipped = [source for source in sources if source.shipped]
        own = self._check_all([source for source in sources if not source.shipped])
        if any(result.target for launch in own.checked for result in launch.results):
            return own._replace(shipped=len(shipped))
        more = self._check_all(shipped)
        return Tally(own.checked + more.checked, own.errors + more.errors)

    def check_one(self, source: Selected) -> Tally:
        path, checked = source.path, []
        try:
            launches = inputs.launches(self._files, path, self._given, named=source.named)
            for launch in launches if source.named else map(unjudged.in_folder, launches):
                checked.append(Checked(self._results(launch), source.named))
        except Unreadable as error:
            names_file = not path or str(error).startswith(str(path))
            return Tally(checked, [str(error) if names_file else f"{path}: {error}"])
        return Tally(checked, [])

    def _check_all(self, sources: Sequence[Selected]) -> Tally:
        workers = _workers_for(sources)
        whole = Tally([], [])
        for outcome in _in_workers(self, sources, workers) if workers > 1 else map(self.check_one, sources):
            whole.checked.extend(outcome.checked)
            whole.errors.extend(outcome.errors)
            for error in outcome.errors:
                complain(error)
        return whole

    def _results(self, launch: Launch) -> list[Result]:
        checker = self._checker
        results = checker.results(launch)
        if not (checker.all_releases and checker.target and checker.target.is_span):
            return results
        from rl_sampling.check.upgrade import with_changes  # only an upgrade needs it

        return list(with_changes(checker, launch, results))


def _workers_for(sources: Sequence[Selected]) -> int:
    """Count the workers to start. Only this process can read its standard input."""
    if any(source.path == standard_input.PATH for source in sources):
        return 1
    return min(cores.available(), len(sources) // FILES_A_WORKER, MOST_WORKERS)


def _in_workers(batch: BatchChecker, sources: Sequence[Selected], workers: int) -> list[Tally]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    queue = sorted(sources, key=_likely_work, reverse=True)  # so that no worker is left with a slow file at the end
    with ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (batch,)) as pool:
        outcomes = dict(zip(queue, pool.map(_check_in_worker, queue, chunksize=_CHUNK), strict=True))
    return [outcomes[source] for source in sources]


def _likely_work(source: Selected) -> tuple[bool, int]:
    """Rank a file by its kind and size. A script can take as long as a hundred configs."""
    name = str(source.path)
    return not name.endswith((".yaml", ".yml")), os.path.getsize(name) if os.path.isfile(name) else 0


_workers_batch: BatchChecker


def _start_worker(batch: BatchChecker) -> None:
    global _workers_batch
    _workers_batch = batch


def _check_in_worker(source: Selected) -> Tally:
    outcome = _workers_batch.check_one(source)
    for launch in outcome.checked:
        launch.results[:] = map(_without_tree, launch.results)
    return outcome


def _without_tree(result: Result) -> Result:
    """Drop the source tree, which is large to send back and which no report shows."""
    return replace(result, target=result.target._replace(tree=None)) if result.target else result
