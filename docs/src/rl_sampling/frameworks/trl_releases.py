"""TRL's releases."""

from typing import Self

from rl_sampling import releases
from rl_sampling.releases import has, varies

FILTERS = ("temperature", "top_p", "top_k", "min_p")
PROPOSAL = "pr-5418"


class Release(releases.Release):
    VERSIONS = (
        "1.9.2",
        "1.16.0",
        "1.21.0",
    )

    async_fields = varies(
        {"1.9.2": ("temperature",), "1.16.0": (*FILTERS, "repetition_penalty"), "1.21.0..": FILTERS},
        "trl.async",
        "The sampling fields of `AsyncGRPOConfig`",
    )
    uses_vllms_server = has("1.16.0..", "trl.merge", "Server mode calls vLLM's own completions endpoint")
    raises_at_temperature_zero = has("1.16.0..", "trl.divides", "Temperature 0 raises, and does not yield NaN")
    replays = has("1.21.0..", "trl.replay", "The trainer replays the kept set, and guards the filters")

    @classmethod
    def named(cls, version: str) -> Self | None:
        if version != PROPOSAL:
            return super().named(version)
        proposal = cls(PROPOSAL, like="1.9.2")
        vars(proposal)["async_fields"] = (*FILTERS, "repetition_penalty", "generation_kwargs")
        return proposal
