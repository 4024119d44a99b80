"""From the files that were read to runs: the best evidence of each, with its config, and what was left aside."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rl_sampling.diagnose import causes, kinds, runs
from rl_sampling.diagnose.configs import Configs
from rl_sampling.diagnose.diagnosis import Diagnosis
from rl_sampling.diagnose.folders import Listing, PassedOver, run_of
from rl_sampling.diagnose.history import History
from rl_sampling.diagnose.logged import Configured, diagnose_history
from rl_sampling.diagnose.reading import Reading

if TYPE_CHECKING:
    from rl_sampling.diagnose.prediction import Predictions


class Diagnosed(NamedTuple):
    """One run: the dumps of its steps, a lone dump, or a log."""

    diagnoses: list[Diagnosis]
    predictions: "Predictions | None"
    #: Whether it is shown with a line for each step.
    by_step: bool = False


@dataclass
class Survey:
    configs: Configs
    runs: list[Diagnosed] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)

    def add_named(self, reading: Reading) -> None:
        """Each file that was named gets an answer. Dumps of several steps in one folder are one run."""
        self.errors += [*reading.bad_dumps.values(), *reading.bad_logs.values()]
        for dumps in _by_folder(reading.dumps):
            predictions = self.configs.of(dumps[0].file, dumps[0].framework, (), Listing())
            if len(dumps) > 1 and all(each.step is not None for each in dumps):
                self.runs.append(Diagnosed(runs.over_steps(dumps), predictions, by_step=True))
            else:
                self.runs += [Diagnosed([each], predictions) for each in dumps]
        for log in reading.logs:
            if log.has_gap:
                self.runs.append(self._of_log([log], Listing()))
            else:
                self.errors.append(f"{log.file}: {kinds.no_gap(log.framework or self.configs.framework)}")

    def add_folder(self, folder: Path, listing: Listing, reading: Reading) -> None:
        self.errors += reading.bad_dumps.values()
        found = [self._of_dumps(dumps, reading.logs, listing) for dumps in _by_folder(reading.dumps)]
        dumped = [*found]
        for logs in _by_run([log for log in reading.logs if log.has_gap]):
            run = self._of_log(logs, listing)
            if any(_outweighs(dumps, logs[0], run.diagnoses[0]) for dumps in dumped):
                self._pass_over([log.file for log in logs], "metrics, of which the dumps tell more")
            else:
                found.append(run)
                self._pass_over([log.file for log in logs[1:]], "the same run's metrics again")
        self.runs += found
        self._pass_over([log.file for log in reading.logs if not log.has_gap], "no logprobs and no metric of the gap")
        for file, error in reading.bad_logs.items():
            self._pass_over([file], error.removeprefix(str(file)).partition(": ")[2])
        rivals = [file for file in listing.configs if file in self.configs.rivals]
        self._pass_over(rivals, "configs that disagree; name the run's own with --config")
        others = [file for file in (*listing.configs, *listing.releases) if file not in rivals]
        self._pass_over(others, "not needed for the config or the release")
        self.passed_over += listing.passed_over
        if not found and not reading.bad_dumps:
            framework = next((log.framework for log in reading.logs if log.framework), self.configs.framework)
            # A file that could not be read may be the very log that is wanted.
            self.errors += [*reading.bad_logs.values(), f"{folder}: {kinds.no_gap(framework)}"]

    def _of_dumps(self, dumps: list[Diagnosis], logs: Sequence[History], listing: Listing) -> Diagnosed:
        # A crash while a step was being written says nothing against the steps before it.
        if whole := [each for each in dumps if not (each.spoilt and each.size is None)]:
            lost = {each.file for each in dumps} - {each.file for each in whole}
            self._pass_over(sorted(lost), "too little of a dump left to judge, as after a crash")
        dumps = runs.in_order(whole or dumps)
        own = [log for log in logs if run_of(log.file) == run_of(dumps[0].file)]
        predictions = self.configs.of(dumps[0].file, dumps[0].framework, own, listing)
        return Diagnosed(runs.over_steps(dumps), predictions, by_step=True)

    def _of_log(self, logs: list[History], listing: Listing) -> Diagnosed:
        """Diagnose the first of one run's logs."""
        predictions = self.configs.of(logs[0].file, logs[0].framework, logs, listing)
        return Diagnosed([diagnose_history(logs[0], predictions.known if predictions else Configured())], predictions)

    def _pass_over(self, files: Sequence[Path], reason: str) -> None:
        self.passed_over += [PassedOver(file, reason) for file in files if file not in self.configs.used]


def _by_folder(dumps: Sequence[Diagnosis]) -> Iterator[list[Diagnosis]]:
    for folder in dict.fromkeys(each.file.parent for each in dumps):
        yield [each for each in dumps if each.file.parent == folder]


def _by_run(logs: Sequence[History]) -> list[list[History]]:
    """Group the logs whose figures agree, with the one that tells most first."""
    groups: list[list[History]] = []
    for log in sorted(logs, key=lambda log: (len(log.steps) * len(log.columns), log.unit == "step"), reverse=True):
        if group := next((group for group in groups if group[0].holds(log)), None):
            group.append(log)
        else:
            groups.append([log])
    return sorted(groups, key=lambda group: group[0].file)


def _outweighs(dumps: Diagnosed, log: History, of_log: Diagnosis) -> bool:
    """Whether a run's dumps make its log needless. They do unless it shows a fault in steps that they lack."""
    if not Path(os.path.abspath(log.file)).is_relative_to(run_of(dumps.diagnoses[0].file)):
        return False
    dumped = {each.step for each in dumps.diagnoses}
    found = {id for each in dumps.diagnoses for id in each.causes}
    if dumped.issuperset(log.steps.tolist()) or of_log.sound:
        return True
    # A dump settles what metrics leave open, and names what they call biased.
    is_named = not all(each.sound for each in dumps.diagnoses)
    settled = {causes.INCONCLUSIVE.id, *found, *([causes.BIASED.id, causes.UNEXPLAINED.id] if is_named else [])}
    return settled.issuperset(of_log.causes)
