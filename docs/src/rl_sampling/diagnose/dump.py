"""The diagnosis of a dump."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rl_sampling.diagnose import causes, decision, noise, stretches
from rl_sampling.diagnose.causes import Evidence
from rl_sampling.diagnose.decision import Kept
from rl_sampling.diagnose.diagnosis import Diagnosis
from rl_sampling.diagnose.signs import WILD
from rl_sampling.diagnose.source import Opened, opened
from rl_sampling.diagnose.tally import DumpTally, tallied
from rl_sampling.diagnose.wording import listed
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.registry import FRAMEWORKS

#: A dump is not cleared if a larger share of its tokens has no finite logprob.
MOST_NON_FINITE = 0.01


def diagnose(file: Path) -> tuple[Diagnosis, Kept]:
    """Give the diagnosis of a file, and the tokens that it rests on."""
    with opened(file) as source:
        return diagnose_dump(source)


def diagnose_dump(source: Opened) -> tuple[Diagnosis, Kept]:
    tally = tallied(source)
    if not tally.lines and not tally.spoilt:
        raise Unreadable(source.file, "the file holds no samples")
    totals = tally.inside.merged(tally.outside)
    kept = Kept(tally.selection.tokens(), tally.worst.tokens(), tally.total, tally.has_ids)
    skips_scoring = FRAMEWORKS[tally.framework].logs.skips_scoring if tally.framework else ""
    obstacle = decision.obstacle(kept.drawn, skips_scoring)
    findings = [obstacle] if obstacle else decision.faults(kept) or [_without_fault(tally, kept)]
    diagnosis = Diagnosis(
        file=source.file,
        framework=tally.framework,
        step=step_of(source.file),
        metrics=totals.metrics(),
        findings=findings,
        notes=[*source.notes, *_on_spoilt_lines(tally), *_notes(tally, findings)],
        tokens=totals.tokens,
        non_finite=tally.non_finite,
        size=None if obstacle else noise.size_of(kept.drawn),
        mean_gap=0 if obstacle else float(kept.drawn.size[~kept.drawn.outside].mean()),
        peaks=stretches.peaks(kept.worst),
        spoilt=bool(source.notes or tally.spoilt),
    )
    return diagnosis, kept


def step_of(file: Path) -> int | None:
    """Give the step that a dump's name states."""
    match = re.search(r"step[_-]?(\d+)", file.name) or re.match(r"(\d+)(\.|$)", file.name)
    return int(match[1]) if match else None


def _without_fault(tally: DumpTally, kept: Kept) -> Evidence:
    # The trainer's -inf is not finite either, but it says that the token is outside the cut.
    unread = tally.non_finite - (tally.fallen - tally.outside.tokens)
    if (share := unread / (unread + tally.total)) > MOST_NON_FINITE:
        message = f"{share:.1%} of the tokens have a NaN or infinite logprob. The rest show no cause."
        return Evidence(causes.INCONCLUSIVE, message)
    if tally.fallen:
        share = tally.fallen / tally.total
        message = (
            f"{tally.fallen:,} of the tokens ({share:.2%}) fell just outside the trainer's cut, where their logprob is "
            "-inf or 0. Noise explains the rest."
        )
        return Evidence(causes.OUTSIDE, message, {"outside": share}, tally.inside.metrics())
    size, length = float(kept.drawn.size.mean()), tally.total / tally.responses
    spread = float(kept.drawn.gap.std() * np.sqrt(length))
    message = (
        f"The logprobs differ by {size:.3f} on average, and noise explains the gap's lean, tails and spread. Over a "
        f"response of {length:,.0f} tokens, the log of a sequence-level weight scatters by about {spread:.2f}."
    )
    if size > noise.BEYOND_ROUNDING:
        message += " That is more than bfloat16 usually gives: look for quantisation or stale weights."
    if not size:
        message += " The two sides are identical, so make sure that one is not a copy of the other."
    estimates = {"mean_gap": size, "sequence_spread": spread}
    if len(wild := kept.worst[kept.worst.size > 2 * WILD]):
        message += " Its tail is long, as in a mixture of experts, and a few tokens can dominate a metric."
    return Evidence(causes.NUMERICS, message, estimates, where=stretches.peaks(wild))


def _on_spoilt_lines(tally: DumpTally) -> Iterator[str]:
    if tally.spoilt == [tally.last_line]:
        yield f"The last line, {tally.last_line}, is cut short, as after a crash, and was left out."
    elif tally.spoilt:
        yield f"Lines that are cut short, as after a crash, and were left out: {listed(tally.spoilt)}."


def _notes(tally: DumpTally, findings: list[Evidence]) -> Iterator[str]:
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
