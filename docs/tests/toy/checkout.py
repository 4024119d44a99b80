"""How a source tree of Toy is recognised."""

from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout, text_of

from .releases import Release

CHECKOUT = Checkout(
    releases=Release,
    folder=Path(__file__).parent,
    package="toy",
    markers=["toy/VERSION"],
    number=lambda root: text_of(root / "toy/VERSION"),
    unused=lambda use: [] if use.facts.trains else ["trainer"],
)
