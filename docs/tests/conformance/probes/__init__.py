"""One module a system, each with ``rows(version)``, which calls that system's real code.

A probe runs in its system's own environment and never imports ``rl_sampling``.
"""

from collections.abc import Callable, Iterable
from typing import Any


def observe(behaviour: str, call: str, given: dict, function: Callable[[], Any]) -> dict:
    """Return the row for one call: its result, or the error that it raised.

    Errors that point at a broken probe or environment, not at a refused value, propagate.
    """
    row = {"behaviour": behaviour, "call": call, "input": given}
    try:
        return row | {"result": function()}
    except (ImportError, NameError, OSError):
        raise
    except Exception as error:
        return row | {"error": {"type": type(error).__name__, "message": str(error)}}


def rounded(probabilities: Iterable[float]) -> list[float]:
    """Return six decimals, or more where a token that can be sampled would look filtered out."""
    return [round(value, 6) or float(f"{value:.1e}") for value in map(float, probabilities)]
