"""The frameworks."""

from collections.abc import Collection
from importlib import import_module
from typing import Any

from rl_sampling.frameworks.base import Framework

#: The folders beside this file.
_FOLDERS = ("nemo_rl", "trl", "verl")

_ALL: list[Framework[Any, Any]] = [import_module(f"rl_sampling.frameworks.{name}").FRAMEWORK for name in _FOLDERS]
FRAMEWORKS = {framework.name: framework for framework in _ALL}
#: The order in which they are asked about an input. NeMo-RL is last: any file with YAML parents looks like its own.
IN_TURN = _ALL[::-1]


def flag_names() -> Collection[str]:
    """List every flag that some framework's parser has."""
    return {name for framework in _ALL if (flags := framework.signs.flags) for name in flags.names()}
