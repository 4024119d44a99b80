"""The environment variables of a launch."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from rl_sampling.read.document import Unknown


class Environment(NamedTuple):
    """What a script exports to a launch, over this process's own variables."""

    exported: Mapping[str, str | Unknown] = {}
    #: Set where code that was not read may have exported any other.
    others: Unknown | None = None

    def get(self, name: str) -> str | Unknown | None:
        """Give a variable's value, or None if it is not set."""
        return self.exported.get(name, self.others or os.environ.get(name))


#: That of a launch which no script starts.
NO_EXPORTS = Environment()
