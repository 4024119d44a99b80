"""How a source tree of NeMo-RL is recognised, and which of its parts a launch runs."""

import re
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout, Use, text_of
from rl_sampling.frameworks.nemo_rl.releases import Release

MARKER = "nemo_rl/package_info.py"


def _number(root: Path) -> str:
    parts = re.findall(r"^(?:MAJOR|MINOR|PATCH|PRE_RELEASE) = \"?(\w*)", text_of(root / MARKER), re.MULTILINE)
    return ".".join(parts[:3]) + "".join(parts[3:])


def _unused(use: Use) -> set[str]:
    used = {use.path.removesuffix("-http"), use.facts.launcher}
    if use.facts.launcher in ("ppo", "distillation", "single-controller"):  # they call GRPO's helpers
        used.add("grpo")
    return CHECKOUT.parts.keys() - used


CHECKOUT: Checkout = Checkout(
    releases=Release,
    folder=Path(__file__).parent,
    package="nemo_rl",
    markers=[MARKER],
    number=_number,
    owners=["nvidia-nemo", "nvidia"],
    unused=_unused,
)
