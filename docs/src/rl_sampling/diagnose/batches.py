"""Lines joined into arrays, and the sampled tokens picked out of them. Short lines then cost no more than long ones."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, repeat

import numpy as np

from rl_sampling.diagnose.lines import HUGE, Line, Lines
from rl_sampling.diagnose.tokens import EVEN_ODDS, LINE_PLACES, Flags, Floats, Tokens
from rl_sampling.errors import Unreadable

#: Positions in a batch.
SIZE = 50_000
#: Rounding can lift a logprob a little above 0.
HIGHEST = 0.01


class Batch:
    """The sampled tokens of some lines, less those with a value that says nothing: NaN, or the engine's -inf."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self._starts = np.cumsum([0, *(len(line.engine) for line in lines)])
        engine = self._joined(line.engine for line in lines)
        trainer = self._joined(line.trainer for line in lines)
        self._ids = self._joined(line.ids or range(len(line.engine)) for line in lines)
        sampled = self._joined(line.mask or repeat(1, len(line.engine)) for line in lines) != 0
        #: Whether a line has its prompt and no mask.
        self.guessed = any(map(_unmasked, lines))
        if self.guessed:
            sampled &= ~self._given(engine, trainer)
        self._positions = np.flatnonzero(sampled)
        engine, trainer = _logprobs(engine[sampled]), _logprobs(trainer[sampled])
        self.non_finite = int(np.count_nonzero(~np.isfinite(engine + trainer)))
        usable = np.isfinite(engine) & ~np.isnan(trainer)
        self.engine, self.trainer, self._positions = engine[usable], trainer[usable], self._positions[usable]

    def responses(self) -> Iterator[tuple[int, slice]]:
        """Each line's index in the batch, and its part of the arrays."""
        bounds = np.searchsorted(self._positions, self._starts).tolist()
        return enumerate(slice(*part) for part in pairwise(bounds))

    def tokens(self, index: int, response: slice) -> Tokens:
        """One line's tokens. Finding the repeated ones takes a sort, so this is done only for lines that are kept."""
        ids = self._ids[self._starts[index] : self._starts[index + 1]]
        repeated = np.ones(len(ids), bool)
        repeated[np.unique(ids, return_index=True)[1]] = False
        columns = self._positions[response] - self._starts[index]
        engine, trainer = np.minimum(self.engine[response], 0), np.minimum(self.trainer[response], 0)
        return Tokens(engine, trainer, self.lines[index].number * LINE_PLACES + columns, repeated[columns])

    def _joined(self, lists: Iterable[Iterable[float | None]]) -> Floats:
        return np.fromiter(chain.from_iterable(lists), np.float64, self._starts[-1])

    def _given(self, engine: Floats, trainer: Floats) -> Flags:
        """The prompts and the environment's turns in lines with no mask.

        The engine's logprob is 0 on them, but so it is on a token that the engine was sure of. A run of zeros is
        therefore left out only if it opens the line, or holds a token that the trainer finds unlikely.
        """
        lengths = np.diff(self._starts)
        zero = (engine == 0) & np.repeat(list(map(_unmasked, self.lines)), lengths)
        opens = np.zeros(len(engine), bool)
        opens[self._starts[:-1][lengths > 0]] = True
        run = np.cumsum(opens | ~zero)
        given = np.zeros(len(engine) + 1, bool)
        given[run[zero & (opens | (trainer < EVEN_ODDS))]] = True
        flags: Flags = zero & given[run]
        return flags


def batches(lines: Lines) -> Iterator[Batch]:
    for group in _groups(lines):
        try:
            batch = Batch(group)
        except (ValueError, OverflowError):
            number = next(line.number for line in group if not _flat(line))
            raise Unreadable(lines.file, "a list holds something other than ordinary numbers", number) from None
        if (positive := np.maximum(batch.engine, batch.trainer) > HIGHEST).any():
            number = next(group[index].number for index, part in batch.responses() if positive[part].any())
            raise Unreadable(lines.file, "a logprob is above 0; write logprobs, not probabilities or losses", number)
        yield batch


def _groups(lines: Iterable[Line]) -> Iterator[list[Line]]:
    group, size = [], 0
    for line in lines:
        group.append(line)
        size += len(line.engine) + 1
        if size >= SIZE:
            yield group
            group, size = [], 0
    if group:
        yield group


def _unmasked(line: Line) -> bool:
    return line.nemo_rl and line.mask is None


def _logprobs(values: Floats) -> Floats:
    return np.where(values <= -HUGE, -np.inf, np.where(values >= HUGE, np.nan, values))


def _flat(line: Line) -> bool:
    values = chain(line.engine, line.trainer, line.mask or (), line.ids or ())
    return not any(isinstance(value, list) or abs(value or 0) > HUGE for value in values)
