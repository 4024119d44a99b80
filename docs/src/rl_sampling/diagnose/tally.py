"""One pass over a dump. Two processes share a large one, each taking every other line."""

import os
from pathlib import Path

import numpy as np

from rl_sampling import cores
from rl_sampling.diagnose.batches import Batch, batches
from rl_sampling.diagnose.lines import Lines
from rl_sampling.diagnose.metrics import Totals
from rl_sampling.diagnose.selection import Selection, Worst
from rl_sampling.diagnose.source import Opened, opened
from rl_sampling.diagnose.tokens import outside

#: In bytes. A smaller file is read before a second process has paid for its start.
WORTH_SHARING = 64 * 2**20
EVEN, ODD = 0, 1


class DumpTally:
    """All that is kept of a dump. Its size does not depend on the file's."""

    def __init__(self) -> None:
        self.inside, self.outside, self.selection, self.worst = Totals(), Totals(), Selection(), Worst()
        self.lines = self.responses = self.total = self.non_finite = self.fallen = 0
        self.guessed = self.has_ids = False
        self.framework = ""
        #: The numbers of the lines that a crash has spoilt, and that of the file's last.
        self.spoilt: list[int] = []
        self.last_line = 0

    def add(self, batch: Batch) -> None:
        fallen = outside(batch.engine, batch.trainer)
        if fallen.any():
            self.inside.add(batch.engine[~fallen], batch.trainer[~fallen])
            self.outside.add(batch.engine[fallen], batch.trainer[fallen])
        else:
            self.inside.add(batch.engine, batch.trainer)
        self.selection.add(batch)
        self.worst.add(batch)
        self.lines += len(batch.lines)
        self.responses += sum(1 for _ in batch.responses())
        self.total += len(fallen)
        self.non_finite += batch.non_finite
        self.fallen += int(np.count_nonzero(fallen))
        self.guessed |= batch.guessed
        self.framework = max(self.framework, *(line.framework for line in batch.lines))
        self.has_ids |= any(line.ids is not None for line in batch.lines)

    def absorb(self, other: "DumpTally") -> None:
        """Add the tally of the same file's other lines."""
        self.inside, self.outside = self.inside.merged(other.inside), self.outside.merged(other.outside)
        self.selection.absorb(other.selection)
        self.worst.absorb(other.worst)
        self.lines += other.lines
        self.responses += other.responses
        self.total += other.total
        self.non_finite += other.non_finite
        self.fallen += other.fallen
        self.guessed |= other.guessed
        self.framework = max(self.framework, other.framework)
        self.has_ids |= other.has_ids
        self.spoilt = sorted([*self.spoilt, *other.spoilt])


def tallied(source: Opened) -> DumpTally:
    if not (source.is_plain_file and os.path.getsize(source.file) >= WORTH_SHARING and cores.available() > 1):
        return _of(Lines(source))
    from concurrent.futures import ProcessPoolExecutor  # imported only when used
    from multiprocessing import get_context

    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        other = pool.submit(_of_even_lines, source.file)
        tally = _of(Lines(source, parity=ODD))
        tally.absorb(other.result())
    return tally


def _of(lines: Lines) -> DumpTally:
    tally = DumpTally()
    for batch in batches(lines):
        tally.add(batch)
    tally.spoilt, tally.last_line = lines.spoilt, lines.last
    return tally


def _of_even_lines(file: Path) -> DumpTally:
    with opened(file) as source:
        return _of(Lines(source, parity=EVEN))
