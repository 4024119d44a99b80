"""How a source tree of verl is recognised."""

from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout, Tag, text_of
from rl_sampling.frameworks.verl.releases import Release

MARKER = "verl/version/version"


def _number(root: Path) -> str:
    return text_of(root / MARKER)


CHECKOUT = Checkout(
    Release,
    MARKER,
    _number,
    numbers={
        "0.3.1.dev": "0.3.0.post1..0.4.0",
        "0.4.0.dev": "0.4.0..0.4.1",
        "0.4.1.dev": "0.4.1..0.5.0",
        "0.5.0.dev": "0.5.0..0.6.0",
        "0.7.0.dev": "0.6.0..0.7.1",
    },
    telling=("verl/trainer/ppo/*.py", "verl/workers/rollout/**/*.py", "verl/experimental/agent_loop/*.py"),
    tags=(Tag("0.7.0", "f9c855f7cf04", "86030bfe1b39"), Tag("0.8.0", "7aed6b230776", "c63b35902d1a")),
    branched={"22d082f9a4f0": "0.6.0", "d742638114e2": "0.6.1", "f9c855f7cf04": "0.7.0", "efc48d5369d2": "0.7.1"},
)
