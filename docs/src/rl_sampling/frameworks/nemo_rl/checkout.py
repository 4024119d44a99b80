"""How a source tree of NeMo-RL is recognised."""

import re
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout, Tag, text_of
from rl_sampling.frameworks.nemo_rl.releases import Release

MARKER = "nemo_rl/package_info.py"


def _number(root: Path) -> str:
    parts = re.findall(r"^(?:MAJOR|MINOR|PATCH|PRE_RELEASE) = \"?(\w*)", text_of(root / MARKER), re.MULTILINE)
    return ".".join(parts[:3]) + "".join(parts[3:])


CHECKOUT = Checkout(
    Release,
    MARKER,
    _number,
    numbers={"0.3.0rc0": "0.3.0..0.4.0", "0.5.0rc0": "0.4.0..0.6.0", "0.6.0": "0.6.0..7ea279ab"},
    telling=("nemo_rl/algorithms/grpo.py", "nemo_rl/models/generation/**/*.py"),
    tags=(
        Tag("0.5.0", "6c7089300fde", "b31bbfec7b5a"),
        Tag("0.6.0", "5fb588932bf8", "5c22c365f766"),
        Tag("7ea279ab", "7ea279abfbeb", "047e9793a77b"),
    ),
    branched={
        "7536be361fef": "0.4.0",
        "48dbb37970e4": "0.5.0",
        "c8d167a73396": "0.6.0",
        "2206ae11f7e0": "0.7.0",
        "7ea279abfbeb": "7ea279ab",
    },
)
