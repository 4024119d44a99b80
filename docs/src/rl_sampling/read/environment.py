"""The environment variables of a launch."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from rl_sampling.read.document import Unknown


class Environment(NamedTuple):
    """What a script exports to a launch, over this process's own variables."""

    #: A variable that the script takes away is None.
    exported: Mapping[str, str | Unknown | None] = {}
    #: Set where code that was not read may have exported any other.
    others: Unknown | None = None
    #: False behind a wrapper that hands on none of this process's variables, such as `env -i`.
    inherits: bool = True

    def get(self, name: str) -> str | Unknown | None:
        """Give a variable's value, or None if it is not set."""
        return self.exported.get(name, self.others or (os.environ.get(name) if self.inherits else None))


#: That of a launch which no script starts.
NO_EXPORTS = Environment()
