"""A random part of a dump, of a fixed size, on which the causes are tested."""

import heapq
import zlib

import numpy as np

from rl_sampling.diagnose.batches import Batch
from rl_sampling.diagnose.tokens import Tokens

#: With this many tokens, every statistic's error is far below the smallest effect that is named.
CAPACITY = 250_000
#: A long response is taken in pieces, so that many responses are represented.
PIECE = 512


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
        pairs = np.column_stack([batch.engine, batch.trainer])
        for index, response in batch.responses():
            own, tokens = pairs[response], None
            for start in range(0, len(own), PIECE):
                checksum = zlib.crc32(own[start : start + PIECE].data)
                if checksum > self._bar and checksum not in self._pieces:
                    tokens = tokens or batch.tokens(index, response)
                    # An index array copies, where a slice would keep the whole response alive.
                    self._keep(checksum, tokens[np.arange(start, min(start + PIECE, len(own)))])

    def tokens(self) -> Tokens:
        """In the order of the file."""
        pieces = sorted(self._pieces.values(), key=lambda piece: piece.place[0])
        return Tokens.joined(pieces)

    def _keep(self, checksum: int, piece: Tokens) -> None:
        self._pieces[checksum] = piece
        heapq.heappush(self._checksums, checksum)
        self._size += len(piece)
        while self._size > CAPACITY:
            self._bar = heapq.heappop(self._checksums)
            self._size -= len(self._pieces.pop(self._bar))
