"""Toy, a made-up framework. `test_toy.py` copies this folder into the package, as a contributor would add one."""

from rl_sampling.frameworks.base import Framework

from . import adapter, behaviours, checkout, facts, keys, launches, metrics, reader, releases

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
