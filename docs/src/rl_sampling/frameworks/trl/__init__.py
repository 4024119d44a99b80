"""TRL."""

from rl_sampling.frameworks.base import Framework
from rl_sampling.frameworks.trl import adapter, behaviours, checkout, facts, keys, launches, metrics, reader, releases

FRAMEWORK = Framework[releases.Release, facts.Facts](
    name=keys.NAME,
    releases=releases.Release,
    adapter=adapter,
    reader=reader,
    signs=launches.SIGNS,
    checkout=checkout.CHECKOUT,
    logs=metrics.LOGS,
    behaviours=behaviours.BEHAVIOURS,
)
