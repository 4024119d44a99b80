"""One pass over a dump, and its diagnosis."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rl_sampling.diagnose import causes
from rl_sampling.diagnose.batches import Batch, batches
from rl_sampling.diagnose.causes import Evidence
from rl_sampling.diagnose.decision import faults
from rl_sampling.diagnose.lines import Lines
from rl_sampling.diagnose.metrics import Metrics, Totals
from rl_sampling.diagnose.selection import Selection
from rl_sampling.diagnose.tokens import Tokens, outside
from rl_sampling.errors import Unreadable

#: Three times the mean gap that bfloat16 gave in our measurements.
BEYOND_ROUNDING = 0.1


@dataclass(frozen=True)
class Diagnosis:
    file: Path
    #: The framework whose own dump this is, if any.
    framework: str
    #: The sampled tokens with a finite logprob on both sides, and those without.
    tokens: int
    non_finite: int
    metrics: Metrics
    findings: list[Evidence]
    notes: list[str]

    @property
    def causes(self) -> list[str]:
        return [finding.cause.id for finding in self.findings]

    @property
    def sound(self) -> bool:
        return all(finding.cause.sound for finding in self.findings)


def diagnose(file: Path, advance: Callable[[int], object] = lambda size: None) -> tuple[Diagnosis, Tokens]:
    """The diagnosis, and the tokens that it rests on. `advance` is told of the bytes as they are read."""
    lines, tally = Lines(file, advance), _Tally()
    for batch in batches(lines):
        tally.add(batch)
    if not tally.lines and not lines.cut_short:
        raise Unreadable(file, "the file holds no samples")
    selected, totals = tally.selection.tokens(), tally.inside.merged(tally.outside)
    findings = faults(selected, tally.has_ids) or [_sound(tally, selected)]
    if findings[0].cause.sound and tally.non_finite > totals.tokens:
        findings = [
            Evidence(causes.INCONCLUSIVE, "Most tokens have a NaN or infinite logprob. The rest show no cause.")
        ]
    notes = list(_notes(tally, lines.cut_short, findings))
    return Diagnosis(
        file, tally.framework, totals.tokens, tally.non_finite, totals.metrics(), findings, notes
    ), selected


class _Tally:
    """All that is kept of a dump. Its size does not depend on the file's."""

    def __init__(self) -> None:
        self.inside, self.outside, self.selection = Totals(), Totals(), Selection()
        self.lines = self.responses = self.non_finite = self.fallen = 0
        self.guessed = self.has_ids = False
        self.framework = ""

    def add(self, batch: Batch) -> None:
        fallen = outside(batch.engine, batch.trainer)
        self.inside.add(batch.engine[~fallen], batch.trainer[~fallen])
        self.outside.add(batch.engine[fallen], batch.trainer[fallen])
        self.selection.add(batch)
        self.lines += len(batch.lines)
        self.responses += sum(part.stop > part.start for _, part in batch.responses())
        self.non_finite += batch.non_finite
        self.fallen += int(np.count_nonzero(fallen))
        self.guessed |= batch.guessed
        self.framework = max(self.framework, *(line.framework for line in batch.lines))
        self.has_ids |= any(line.ids is not None for line in batch.lines)


def _sound(tally: _Tally, selected: Tokens) -> Evidence:
    if tally.fallen:
        share = tally.fallen / (tally.fallen + tally.inside.tokens)
        message = (
            f"{tally.fallen:,} of the tokens ({share:.2%}) fell just outside the trainer's cut, where their logprob is "
            "-inf, or 0 in NeMo-RL. The rest show no sampling cause."
        )
        return Evidence(causes.OUTSIDE, message, {"outside": share}, tally.inside.metrics())
    gap = selected.trainer - selected.engine
    size, length = float(np.abs(gap).mean()), tally.inside.tokens / tally.responses
    spread = float(gap.std() * np.sqrt(length))
    message = (
        f"The logprobs differ by {size:.3f} on average, with no sign of a temperature, a cut or a shift. Over a "
        f"response of {length:,.0f} tokens, the log of a sequence-level weight scatters by about {spread:.2f}."
    )
    if size > BEYOND_ROUNDING:
        message += " That is more than bfloat16 usually gives: look for quantisation or stale weights."
    return Evidence(causes.NUMERICS, message, {"mean_gap": size, "sequence_spread": spread})


def _notes(tally: _Tally, cut_short: int | None, findings: list[Evidence]) -> Iterator[str]:
    if cut_short:
        yield f"The last line, {cut_short}, is cut short, as after a crash, and was left out."
    if tally.non_finite:
        yield f"Tokens with a NaN or infinite logprob, which the metrics leave out: {tally.non_finite:,}."
    if tally.guessed:
        yield "There is no mask, so the sampled tokens were told from the prompt by the engine's logprobs."
    if not tally.has_ids and tally.lines:
        yield "There are no token ids, so a penalty cannot be named."
    if findings[0].cause.sound:
        yield "A cut, penalty or temperature that neither side reports leaves no gap. Only the config shows it."
    elif findings[0].cause is not causes.INCONCLUSIVE:
        yield "One cause can hide a smaller one. Diagnose a step again after the fix."
