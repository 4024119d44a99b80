"""A run's logged figures: as a reader finds them, and then as one column for each, in the order of the steps."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rl_sampling.diagnose.tokens import Floats, Integers
from rl_sampling.diagnose.wording import counted
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.metrics import Measure

#: Each way in which a figure is spelt in a file, with its framework and its plain name.
SPELLINGS = {
    prefix + name: (framework.name, name)
    for framework in FRAMEWORKS.values()
    for name in framework.logs.logged
    for prefix in ("", framework.logs.prefix)
}
#: The frameworks' keys for the step, and then W&B's own.
STEP_KEYS = [*dict.fromkeys(key for each in FRAMEWORKS.values() for key in each.logs.step_keys), "_step", "Step"]


@dataclass(frozen=True)
class History:
    file: Path
    #: Empty if no figure is any framework's.
    framework: str
    #: In rising order.
    steps: Integers
    #: `step`, or `entry` where the file has no steps and its entries are counted.
    unit: str
    #: Each figure by its plain name, with NaN at a step that lacks it.
    columns: dict[str, Floats]
    non_finite: int
    notes: list[str]
    #: The run's config, as JSON, if the file holds it.
    config: bytes | None

    @property
    def has_gap(self) -> bool:
        """Whether any figure is about the gap."""
        return any(FRAMEWORKS[self.framework].logs.logged[name] is not Measure.LENGTH for name in self.columns)

    def label(self, index: int) -> str:
        return f"{self.unit} {self.steps[index]}"

    def holds(self, other: "History") -> bool:
        """Whether another log tells nothing more: this has its figures and its last step, and they agree as printed."""
        if self.unit == other.unit == "step":
            _, own, theirs = np.intersect1d(self.steps, other.steps, return_indices=True)
        else:
            own = theirs = np.arange(min(len(self.steps), len(other.steps)))
        if not other.columns.keys() <= self.columns.keys() or len(other.steps) - 1 not in theirs[-1:]:
            return False
        pairs = np.hstack([[self.columns[name][own], values[theirs]] for name, values in other.columns.items()])
        pairs = pairs[:, np.isfinite(pairs).all(0)]
        # A console may print as few as three decimals.
        return bool(pairs.size) and bool(np.allclose(pairs[0], pairs[1], rtol=1e-3, atol=5e-4))


@dataclass
class Records:
    """The figures of one run in a file, in the order in which they were written."""

    file: Path
    #: Files of one folder with equal keys here are parts of one log.
    part_of: Hashable = None
    #: False if the steps only tell entries apart, in rising order.
    has_steps: bool = True
    config: bytes | None = None
    notes: list[str] = field(default_factory=list)
    #: For each spelling, the steps and the values.
    steps: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    _rows: int = 0

    def add(self, spelling: str, step: int, value: float) -> None:
        self.steps[spelling].append(step)
        self.values[spelling].append(value)

    def add_row(self, figures: Mapping[str, Any], around: Mapping[str, Any]) -> None:
        """Take the known figures of a row. Its step is among them, or in the object around them."""
        if not (spellings := SPELLINGS.keys() & figures.keys()):
            return
        self._rows += 1
        step = self._rows
        for key in STEP_KEYS:
            if (key in around or key in figures) and abs(stated := number(around.get(key, figures.get(key)))) < 2**53:
                step = int(stated)
                break
        else:
            self.has_steps = False
        for spelling in spellings:
            self.steps[spelling].append(step)
            self.values[spelling].append(number(figures[spelling]))

    def extend(self, later: "Records") -> None:
        for spelling in later.steps:
            self.steps[spelling] += later.steps[spelling]
            self.values[spelling] += later.values[spelling]
        self.config = later.config or self.config
        self.notes += [f"{later.file.name} was read as a part of this log.", *later.notes]

    def history(self) -> History:
        counts: dict[str, int] = defaultdict(int)
        for spelling, values in self.values.items():
            counts[SPELLINGS[spelling][0]] += len(values)
        framework = max(counts, key=counts.__getitem__, default="")
        own = [spelling for spelling in SPELLINGS if self.values.get(spelling) and SPELLINGS[spelling][0] == framework]
        series = {SPELLINGS[each][1]: _standing(self.steps[each], self.values[each]) for each in own}
        steps = np.unique(np.concatenate([np.empty(0, np.int64), *(steps for steps, _, _ in series.values())]))
        columns = {name: np.full(len(steps), np.nan) for name in series}
        for name, (at, values_at, _) in series.items():
            columns[name][np.searchsorted(steps, at)] = values_at
        notes = [*self.notes]
        if replaced := max((count for _, _, count in series.values()), default=0):
            notes.append(f"The steps go back, as in a resumed job. {counted(replaced, 'earlier record')} gave way.")
        return History(
            file=self.file,
            framework=framework,
            steps=steps if self.has_steps else np.arange(1, len(steps) + 1),
            unit="step" if self.has_steps else "entry",
            columns=columns,
            non_finite=sum(int(np.count_nonzero(~np.isfinite(values))) for _, values, _ in series.values()),
            notes=notes,
            config=self.config,
        )


def number(value: Any) -> float:
    """Read a logged value. Loggers write NaN as null or as text."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _standing(steps: list[int], values: list[float]) -> tuple[Integers, Floats, int]:
    """Give the steps and values that stand, and how many were replaced. A job that goes back replaces all after it."""
    at = np.array(steps, np.int64)
    lowest_later = np.minimum.accumulate(at[::-1])[::-1][1:]
    stands = np.append(at[:-1] < lowest_later, True)
    # Several processes may each print a step.
    replaced = np.count_nonzero(~stands[:-1] & (at[:-1] != at[1:]))
    return at[stands], np.array(values)[stands], int(replaced)
