"""Toy's releases."""

from rl_sampling.model import releases
from rl_sampling.model.releases import has


class Release(releases.Release):
    VERSIONS = ("1.0", "1.1", "2.0")

    trainer_filters = has("2.0..", "toy.filters", "The trainer applies top-p")
