"""Real logits from a small public model, for examples. `docs/_tools/record_logits.py` writes them."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Position(NamedTuple):
    """One decoding step, cut down to the likeliest tokens, best first. Token ids index these lists."""

    #: The text of the first few tokens.
    tokens: list[str]
    logits: list[float]
    #: The share of the model's probability that these logits hold.
    mass: float
    #: Those of the tokens that occur in the prompt, and in the output so far.
    prompt: list[int]
    output: list[int]


FILE = Path(__file__).with_name("recorded.json")


@cache
def positions() -> tuple[Position, ...]:
    """Every step of one sampled answer."""
    return tuple(Position(**step) for step in json.loads(FILE.read_bytes())["positions"])


def example() -> Position:
    """The step that the pages draw."""
    return positions()[0]
