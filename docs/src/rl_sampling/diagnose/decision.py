"""The order of the questions that are asked of a dump: can the sides be compared, are they in step, what is left."""

from typing import NamedTuple

import numpy as np

from rl_sampling.diagnose import causes, noise, stretches
from rl_sampling.diagnose.causes import Evidence
from rl_sampling.diagnose.comparison import Comparison
from rl_sampling.diagnose.damage import Damage
from rl_sampling.diagnose.estimates import BLOCKS, mean
from rl_sampling.diagnose.metrics import Totals
from rl_sampling.diagnose.signs import LEAST_MASS, correlations
from rl_sampling.diagnose.tokens import EVEN_ODDS, Floats, Tokens

#: Eight for each block from which an error is estimated.
LEAST_TOKENS = 8 * BLOCKS
#: Neighbours' probabilities correlate a little. Sides that are in step correlate by at least this much more.
LEAST_ALIGNMENT = 0.2
#: The most probability that is taken to lie within one nat of the edge of a cut.
NEAR_THE_EDGE = 0.5


class Kept(NamedTuple):
    """What is kept of a dump."""

    #: A random draw of its tokens, and the blocks with the largest gaps.
    drawn: Tokens
    worst: Tokens
    total: int
    has_ids: bool


def obstacle(tokens: Tokens, skips_scoring: str) -> Evidence | None:
    """Say why the two sides cannot be compared at all. `skips_scoring` is the framework's sentence, if it has one."""
    if not len(tokens):
        return Evidence(causes.INCONCLUSIVE, "No sampled token has a logprob on both sides.")
    for side, other, message in (
        (tokens.trainer, tokens.engine, f"The trainer's logprobs are 0 for whole responses. {skips_scoring}".strip()),
        (
            tokens.engine,
            tokens.trainer,
            "The engine's logprobs are 0 for whole responses: it gave none, or was greedy.",
        ),
    ):
        if len(blank := _blank(tokens, side, other)):
            return Evidence(causes.INCONCLUSIVE, message, where=stretches.worst(blank))
    if (count := np.count_nonzero(~tokens.outside)) < LEAST_TOKENS:
        message = (
            f"Only {count} tokens can be compared, counting identical responses once; {LEAST_TOKENS} is the least."
        )
        return Evidence(causes.INCONCLUSIVE, message)
    return None


def faults(kept: Kept) -> list[Evidence]:
    """Give the findings that make the command fail. There are none only if noise explains the whole gap."""
    fits = correlations(kept.drawn)
    _, runner_up, lag = sorted(fits, key=fits.__getitem__)
    lined_up = fits[lag].minus(fits[runner_up]).exceeds(LEAST_ALIGNMENT)
    if lag and lined_up:
        aligned = kept.drawn.shifted(lag)
        message = (
            f"The engine's logprobs stand one position {'later' if lag > 0 else 'earlier'} than the trainer's. Moved "
            f"back, the two correlate at {fits[lag].value:.2f}, not {fits[0].value:.2f}."
        )
        without = Totals().add(aligned.engine, aligned.trainer).metrics()
        return [*_settings(aligned, kept), Evidence(causes.SHIFTED, message, {"positions": lag}, without)]

    damage = Damage(kept.drawn, kept.worst, kept.total)
    if found := damage.findings():
        return [*_settings(damage.rest, kept), *found]
    if not lined_up:
        message = "The two sides agree no better on one token than on neighbours, so they may hold different responses."
        return [Evidence(causes.INCONCLUSIVE, message)]

    comparison = Comparison(kept.drawn[~kept.drawn.outside], has_ids=kept.has_ids)
    if found := list(comparison.findings()):
        return found
    if not comparison.needs_ids:
        if unlike := noise.unlike_noise(comparison.tokens):
            return [Evidence(causes.UNEXPLAINED, unlike, where=stretches.peaks(kept.worst))]
        if temperature := comparison.under_noise():
            return [temperature]
    doubt = comparison.doubt() or _too_many_outside(kept.drawn, comparison.tokens)
    return [Evidence(causes.INCONCLUSIVE, doubt)] if doubt else []


def _settings(tokens: Tokens, kept: Kept) -> list[Evidence]:
    """Give the sampling causes that show in what is left beside another fault."""
    inside = tokens[~tokens.outside]
    return list(Comparison(inside, has_ids=kept.has_ids).findings()) if len(inside) >= LEAST_TOKENS else []


def _too_many_outside(tokens: Tokens, inside: Tokens) -> str | None:
    """Where both sides cut alike, a token falls outside only if noise moves it across the edge."""
    share = mean(tokens.outside.astype(float))
    if share.exceeds(2 * LEAST_MASS + float(inside.size.mean()) * NEAR_THE_EDGE):
        return f"{share.value:.1%} of the tokens are outside the trainer's cut, which is more than noise explains."
    return None


def _blank(tokens: Tokens, side: Floats, other: Floats) -> Tokens:
    """Give the responses in which a side is all 0, with too many unlikely tokens for a cut to explain it."""
    _, starts, which = np.unique(tokens.line, return_index=True, return_inverse=True)
    computed = np.logical_or.reduceat(side != 0, starts)
    unlikely = np.add.reduceat(other < EVEN_ODDS, starts, dtype=int)
    return tokens[(~computed & (unlikely >= BLOCKS))[which]] if computed.any() else tokens
