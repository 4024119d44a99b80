"""The pages' tables, each computed by calling the adapters. Importing a module registers its tables."""

from tables import (
    adapters,
    changes,
    checker,
    diagnose,
    engines,
    hazards,
    nemo_rl,
    real_run,
    releases,
    scripts,
    trl,
    verl,
)
from tables.parts import PROCESSED, RECIPE, TABLES, table

__all__ = [
    "PROCESSED",
    "RECIPE",
    "TABLES",
    "adapters",
    "changes",
    "checker",
    "diagnose",
    "engines",
    "hazards",
    "nemo_rl",
    "real_run",
    "releases",
    "scripts",
    "table",
    "trl",
    "verl",
]
