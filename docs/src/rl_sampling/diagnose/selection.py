"""The two parts of a dump that are kept, each of a fixed size: a random one, and the one with the largest gaps."""

import heapq
import zlib

import numpy as np

from rl_sampling.diagnose.batches import Batch
from rl_sampling.diagnose.tokens import Floats, Integers, Tokens

#: With this many tokens, every statistic's error is far below the smallest effect that is named.
CAPACITY = 100_000
#: A long response is taken in pieces, so that many responses are represented.
PIECE = 512
#: The worst tokens are kept with their neighbours, in this many blocks of this many.
WORST_BLOCKS, BLOCK = 2048, 32
#: What a token with the logprob -inf counts for, in the ranking of blocks.
_INFINITE = 4


class Selection:
    """Keeps the pieces of responses whose checksums are highest.

    That is a fair draw, and the same in whatever order the lines come. It also counts identical responses once: they
    are no further evidence, and would make chance look like an effect.
    """

    def __init__(self) -> None:
        self._pieces: dict[int, Tokens] = {}
        self._checksums: list[int] = []
        self._size = 0
        self._bar = -1

    def add(self, batch: Batch) -> None:
        sums = batch.engine + 2 * batch.trainer  # one array that changes with either side
        for index, response in batch.responses():
            own, tokens = sums[response], None
            for start in range(0, len(own), PIECE):
                checksum = zlib.crc32(own[start : start + PIECE].data)
                if checksum > self._bar and checksum not in self._pieces:
                    tokens = tokens or batch.response(index, response)
                    # An index array copies, where a slice would keep the whole response alive.
                    self._keep(checksum, tokens[np.arange(start, min(start + PIECE, len(own)))])

    def absorb(self, other: "Selection") -> None:
        for checksum, piece in other._pieces.items():
            if checksum > self._bar and checksum not in self._pieces:
                self._keep(checksum, piece)

    def tokens(self) -> Tokens:
        """Give them in the order of the file."""
        pieces = sorted(self._pieces.values(), key=lambda piece: piece.place[0])
        return Tokens.joined(pieces)

    def _keep(self, checksum: int, piece: Tokens) -> None:
        self._pieces[checksum] = piece
        heapq.heappush(self._checksums, checksum)
        self._size += len(piece)
        while self._size > CAPACITY:
            self._bar = heapq.heappop(self._checksums)
            self._size -= len(self._pieces.pop(self._bar))


class Worst:
    """Keeps the blocks of neighbouring tokens with the largest gaps. A random draw would miss one bad response."""

    def __init__(self) -> None:
        self._parts: list[Tokens] = []
        #: For each token in those parts, the summed gap of its block.
        self._scores: list[Floats] = []
        self._size = 0
        self._bar = -1.0

    def add(self, batch: Batch) -> None:
        if not len(batch.engine):
            return
        sizes = np.abs(batch.trainer - batch.engine)
        sizes[np.isinf(sizes)] = _INFINITE
        scores = np.add.reduceat(sizes, np.arange(0, len(sizes), BLOCK))
        if not len(blocks := np.flatnonzero(scores > self._bar)):
            return
        which: Integers = (blocks[:, None] * BLOCK + np.arange(BLOCK)).ravel()
        which = which[which < len(sizes)]
        self._parts.append(batch.picked(which))
        self._scores.append(scores[which // BLOCK])
        self._size += len(which)
        if self._size > 2 * WORST_BLOCKS * BLOCK or len(self._parts) > WORST_BLOCKS:
            self._prune()

    def absorb(self, other: "Worst") -> None:
        tokens = Tokens.joined([*self._parts, *other._parts])
        scores = np.concatenate([np.empty(0), *self._scores, *other._scores])
        in_order = np.argsort(tokens.place)
        self._parts, self._scores, self._size = [tokens[in_order]], [scores[in_order]], len(tokens)

    def tokens(self) -> Tokens:
        """Give them in the order of the file."""
        if self._size > WORST_BLOCKS * BLOCK:
            self._prune()
        return Tokens.joined(self._parts)

    def _prune(self) -> None:
        scores = np.concatenate(self._scores)
        kept = np.sort(np.argsort(-scores, kind="stable")[: WORST_BLOCKS * BLOCK])
        self._parts, self._scores, self._size = [Tokens.joined(self._parts)[kept]], [scores[kept]], len(kept)
        if len(kept) < len(scores):
            self._bar = float(scores[kept].min())
