"""Whether the two sides can be compared at all, and if so, whether they are in step."""

import numpy as np

from rl_sampling.diagnose import causes
from rl_sampling.diagnose.causes import Evidence
from rl_sampling.diagnose.comparison import Comparison
from rl_sampling.diagnose.estimates import BLOCKS, mean
from rl_sampling.diagnose.metrics import Totals
from rl_sampling.diagnose.signs import LEAST_MASS, correlation
from rl_sampling.diagnose.tokens import EVEN_ODDS, LINE_PLACES, Floats, Tokens

#: Eight for each block from which an error is estimated.
LEAST_TOKENS = 8 * BLOCKS
#: Neighbours' probabilities correlate a little. Sides that are in step correlate by at least this much more.
LEAST_ALIGNMENT = 0.2
#: The most probability that is taken to lie within one nat of the edge of a cut.
NEAR_THE_EDGE = 0.5


def faults(tokens: Tokens, has_ids: bool) -> list[Evidence]:
    """The findings that make the command fail. There are none only if the tokens rule the sampling causes out."""
    if obstacle := _obstacle(tokens):
        return [Evidence(causes.INCONCLUSIVE, obstacle)]
    fits = {lag: correlation(tokens.shifted(lag)) for lag in (0, 1, -1)}
    _, runner_up, lag = sorted(fits, key=fits.__getitem__)
    if not fits[lag].minus(fits[runner_up]).exceeds(LEAST_ALIGNMENT):
        message = "The two sides agree no better on one token than on neighbours, so they may hold different responses."
        return [Evidence(causes.INCONCLUSIVE, message)]
    aligned = tokens.shifted(lag)
    comparison = Comparison(aligned[~aligned.outside], has_ids)
    found = list(comparison.findings())
    if lag:
        message = (
            f"The engine's logprobs stand one position {'later' if lag > 0 else 'earlier'} than the trainer's. Moved "
            f"back, the two correlate at {fits[lag].value:.2f}, not {fits[0].value:.2f}."
        )
        without = Totals().add(aligned.engine, aligned.trainer).metrics()
        return [*found, Evidence(causes.SHIFTED, message, {"positions": lag}, without)]
    if not found and (doubt := comparison.doubt() or _too_many_outside(tokens, comparison.tokens)):
        return [Evidence(causes.INCONCLUSIVE, doubt)]
    return found


def _too_many_outside(tokens: Tokens, inside: Tokens) -> str | None:
    """Where both sides cut alike, a token falls outside only if noise moves it across the edge."""
    share = mean(tokens.outside.astype(float))
    if share.exceeds(2 * LEAST_MASS + float(np.abs(inside.trainer - inside.engine).mean()) * NEAR_THE_EDGE):
        return f"{share.value:.1%} of the tokens are outside the trainer's cut, which is more than noise explains."
    return None


def _obstacle(tokens: Tokens) -> str | None:
    if not len(tokens):
        return "No sampled token has a logprob on both sides."
    if _blank(tokens, tokens.trainer, tokens.engine):
        return "The trainer's logprobs are 0 for whole responses. NeMo-RL skips them under force_on_policy_ratio."
    if _blank(tokens, tokens.engine, tokens.trainer):
        return "The engine's logprobs are 0 for whole responses. It returned none, or it decoded greedily."
    if (count := np.count_nonzero(~tokens.outside)) < LEAST_TOKENS:
        return f"Only {count} tokens can be compared, counting identical responses once; {LEAST_TOKENS} is the least."
    return None


def _blank(tokens: Tokens, side: Floats, other: Floats) -> bool:
    """Whether a side is all 0: everywhere, or in a response with too many unlikely tokens for a cut to explain it."""
    _, starts = np.unique(tokens.place // LINE_PLACES, return_index=True)
    computed = np.logical_or.reduceat(side != 0, starts)
    unlikely = np.add.reduceat(other < EVEN_ODDS, starts, dtype=int)
    return bool(not computed.any() or (unlikely[~computed] >= BLOCKS).any())
