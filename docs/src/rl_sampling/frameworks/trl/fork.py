"""The sampling defaults that a copy of TRL has in a trainer's config class."""

import ast
import re
from pathlib import Path

from rl_sampling.frameworks.checkouts import text_of
from rl_sampling.frameworks.trees import copies
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.frameworks.trl.keys import GRPO, RLOO, defaults
from rl_sampling.frameworks.trl.releases import SAMPLING, Release
from rl_sampling.read.document import Leaf

_FILES = {GRPO: "trl/trainer/grpo_config.py", RLOO: "trl/trainer/rloo_config.py"}
#: Any other default is left to show as changed code.
_PLAIN = r"None|-?(?:0|[1-9]\d*)(?:\.\d*)?"
_FIELD = re.compile(rf"(?m)^    ({'|'.join(SAMPLING)}): [^=\n]+= (?:field\(\s*default=)?({_PLAIN})\s*(?:[,)#]|$)")


def changed_defaults(trainer: str, release: Release) -> dict[str, Leaf]:
    """Give the fields whose defaults differ from those of the copy's release."""
    if not (release.root and release.is_tree and trainer in _FILES):
        return {}
    usual, own = defaults(trainer, release), _defaults_in(release.root / _FILES[trainer])
    return {name: leaf for name, leaf in own.items() if name in usual and leaf.value != usual[name]}


@remembered
def _defaults_in(file: Path) -> dict[str, Leaf]:
    text = text_of(file)
    return {
        field[1]: Leaf(ast.literal_eval(field[2]), copies.shown(file), text.count("\n", 0, field.start()) + 1)
        for field in _FIELD.finditer(text)
    }
