"""How a source tree of TRL is recognised."""

import re
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout, text_of
from rl_sampling.frameworks.trl.releases import Release


def _number(root: Path) -> str:
    stated = re.search(r'^__version__ = "(.+)"', text_of(root / "trl/__init__.py"), re.MULTILINE)
    return stated[1] if stated else text_of(root / "VERSION")


CHECKOUT = Checkout(Release, "trl/trainer/__init__.py", _number)
