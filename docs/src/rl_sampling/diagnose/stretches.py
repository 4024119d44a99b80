"""Runs of neighbouring tokens, and where the worst of them are."""

import numpy as np

from rl_sampling.diagnose.causes import Spot
from rl_sampling.diagnose.tokens import Integers, Mask, Tokens
from rl_sampling.diagnose.wording import SHOWN


def runs_with(tokens: Tokens, member: Mask, evidence: Mask, least: int) -> Mask:
    """Mark the unbroken runs of members that hold at least so much evidence."""
    continues = member & np.roll(member, 1) & (np.diff(tokens.place, prepend=-2) == 1)
    run = np.cumsum(~continues)
    counts = np.bincount(run, weights=member & evidence)
    marked: Mask = member & (counts[run] >= least)
    return marked


def clusters(tokens: Tokens, evidence: Mask, least: int, width: int) -> Mask:
    """Mark the tokens of each stretch in which so much evidence lies within `width` positions."""
    found = np.flatnonzero(evidence)
    firsts, lasts = found[: max(len(found) - least + 1, 0)], found[least - 1 :]
    dense = tokens.place[lasts] - tokens.place[firsts] < width
    opened = np.bincount(firsts[dense], minlength=len(tokens) + 1)
    closed = np.bincount(lasts[dense] + 1, minlength=len(tokens) + 1)
    return np.cumsum(opened - closed)[:-1] > 0


def worst(tokens: Tokens) -> list[Spot]:
    """Give the responses in which these tokens have the largest summed gap, each from its first token to its last."""
    if not len(tokens):
        return []
    sizes = np.where(np.isfinite(tokens.size), tokens.size, 0)
    starts = _starts(tokens)
    ends = np.append(starts[1:], len(tokens)) - 1
    lines, positions, largest = tokens.line[starts], tokens.position, np.maximum.reduceat(sizes, starts)
    order = np.argsort(-np.add.reduceat(sizes, starts), kind="stable")[:SHOWN]
    return [
        Spot(int(lines[each]), int(positions[starts[each]]), int(positions[ends[each]]), float(largest[each]))
        for each in order
    ]


def peaks(tokens: Tokens) -> list[Spot]:
    """Give the token with the largest gap in each of the worst responses."""
    ranked = np.argsort(-np.where(np.isfinite(tokens.size), tokens.size, 0), kind="stable")
    _, firsts = np.unique(tokens.line[ranked], return_index=True)
    return worst(tokens[np.sort(ranked[firsts])])


def responses(tokens: Tokens) -> int:
    return len(_starts(tokens))


def _starts(tokens: Tokens) -> Integers:
    return np.flatnonzero(np.diff(tokens.line, prepend=-1))
