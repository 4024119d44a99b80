"""Weigh the sampling code that no known release has against a launch's findings."""

from dataclasses import replace

from rl_sampling.check.findings import Finding
from rl_sampling.check.judgement import Judgement


def weighed(judgement: Judgement) -> Judgement:
    """Add a finding for each piece of the repository's own code that samples or scores in the framework's place."""
    found = [
        Finding("unchecked", "changed-code", "", f"The run has its own sampling code: {leaf.value.reason}.", "", leaf)
        for leaf in judgement.case.launch.own_code
    ]
    return replace(judgement, findings=[*found, *judgement.findings]) if found else judgement
