"""Find the code of the user's own that a verl config names: agent loops, their manager, and callbacks."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from rl_sampling.frameworks.checkouts import text_of
from rl_sampling.frameworks.trees import programs
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.frameworks.verl.checkout import CHECKOUT
from rl_sampling.read.document import Leaf
from rl_sampling.read.launch import Launch

LOOP, LOOPS_FILE = "agent.default_agent_loop", "agent.agent_loop_config_path"
#: Each holds the dotted name of a class.
CLASSES = ("agent.agent_loop_manager_class", "multi_turn.completion_callback")


def found(launch: Launch, root: Path | None, leaves: Mapping[str, Leaf]) -> dict[str, tuple[Path, ...]]:
    """Give the modules that each of these keys names. A key is left out unless all of its own are on this disk."""
    values = {key: leaves[key].value for key in (LOOP, LOOPS_FILE, *CLASSES) if key in leaves}
    texts = {key: value for key, value in values.items() if isinstance(value, str)}
    classes = {key: [texts[key]] for key in CLASSES if key in texts}
    if LOOPS_FILE in texts:
        file = next(filter(os.path.isfile, programs.places_of(launch, texts[LOOPS_FILE], root)), None)
        listed = text_of(file) if file else ""
        classes[LOOPS_FILE] = re.findall(r"""(?m)^[ -]*_target_: *["']?([\w.]+)""", listed)
        if LOOP in texts and re.search(rf"name: *\W?{re.escape(texts[LOOP])}\b", listed):
            classes[LOOP] = classes[LOOPS_FILE]
    modules = {}
    for key, named in classes.items():
        files = [programs.module_file(launch, name.rpartition(".")[0], root) for name in named]
        if files and all(files):
            modules[key] = tuple(filter(None, files))
    if root and LOOP in texts and LOOP not in modules and (registering := _registering(root, texts[LOOP])):
        modules[LOOP] = registering
    return modules


@remembered
def _registering(root: Path, loop: str) -> tuple[Path, ...]:
    """List a fork's own modules, beside verl's agent loops, that register one of this name."""
    files = (file for file in sorted(root.glob("verl/experimental/agent_loop/*.py")) if programs.is_own(CHECKOUT, file))
    return tuple(file for file in files if re.search(rf"\n@register\(\W{re.escape(loop)}\W\)", text_of(file)))
