"""Faults that sit in some stretches of a dump and leave the rest alone: unsampled tokens, a slip, and outliers.

Each is looked for among the tokens with the largest gaps, which are drawn from the whole file. It is then taken out of
the random draw, so that it neither hides another cause nor passes for one.
"""

import math
from dataclasses import replace

import numpy as np

from rl_sampling.diagnose import causes, stretches
from rl_sampling.diagnose.causes import Evidence, Explanation
from rl_sampling.diagnose.estimates import outnumber
from rl_sampling.diagnose.metrics import Totals
from rl_sampling.diagnose.noise import scale_of
from rl_sampling.diagnose.signs import WILD
from rl_sampling.diagnose.tokens import Mask, Tokens
from rl_sampling.diagnose.wording import counted

#: Rounding seldom moves a logprob by this much.
CLEAR = 0.5
#: The lags that are tried in a stretch, and how many tokens with a clear gap one of them must mend.
LAGS, LEAST_SLIPPED = (1, -1, 2, -2, 3, -3), 5
#: A token is astray if its gap is this many times the usual one, and above a floor.
ASTRAY_SCALES, ASTRAY_FLOOR = 6, 0.25
#: A cluster is at least so many astray tokens within so many positions.
LEAST_ASTRAY, WIDTH = 5, 16
#: Noise comes in bursts, so a stretch may have astray tokens this many times as often as the average.
BURSTS = 4
#: The chance that noise gives a dump a cluster.
CHANCE = 1e-3
#: So many tokens with a gap above 1, within so many positions, count in a dump of any size.
LEAST_GROSS, GROSS_WIDTH = 16, 48
#: Other clusters count if they add this share to what the other tokens give the mean of exp(|gap|) - 1.
CARRIED = 0.25
#: A token dominates if it alone adds exp of this to the mean of exp(|gap|).
ALONE = 4
#: A model's logits seldom lie further apart.
BEYOND_LOGITS = 50


class Damage:
    """`drawn` is the random draw from a dump of `total` tokens, and `worst` its blocks with the largest gaps."""

    def __init__(self, drawn: Tokens, worst: Tokens, total: int) -> None:
        #: What is left of the draw without the damage.
        self.rest = drawn
        self._worst, self._total = worst, total

    def findings(self) -> list[Evidence]:
        found = self._unmasked() or self._slipped() or self._outliers()
        return [replace(found, without=Totals().add(self.rest.engine, self.rest.trainer).metrics())] if found else []

    def _unmasked(self) -> Evidence | None:
        worst = self._worst
        filled, telling = _filled(worst)
        others = ~filled & (worst.size > WILD)
        # Under a cut and heavy noise, a few tokens that the engine was sure of have a wild gap too.
        if not outnumber(int(telling.sum()), int(others.sum())):
            return None
        marked = worst[stretches.runs_with(worst, filled, telling, least=1)]
        self.rest = self.rest[~stretches.runs_with(self.rest, *_filled(self.rest), least=1)]
        value = float(np.median(worst.engine[telling]))
        message = (
            f"The engine's logprob is exactly {value:g} on tokens that the trainer rates quite otherwise, as on a "
            "tool's output, a prompt or padding."
        )
        if value == 0:
            message += " Tokens that structured output forces look the same."
        return self._evidence(causes.UNMASKED, message, marked)

    def _slipped(self) -> Evidence | None:
        if np.count_nonzero(self._worst.size > CLEAR) < LEAST_SLIPPED:
            return None
        by_lag = {lag: _slipped(self._worst, lag) for lag in LAGS}
        marked = self._worst[np.logical_or.reduce(list(by_lag.values()))]
        if not len(marked):
            return None
        rest = self._without_responses(marked)
        if not self._matter(marked, rest):
            return None
        self.rest = rest
        lag = max(LAGS, key=lambda lag: np.count_nonzero(by_lag[lag]))
        message = (
            f"In some stretches the engine's logprobs stand {counted(abs(lag), 'position')} "
            f"{'later' if lag > 0 else 'earlier'} than the trainer's, as after a token is added or lost."
        )
        return self._evidence(causes.SHIFTED, message, marked, positions=lag)

    def _outliers(self) -> Evidence | None:
        worst, scale = self._worst, scale_of(self.rest)
        bound = max(ASTRAY_FLOOR, ASTRAY_SCALES * scale)
        flags = stretches.clusters(worst, worst.size > bound, self._least_astray(bound), WIDTH)
        are_few = np.count_nonzero(flags) < self._total / 2
        if not (are_few and self._matter(worst[flags], self._without_responses(worst[flags]))):
            flags[:] = False
        flags |= self._lone()
        if not flags.any():
            return None
        marked = worst[flags]
        self.rest = self._without_responses(marked)
        message = "Some tokens have a far larger gap than the noise of the others could give."
        if marked.size[np.isfinite(marked.size)].max(initial=0) > 1000:
            message += " A logprob below -1000 is a placeholder, such as -9999, and no model's."
        return self._evidence(causes.OUTLIERS, message, marked)

    def _lone(self) -> Mask:
        """Mark the tokens that would each dominate a metric, unless they are the end of a long tail of noise."""
        gap = np.where(np.isfinite(self._worst.gap), self._worst.gap, 0)
        far = math.log(self._total) + ALONE
        lowered = gap < -far
        # Routed to other experts, a token can lose all its probability. But then more tokens lose a part of it.
        if np.count_nonzero(~lowered & (gap < -WILD)) > np.count_nonzero(lowered):
            lowered = gap < -BEYOND_LOGITS
        return lowered | (gap > far)

    def _least_astray(self, bound: float) -> int:
        """Give the number of astray tokens in a stretch that noise would not reach in a dump of this size."""
        astray = self.rest.size > bound
        scattered = astray[~stretches.clusters(self.rest, astray, LEAST_ASTRAY, WIDTH)]
        rate = BURSTS * np.count_nonzero(scattered) / max(len(scattered), 1)
        counts = range(LEAST_ASTRAY, WIDTH)
        return next((count for count in counts if self._total * _at_least(count, rate) < CHANCE), WIDTH)

    def _matter(self, marked: Tokens, rest: Tokens) -> bool:
        """Whether some stretches are too wrong for any noise, or weigh enough beside all the other tokens."""
        gross = marked.size > max(WILD / 2, ASTRAY_SCALES * scale_of(rest))
        if stretches.clusters(marked, gross, LEAST_GROSS, GROSS_WIDTH).any():
            return True
        usual = _excess(rest[~rest.outside]) / max(len(rest), 1)
        return _excess(marked) > CARRIED * usual * self._total

    def _without_responses(self, marked: Tokens) -> Tokens:
        """A response that has gone wrong in one place is seldom right just beside it."""
        return self.rest[~np.isin(self.rest.line, marked.line)]

    def _evidence(self, cause: Explanation, message: str, marked: Tokens, **estimates: float) -> Evidence:
        responses = stretches.responses(marked)
        message += f" It shows on at least {counted(len(marked), 'token')} in {counted(responses, 'response')}."
        estimates |= {"tokens": len(marked), "responses": responses}
        return Evidence(cause, message, estimates, where=stretches.worst(marked))


def _filled(tokens: Tokens) -> tuple[Mask, Mask]:
    """Mark the engine's logprobs that may have been filled in, and those of them that the trainer contradicts."""
    zero = tokens.engine == 0
    inside = (tokens.engine == tokens.engine_at(1)) & (tokens.engine == tokens.engine_at(-1))
    constant = ~zero & (inside | np.roll(inside, 1) | np.roll(inside, -1))
    telling = (zero & (tokens.gap < -WILD)) | (constant & (tokens.size > CLEAR))
    return zero | constant, telling & ~tokens.outside


def _slipped(tokens: Tokens, lag: int) -> Mask:
    """Mark the tokens of stretches in which the two sides agree only once the engine's is moved by `lag`."""
    moved = np.abs(tokens.trainer - tokens.engine_at(lag))
    clear = (tokens.size > CLEAR) & (moved < tokens.size / 3)
    return clear & stretches.runs_with(tokens, clear | (moved < CLEAR / 2), clear, LEAST_SLIPPED)


def _excess(tokens: Tokens) -> float:
    """Sum exp(|gap|) - 1, with a ceiling that keeps it finite."""
    return float(np.expm1(np.minimum(tokens.size, 20)).sum())


def _at_least(count: int, rate: float) -> float:
    """Bound the chance that a token opens a stretch with this many astray ones."""
    return math.comb(WIDTH - 1, count - 1) * rate**count
