"""Lines joined into arrays, and the sampled tokens picked out of them. Short lines then cost no more than long ones."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from rl_sampling.diagnose.lines import HUGE, Line, Lines
from rl_sampling.diagnose.tokens import EVEN_ODDS, LINE_PLACES, Floats, Mask, Tokens
from rl_sampling.errors import Unreadable

#: Positions in a batch.
SIZE = 50_000
#: Noise can lift a logprob a little above 0. Probabilities and losses go higher than this.
HIGHEST = 0.5


class Batch:
    """The sampled tokens of some lines, less those with a value that says nothing: NaN, or the engine's -inf."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self._starts = np.cumsum([0, *(len(line.engine) for line in lines)])
        engine = np.concatenate([line.engine for line in lines])
        trainer = np.concatenate([line.trainer for line in lines])
        masks = (np.ones(len(line.engine)) if line.mask is None else line.mask for line in lines)
        sampled = np.concatenate(list(masks)) != 0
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
        """One line's tokens. Evidence the repeated ones takes a sort, so this is done only for lines that are kept."""
        line = self.lines[index]
        repeated = np.zeros(len(line.engine), bool)
        if line.ids is not None:
            _, firsts, which = np.unique(line.ids, return_index=True, return_inverse=True)
            repeated = firsts[which] < np.arange(len(which))
        columns = self._positions[response] - self._starts[index]
        engine, trainer = np.minimum(self.engine[response], 0), np.minimum(self.trainer[response], 0)
        return Tokens(engine, trainer, line.number * LINE_PLACES + columns, repeated[columns])

    def _given(self, engine: Floats, trainer: Floats) -> Mask:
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
        flags: Mask = zero & given[run]
        return flags


def batches(lines: Lines) -> Iterator[Batch]:
    for group in _groups(lines):
        batch = Batch(group)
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
    return bool(line.framework) and line.mask is None


def _logprobs(values: Floats) -> Floats:
    return np.where(values <= -HUGE, -np.inf, np.where(values >= HUGE, np.nan, values))
