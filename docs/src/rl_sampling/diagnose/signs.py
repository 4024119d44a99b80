"""The marks that each sampling cause leaves on a pair of logprobs, and that noise does not.

Rounding, quantisation and stale weights also have systematic effects, which a large dump makes sure. So each sign has
a floor as well as a sampling error. A floor is the smallest setting that anyone writes, plus what noise of the size
seen could do: noise of variance v in a logprob moves its mean by v / 2.
"""

from functools import cached_property

import numpy as np

from rl_sampling.diagnose.estimates import BLOCKS, Estimate, fit, mean
from rl_sampling.diagnose.tokens import EVEN_ODDS, Floats, Tokens

#: 0.95 against 1 is a difference of 5%.
LEAST_TEMPERATURE_STEP = 0.04
#: Half of what top-p 0.99 may drop.
LEAST_MASS = 0.005
#: In logits: half of a presence penalty of 0.1.
LEAST_PENALTY = 0.05
#: Gaps count up to this size, so that a few wild ones, as when a mixture of experts routes otherwise, decide nothing.
WILD = 2
#: Beyond these log-odds, float32 holds few digits of a logprob.
CERTAIN = 8
#: A logprob between this and 0 needs a rival token 10,000 times less likely, which top-p and min-p drop.
NEARLY_ZERO = -1e-4


class Side:
    """One side's logprobs, held against the other's. No token is outside the trainer's cut."""

    def __init__(self, name: str, tokens: Tokens) -> None:
        own, other = (tokens.engine, tokens.trainer) if name == "engine" else (tokens.trainer, tokens.engine)
        self.name = name
        self._own, self._other, self._balance = own, other, tokens.balance
        self._gap = np.clip(own - other, -WILD, WILD)
        self._level = (own + other) / 2
        self.zeros = int(np.count_nonzero(own == 0))
        self._nearly_zeros = int(np.count_nonzero(own > NEARLY_ZERO)) - self.zeros

    @cached_property
    def jumps(self) -> bool:
        """Whether logprobs are 0 or well below it, with next to none between, as top-p and min-p leave them.

        Uncut logprobs reach 0 too, where float32 runs out, but they pass through every value on the way.
        """
        likely = int(np.count_nonzero(self._own > EVEN_ODDS)) - self.zeros
        if 10 * self._nearly_zeros >= min(self.zeros, likely):
            return False
        # A cut gives 0 to all of the surest tokens. Noise that was clipped at 0 gives it to half of them.
        surest = self._own[self._other >= np.sort(self._other)[-1 - self.zeros // 2]]
        return bool(np.count_nonzero(surest == 0) > 3 / 4 * min(len(surest), self.zeros))

    @property
    def glides(self) -> bool:
        """Whether enough logprobs come close to 0 to rule out top-p and min-p."""
        return not self.jumps and self._nearly_zeros >= BLOCKS

    @cached_property
    def edge(self) -> float:
        """The probability on the other side above which this one gives 0. Under top-p alone, that is top-p."""
        return float(np.exp(np.sort(self._other)[-self.zeros])) if self.zeros else 1.0

    @cached_property
    def lost_mass(self) -> Estimate:
        """The other side's probability on tokens that this side never gives.

        Over tokens drawn from this side, the mean of other / own is the other's mass on the tokens that can be drawn.
        That is 1 under any noise, temperature or penalty, and less only under a cut. Over tokens drawn from the other
        side, noise raises the mean, and so cannot pass for a cut.
        """
        return mean(1 - np.exp(-self._gap))

    @cached_property
    def noise(self) -> float:
        """What noise as large as the whole gap could do to a mean."""
        return float(np.square(self._gap).mean()) / 2

    @cached_property
    def lead(self) -> Estimate:
        """How much higher this side's logprobs are."""
        return mean(self._gap)

    @cached_property
    def lead_on_likely(self) -> Estimate:
        return mean(self._gap[self._level > EVEN_ODDS])

    @cached_property
    def lead_in_doubt(self) -> Estimate:
        """The lead on tokens of probability 0.5 to 0.9, where a quarter or more of a temperature's step shows."""
        in_doubt = (self._level > EVEN_ODDS) & (self._level < np.log(0.9))
        return mean(self._gap[in_doubt] * self._balance[in_doubt])

    def favours_likely(self, least: float) -> bool:
        """Whether this side raises likely tokens, and by more than unlikely ones, as a lower temperature does.

        A cut hardly does that. It raises all tokens of a position alike, and most where the position is flat, which
        is where unlikely tokens are drawn. A logprob of 0 cannot rise further, so those tokens are left out.
        """
        graded = (self._own < 0) & (self._other < 0)
        gap, level = self._gap[graded], self._level[graded]
        likely = gap[level > EVEN_ODDS]
        if len(likely) < BLOCKS or not mean(likely).exceeds(likely.var() / 2):
            return False
        slope = fit(gap, level)[1]
        # Unlikely tokens carry about twice the average variance, so noise can tilt the gap by the whole of it. A cut
        # tilts it the other way: it raises them about twice as much as likely ones, which lie two or three nats higher.
        if not slope.exceeds(least + (gap - slope.value * level).var() - likely.mean() / 3):
            return False
        # Where the peaked positions have the longest tails, a cut tilts the gap a little in a temperature's direction.
        return bool(slope.value > likely.mean() / 14)


class Odds:
    """The trainer's log-odds against the engine's.

    Log-odds are differences of logits. So noise has one size at every probability, a temperature multiplies them,
    and a penalty adds to them.
    """

    def __init__(self, tokens: Tokens) -> None:
        tokens = tokens[(tokens.engine < 0) & (tokens.trainer < 0)]
        engine, trainer = _log_odds(tokens.engine), _log_odds(tokens.trainer)
        # Tokens are picked by the midpoint, since picking by one side would turn that side's noise into a trend.
        level = (engine + trainer) / 2
        precise = np.abs(level) < CERTAIN
        self._level, self._gap, self._repeated = level[precise], (trainer - engine)[precise], tokens.repeated[precise]
        self._balance = tokens.balance[precise]

    @cached_property
    def stretch(self) -> Estimate:
        """How much further apart the trainer's logits are than the engine's, as a share of the mean of the two.

        Only likely tokens count: an unlikely one's log-odds depend more on the entropy of its position.
        """
        likely = self._level > 0
        return fit(self._gap[likely], self._level[likely])[1]

    @cached_property
    def tilt(self) -> Estimate:
        """A coarser `stretch` that heavy noise leaves at 0. A temperature gives it at least its own step."""
        likely = self._level > 0
        level, balance = self._level[likely], self._balance[likely]
        moment = mean(balance * level * np.clip(self._gap[likely], -WILD, WILD))
        scale = float(np.mean(balance * level * level)) if len(level) else 1
        return Estimate(moment.value / scale, moment.error / scale)

    def stretched(self, direction: float, share: float) -> bool:
        """Whether the stretch surely has this sign, and moves this share of the likely tokens. Noise moves half."""
        if self.stretch.value * direction <= 0 or not self.stretch.size().exceeds(LEAST_TEMPERATURE_STEP):
            return False
        return bool(np.mean(self._gap[self._level > 0] * direction > 0) > share)

    @cached_property
    def penalty(self) -> Estimate | None:
        """How much the engine lowers a repeated token against a fresh one that is as likely, if it surely does."""
        if min(np.count_nonzero(self._repeated), np.count_nonzero(~self._repeated)) < BLOCKS:
            return None
        repeated, bend = np.where(self._repeated, 0.5, -0.5), np.maximum(self._level, 0)
        middle, penalty, slope, steeper = fit(self._gap, repeated, self._level, bend)
        # Repeated tokens stand at other positions than fresh ones, so any cause moves the two by different amounts.
        # Only a penalty moves them in opposite directions at even odds.
        opposite = penalty.value / 2 > abs(middle.value)
        left = self._gap - penalty.value * repeated - slope.value * self._level - steeper.value * bend
        return penalty if opposite and penalty.exceeds(LEAST_PENALTY + left.std() / 3) else None


def correlations(tokens: Tokens) -> dict[int, Estimate]:
    """Give the rank correlation between the two sides, which survives any temperature, at the lags 0, 1 and -1."""
    inside = tokens[~tokens.outside]
    ranked = Tokens(_ranks(inside.engine), _ranks(inside.trainer), inside.place, inside.repeated)
    return {lag: mean(1 - np.square(ranked.shifted(lag).gap) / 2) for lag in (0, 1, -1)}


def _ranks(values: Floats) -> Floats:
    """Give ranks with mean 0 and variance 1. Equal values share a rank."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[which]
    return (ranks - float(ranks.mean())) / (float(ranks.std()) or 1)


def _log_odds(logprobs: Floats) -> Floats:
    odds: Floats = logprobs - np.log(-np.expm1(logprobs))
    return odds
