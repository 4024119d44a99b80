"""How a source tree of Toy is recognised."""

from rl_sampling.frameworks.checkouts import Checkout, text_of

from .releases import Release

CHECKOUT = Checkout(Release, "toy/VERSION", lambda root: text_of(root / "toy/VERSION"))
