"""The libraries that only a binary log needs. Whoever wrote such a log usually has them."""

import shlex
import sys
from importlib import import_module
from typing import Any

from rl_sampling.diagnose.source import Opened
from rl_sampling.errors import Unreadable


def imported(module: str, source: Opened) -> Any:
    """Import a module, or say how to install its package, which has the name of its first part."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        command = f"{shlex.quote(sys.executable)} -m pip install {package}"
        raise Unreadable(source.file, f"reading this file needs the package {package}; run: {command}") from None
