"""Whether a gap with no named cause looks like noise, in its lean, its tails, its spread and its size.

Noise of any size or shape leaves both sides summing to 1. So over tokens that the engine drew, the weights above 1
gain what those below 1 lose, and a weight of w or more occurs on at most one token in w.
"""

import numpy as np

from rl_sampling.diagnose.estimates import BLOCKS, SURE, mean, outnumber
from rl_sampling.diagnose.signs import LEAST_MASS, WILD
from rl_sampling.diagnose.tokens import Floats, Integers, Tokens

#: Three times the mean gap that bfloat16 gave in our measurements, and four times that of FP8.
BEYOND_ROUNDING, BEYOND_NOISE = 0.1, 0.6
#: The share of the weights' mean distance from 1 by which they may lean. A cut's lean is nearly all of it.
LEAN = 0.4
#: The most probability that the trainer may seem to put on tokens that it rates far above the engine.
UPPER_TAIL = 0.25
#: How many times larger the gap may be in one part of a dump than in another, and in how many parts it is compared.
UNEVEN, PARTS = 5, 8
#: Only a token in some doubt shows noise: a sure one's logprob is near 0 whatever its logit.
IN_DOUBT = float(np.log(0.7))


def size_of(tokens: Tokens) -> float:
    """Give the mean absolute gap, in which no token counts for much."""
    return float(np.minimum(tokens.size[~tokens.outside], WILD).mean())


def scale_of(tokens: Tokens) -> float:
    """Give the usual gap of a token that both sides are in doubt about."""
    sizes = _in_doubt(tokens).size
    return float(np.median(sizes)) if len(sizes) else 0.0


def unlike_noise(tokens: Tokens) -> str | None:
    """Say what noise does not explain, for tokens that are inside the trainer's cut."""
    return _lean(tokens) or _tails(tokens) or _spread(tokens) or _size(tokens)


def _lean(tokens: Tokens) -> str | None:
    # Wild gaps are left out on both sides, since the large weights that balance the small ones are too rare to be seen.
    excess = np.expm1(tokens.gap[tokens.size <= WILD])
    lean = mean(excess)
    if not len(excess) or not lean.size().exceeds(LEAST_MASS + LEAN * float(np.abs(excess).mean())):
        return None
    higher = "trainer" if lean.value > 0 else "engine"
    clear = tokens.gap[tokens.size > np.median(tokens.size)]
    share = np.mean(clear * lean.value > 0) if len(clear) else 1
    return (
        f"The gap leans to one side: the {higher}'s logprob is the higher in {share:.0%} of the larger gaps. A cut or "
        f"a penalty could do that, and so would an engine that reports another token than it drew."
    )


def _tails(tokens: Tokens) -> str | None:
    raised = tokens.gap[tokens.gap > WILD]
    # With each weight capped, a few such tokens cannot decide.
    mass = float(np.exp(np.minimum(raised, 2 * WILD)).sum()) / len(tokens)
    if len(raised) >= 2 * SURE and mass > UPPER_TAIL:
        return (
            f"The trainer rates {len(raised) / len(tokens):.1%} of the tokens over {np.exp(WILD):.0f} times likelier "
            "than the engine does. An engine that drew from its own logprobs would hardly have drawn them."
        )
    far = np.count_nonzero(tokens.size > 2 * WILD)
    nearer = np.count_nonzero(tokens.size > WILD / 2) - far
    if outnumber(int(far), int(nearer)):
        return (
            f"{far / len(tokens):.2%} of the tokens have a gap above {2 * WILD}, and few have a middling one. The "
            "tails of noise thin out step by step."
        )
    return None


def _spread(tokens: Tokens) -> str | None:
    at_position = np.bincount(tokens.position[tokens.size > WILD], minlength=1)
    position = int(at_position.argmax())
    wild = int(at_position[position])
    if outnumber(wild, int(np.count_nonzero(tokens.position == position)) - wild):
        return f"In most responses, the token at position {position:,} has a gap above {WILD}."
    doubted = _in_doubt(tokens)
    if len(doubted) < PARTS * BLOCKS:
        return None
    by_position = np.array_split(np.argsort(doubted.position, kind="stable"), PARTS)
    if uneven := _uneven(doubted.size, by_position):
        calm, rough = (doubted.position[by_position[index]] for index in uneven)
        calm_gap, rough_gap = (np.median(doubted.size[by_position[index]]) for index in uneven)
        return (
            f"The gap depends on the position. It is typically {calm_gap:.2g} at {calm[0]:,} to {calm[-1]:,}, and "
            f"{rough_gap:.2g} at {rough[0]:,} to {rough[-1]:,}."
        )
    # Responses are ranked on half of their tokens and measured on the other half, so chance cannot set them apart.
    ranking, measured = doubted[::2], doubted[1::2]
    lines, which = np.unique(ranking.line, return_inverse=True)
    roughness = np.bincount(which, np.minimum(ranking.size, WILD)) / np.bincount(which)
    ranks = np.interp(measured.line, lines, roughness)
    by_response = np.array_split(np.argsort(ranks, kind="stable"), PARTS // 2)
    if uneven := _uneven(measured.size, by_response):
        calm_gap, rough_gap = (np.median(measured.size[by_response[index]]) for index in uneven)
        return (
            f"The gap is typically {calm_gap:.2g} in some responses, and {rough_gap:.2g} in others, as when some "
            "workers have older weights."
        )
    return None


def _uneven(sizes: Floats, parts: list[Integers]) -> tuple[int, int] | None:
    """Give the indexes of the calmest part and the roughest, if noise would not set them so far apart."""
    typical = np.array([np.median(sizes[part]) for part in parts])
    is_uneven = typical.max() > max(UNEVEN * typical.min(), 2 * BEYOND_ROUNDING)
    return (int(typical.argmin()), int(typical.argmax())) if is_uneven else None


def _size(tokens: Tokens) -> str | None:
    if (size := size_of(tokens)) <= BEYOND_NOISE:
        return None
    return f"The logprobs differ by {size:.2f} on average, far more than quantisation gives. The weights may differ."


def _in_doubt(tokens: Tokens) -> Tokens:
    return tokens[(np.maximum(tokens.engine, tokens.trainer) < IN_DOUBT) & ~tokens.outside]
