"""How a Python file is started."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rl_sampling.read.document import Unknown
from rl_sampling.read.environment import NO_EXPORTS, Environment
from rl_sampling.read.python.values import ABSENT, Known, Opaque, Value
from rl_sampling.read.shell.words import Place, Word
from rl_sampling.read.strays import NAMED

ABOUT_SAMPLING = re.compile(rf"{NAMED}|(?<![a-z])temp(?![a-z])|use_vllm|vllm_mode", re.IGNORECASE)


class Invocation(NamedTuple):
    #: Finds a file that the script opens, unless it may have other contents by then.
    locate: Callable[[str], Path | None]
    #: The arguments after the file's name. They are None if nothing is known of them.
    words: Sequence[Word] | None = ()
    environment: Environment = NO_EXPORTS
    #: Whether the file may be one that others import, so that a function which it never calls still counts.
    may_be_imported: bool = False
    #: The folders that the script which starts it puts on `PYTHONPATH`.
    python_path: Sequence[Path] = ()

    def variable(self, name: str, place: Place) -> Value:
        """Give an environment variable that is named for a sampling value. A launcher may set any other."""
        value = self.environment.get(name) if ABOUT_SAMPLING.search(name) else Unknown("")
        if isinstance(value, Unknown):
            return Opaque("an environment variable that only running can give", place, options=(ABSENT,))
        return ABSENT if value is None else Known(value, place)
