"""Lines joined into arrays, and the sampled tokens picked out of them. Short lines then cost no more than long ones."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from rl_sampling.diagnose.fields import HUGE
from rl_sampling.diagnose.lines import Line, Lines
from rl_sampling.diagnose.tokens import EVEN_ODDS, LINE_PLACES, Floats, Integers, Mask, Tokens
from rl_sampling.errors import Unreadable

#: Positions in a batch. Its arrays then stay in the processor's cache.
SIZE = 25_000
#: Noise can lift a logprob a little above 0. Probabilities and losses go higher than this.
HIGHEST = 0.5
#: A cut that leaves one token gives it the logprob 0, or misses that by the last digits of a float32.
ZERO = -2.5e-7
#: Room for each token id of any vocabulary.
_VOCABULARY = 2**22
_FIRST_SEEN = np.empty(_VOCABULARY, np.int32)


class Batch:
    """The sampled tokens of some lines, less those with a value that says nothing: NaN, or the engine's -inf."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self._starts = np.cumsum([0, *(len(line.engine) for line in lines)])
        self._numbers = np.array([line.number for line in lines])
        engine = np.concatenate([line.engine for line in lines])
        trainer = np.concatenate([line.trainer for line in lines])
        masks = (np.ones(len(line.engine), bool) if line.mask is None else line.mask for line in lines)
        sampled = np.concatenate(list(masks))
        #: Whether a line has its prompt and no mask.
        self.guessed = any(line.needs_mask for line in lines)
        if self.guessed:
            sampled &= ~self._given(engine, trainer)
        self.engine, self.trainer, self._positions = engine[sampled], trainer[sampled], np.flatnonzero(sampled)
        self.non_finite = 0
        if not (_is_finite(self.engine) and _is_finite(self.trainer)):
            self._leave_out_non_finite()
        self._bounds = np.searchsorted(self._positions, self._starts).tolist()

    def responses(self) -> Iterator[tuple[int, slice]]:
        """Yield the index in the batch of each line with a sampled token, and its part of the arrays."""
        for index, (start, stop) in enumerate(pairwise(self._bounds)):
            if stop > start:
                yield index, slice(start, stop)

    def response(self, index: int, part: slice) -> Tokens:
        """Give one line's tokens, with the repeated ones marked."""
        ids, columns = self.lines[index].ids, self._positions[part] - self._starts[index]
        repeated = np.zeros(len(columns), bool) if ids is None else _repeated(ids())[columns]
        return self._tokens(part, self._numbers[index] * LINE_PLACES + columns, repeated)

    def picked(self, which: Integers) -> Tokens:
        """Give the tokens at these indexes of the arrays, with none marked as repeated."""
        positions = self._positions[which]
        indexes = np.searchsorted(self._starts, positions, side="right") - 1
        places = self._numbers[indexes] * LINE_PLACES + positions - self._starts[indexes]
        return self._tokens(which, places, np.zeros(len(which), bool))

    def _tokens(self, which: Integers | slice, places: Integers, repeated: Mask) -> Tokens:
        engine, trainer = (np.where(side[which] > ZERO, 0, side[which]) for side in (self.engine, self.trainer))
        return Tokens(engine, trainer, places, repeated)

    def _leave_out_non_finite(self) -> None:
        engine, trainer = _logprobs(self.engine), _logprobs(self.trainer)
        self.non_finite = int(np.count_nonzero(~np.isfinite(engine + trainer)))
        usable = np.isfinite(engine) & ~np.isnan(trainer)
        self.engine, self.trainer, self._positions = engine[usable], trainer[usable], self._positions[usable]

    def _given(self, engine: Floats, trainer: Floats) -> Mask:
        """Find the prompts and the environment's turns in lines with no mask.

        The engine's logprob is 0 on them, but so it is on a token that the engine was sure of. A run of zeros is
        therefore left out only if it opens the line, or holds a token that the trainer finds unlikely.
        """
        lengths = np.diff(self._starts)
        zero = (engine == 0) & np.repeat([line.needs_mask for line in self.lines], lengths)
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
        if (positive := (batch.engine > HIGHEST) | (batch.trainer > HIGHEST)).any():
            number = next(group[index].number for index, part in batch.responses() if positive[part].any())
            cause = "a logprob is above 0; write logprobs, not probabilities or losses"
            raise Unreadable(lines.source.file, cause, number)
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


def _repeated(ids: Floats) -> Mask:
    """Mark each token that occurred before. Written backwards, the first position of an id is the one that stays."""
    with np.errstate(invalid="ignore"):  # an id may be null
        slots = ids.astype(np.int64) & (_VOCABULARY - 1)
    positions = np.arange(len(slots), dtype=np.int32)
    _FIRST_SEEN[slots[::-1].copy()] = positions[::-1].copy()
    flags: Mask = _FIRST_SEEN[slots] < positions
    return flags


def _is_finite(values: Floats) -> bool:
    return bool(values.min(initial=0) > -HUGE and values.max(initial=0) < HUGE)


def _logprobs(values: Floats) -> Floats:
    return np.where(values <= -HUGE, -np.inf, np.where(values >= HUGE, np.nan, values))
