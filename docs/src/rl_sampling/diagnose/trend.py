"""How the gap's size changes over a run's steps, whether they are dumps or logged figures."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rl_sampling.diagnose.tokens import Floats, Integers

#: The mean absolute gap that bfloat16 gave in our measurements, and the most that is still taken for rounding.
ROUNDING = 0.03
MOST_ROUNDING = 1.8 * ROUNDING
#: A gap drifts if it leaves the range of rounding and stays at this many times its first size.
GROWTH = 2
#: A lone step stands out at this many times the run's usual gap.
SPIKE = 4
OTHER_READING = "A rising entropy or much longer responses also widen the gap, but more slowly."


class Growth(NamedTuple):
    #: The indexes of the step at which the gap starts to grow, and of the worst one.
    onset: int
    worst: int
    #: A step whose gap is larger than this has left the run's first level.
    bound: float


def growth(sizes: Floats, floor: float = MOST_ROUNDING) -> Growth | None:
    """Find a lasting rise, beyond `floor`, in the mean absolute gaps of consecutive steps."""
    count = len(sizes)
    if count < 2:
        return None
    opening = 1 if count < 6 else max(3, count // 10)
    # Stale weights show from the second step on. So the first counts by itself too, with room for its noise.
    first = min(float(np.median(sizes[:opening])), 1.5 * sizes[0])
    high = sizes > max(GROWTH * first, floor)
    # A longer run has more chances to give a streak by luck.
    streak = min(count - 1, 2 * round(math.log10(count)) + 1)
    starts = np.flatnonzero(sliding_window_view(high, streak).all(1))
    ends_high = high[-1 if count <= 3 else -2 :].all()  # a run that diverges is often stopped at once
    if not len(starts) and not ends_high:
        return None
    lasting = starts[0] if len(starts) else count - 1
    bound = (1 + GROWTH) / 2 * first
    onset = int(np.flatnonzero(sizes[:lasting] <= bound).max(initial=0)) + 1
    return Growth(onset, onset + int(sizes[onset:].argmax()), bound)


def spikes(sizes: Floats) -> Integers:
    """Give the indexes of the steps whose gap stands far out, the worst first."""
    found = np.flatnonzero(sizes > max(SPIKE * float(np.median(sizes)), MOST_ROUNDING))
    return found[np.argsort(-sizes[found], kind="stable")]
