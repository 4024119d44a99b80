"""Sampled tokens as parallel arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]

#: A token below even odds is not the only one that a cut keeps.
EVEN_ODDS = float(np.log(0.5))
#: A token's place is its line's number times this, plus its column.
LINE_PLACES = 2**32


@dataclass(frozen=True)
class Tokens:
    #: Each token's logprob on the two sides.
    engine: Floats
    trainer: Floats
    #: Its place in the file. Only neighbours in one response are 1 apart.
    place: Integers
    #: Whether it occurred earlier in its sample. All false where the dump has no token ids.
    repeated: Mask

    @staticmethod
    def joined(pieces: Sequence["Tokens"]) -> "Tokens":
        return Tokens(
            np.concatenate([np.empty(0), *(piece.engine for piece in pieces)]),
            np.concatenate([np.empty(0), *(piece.trainer for piece in pieces)]),
            np.concatenate([np.empty(0, np.int64), *(piece.place for piece in pieces)]),
            np.concatenate([np.empty(0, bool), *(piece.repeated for piece in pieces)]),
        )

    def __len__(self) -> int:
        return len(self.place)

    def __getitem__(self, which: Mask | Integers | slice) -> "Tokens":
        return Tokens(self.engine[which], self.trainer[which], self.place[which], self.repeated[which])

    @cached_property
    def outside(self) -> Mask:
        return outside(self.engine, self.trainer)

    @cached_property
    def gap(self) -> Floats:
        return self.trainer - self.engine

    @cached_property
    def size(self) -> Floats:
        return np.abs(self.gap)

    @cached_property
    def balance(self) -> Floats:
        """Weights under which neither side drew the tokens. A token is drawn more often where noise has raised it."""
        return 1 + np.tanh(self.gap / 2)

    @property
    def line(self) -> Integers:
        return self.place // LINE_PLACES

    @property
    def position(self) -> Integers:
        """Each token's index in the lists of its line."""
        return self.place % LINE_PLACES

    def engine_at(self, lag: int) -> Floats:
        """Give each token the engine's logprob from `lag` places further on, or NaN where there is none."""
        there = np.roll(self.place, -lag) == self.place + lag
        return np.where(there, np.roll(self.engine, -lag), np.nan)

    def shifted(self, lag: int) -> "Tokens":
        """Pair each token with the engine's logprob from `lag` places further on, where there is one."""
        engine = self.engine_at(lag)
        return Tokens(engine, self.trainer, self.place, self.repeated)[~np.isnan(engine)]


def outside(engine: Floats, trainer: Floats) -> Mask:
    """Which tokens fell outside the trainer's cut. Their logprob is -inf, for which some trainers write 0."""
    flags: Mask = (trainer == -np.inf) | ((trainer == 0) & (engine < EVEN_ODDS))
    return flags
