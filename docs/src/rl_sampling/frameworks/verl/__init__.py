"""verl."""

from rl_sampling.frameworks.base import Framework
from rl_sampling.frameworks.verl import adapter, behaviours, checkout, facts, keys, launches, metrics, reader, releases
from rl_sampling.frameworks.verl.guards import rollout_config
from rl_sampling.frameworks.verl.request import server

__all__ = ["FRAMEWORK", "rollout_config", "server"]

FRAMEWORK = Framework[releases.Release, facts.Facts](
    name=keys.NAME,
    releases=releases.Release,
    adapter=adapter,
    reader=reader,
    signs=launches.SIGNS,
    checkout=checkout.CHECKOUT,
    logs=metrics.LOGS,
    behaviours=behaviours.BEHAVIOURS,
    remedies=behaviours.REMEDIES,
)
