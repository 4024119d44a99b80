"""Put a recorded row to the adapters, and say where they disagree with it."""

import math
import re

from conformance.replay import engines, nemo_rl, trl, verl
from rl_sampling import Rejected, Unsupported

TOLERANCE = 5e-6
FRAMEWORKS = {"nemo-rl": nemo_rl, "trl": trl, "verl": verl}


def disagreements(system, rows):
    return [found for row in rows if (found := disagreement(system, row))]


def summary(found):
    return "\n".join([f"{len(found)} cases differ, among them:", *found[:5]])


def disagreement(system, row):
    """None if the adapters agree with the row."""
    given, calls = row["input"], FRAMEWORKS.get(system, engines)
    try:
        got = calls.CALLS[row["call"]](**given)
    except (Rejected, Unsupported) as error:
        got = error
    if "error" in row:
        agrees = isinstance(got, Rejected) and _words(row["error"]["message"]) in str(got)
    elif isinstance(got, Exception):
        agrees = isinstance(got, Rejected) and "NaN" in str(got) and "nan" in str(row["result"])
    elif row["call"] in calls.AGREES:
        agrees = calls.AGREES[row["call"]](got, row)
    elif "logits" in given:
        agrees = _same_probabilities(got, row["result"], row.get("ties", False))
    else:
        agrees = got == row["result"]
    return None if agrees else f"{given}\n  upstream: {row.get('error') or row['result']}\n  adapter:  {got!r}"


def _words(message):
    """Upstream's message, without the frame and the advice that pydantic, Hydra or OmegaConf adds."""
    inner = re.search(r"""(Input should be a valid \w+)|Error\("(.*)"\)|^((?:Could not|Cannot merge) .*)""", message)
    return inner[inner.lastindex] if inner else message


def _same_probabilities(got, want, ties):
    if ties:  # which tied token is kept is arbitrary, so compare how many are
        got, want = sorted(got), sorted(want)
    return len(got) == len(want) and all(
        math.isclose(a, b, abs_tol=TOLERANCE) and (a > 1e-30) == (b > 0) for a, b in zip(got, want, strict=True)
    )
