"""NeMo-RL's releases."""

from rl_sampling import releases


class Release(releases.Release):
    VERSIONS = ("7ea279ab",)
