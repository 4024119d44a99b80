"""How many processes may share some work."""

import os
import sys


def available() -> int:
    """Count the processor cores that forked workers can use. Only Linux forks safely, and any other start is slow."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
