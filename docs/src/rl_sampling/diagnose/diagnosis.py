"""What is found in one dump, or in one run's metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rl_sampling.diagnose.causes import Evidence, Spot
from rl_sampling.diagnose.metrics import Metrics


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    file: Path
    #: The framework whose own names the file has, if any.
    framework: str
    #: The dump's step, or the step whose logged metrics these are.
    step: int | None
    metrics: Metrics
    findings: list[Evidence]
    notes: list[str]
    #: The sampled tokens with a finite logprob on both sides. None for a file of metrics.
    tokens: int | None = None
    #: The other sampled tokens, or the logged values that are not finite.
    non_finite: int = 0
    #: A dump's mean absolute gap, and the same with no token counting for much, or None if it cannot be compared.
    mean_gap: float = 0
    size: float | None = None
    #: The largest gaps in a dump's worst responses.
    peaks: Sequence[Spot] = ()
    #: Whether a crash has spoilt a part of the dump.
    spoilt: bool = False
    #: For a file of metrics: what it covers, as a phrase, and the figures of some steps, under their headings.
    covers: str = ""
    shown: dict[str, Metrics] = field(default_factory=dict)

    @property
    def is_dump(self) -> bool:
        return self.tokens is not None

    @property
    def causes(self) -> list[str]:
        return [finding.cause.id for finding in self.findings]

    @property
    def sound(self) -> bool:
        return all(finding.cause.sound for finding in self.findings)
