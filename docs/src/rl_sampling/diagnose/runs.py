"""The dumps of one run, taken together: a gap that grows over them, and when each cause sets in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rl_sampling.diagnose import causes, trend
from rl_sampling.diagnose.causes import Evidence
from rl_sampling.diagnose.diagnosis import Diagnosis

#: Stale weights can leave any of these in one step's logprobs. Only the steps before it tell.
_LIKE_STALE = (causes.NUMERICS, causes.OUTSIDE, causes.TEMPERATURE, causes.UNEXPLAINED, causes.INCONCLUSIVE)


def in_order(run: Sequence[Diagnosis]) -> list[Diagnosis]:
    return sorted(run, key=lambda each: (each.step or 0, each.file.name))


def label(diagnosis: Diagnosis) -> str:
    return diagnosis.file.name if diagnosis.step is None else f"step {diagnosis.step}"


def worst(steps: Sequence[Diagnosis]) -> Diagnosis:
    return max(steps, key=lambda each: each.size or 0)


def over_steps(run: Sequence[Diagnosis]) -> list[Diagnosis]:
    """Revise the diagnoses of a run's steps in the light of one another. They keep their order."""
    numbered = [each for each in in_order(run) if each.step is not None and each.size is not None]
    # A cause that sets in later, such as a shift, explains its own rise in the gap.
    own = {id for each in numbered[:1] if not each.sound for id in each.causes} - {causes.INCONCLUSIVE.id}
    like_stale = {*own, *(cause.id for cause in _LIKE_STALE), causes.OUTLIERS.id}
    steps = [each for each in numbered if like_stale.issuperset(each.causes)]
    if len(steps) < 2:
        return list(run)
    sizes = np.array([each.size for each in steps])
    revised = {}
    if growth := trend.growth(sizes):
        for index in np.flatnonzero(sizes > growth.bound):
            if index >= growth.onset:
                revised[steps[index].file] = _drifting(steps[index], steps[0], steps[growth.onset], own)
    else:
        for index in trend.spikes(sizes):
            if steps[index].sound:
                revised[steps[index].file] = _spike(steps[index], float(np.median(sizes)))
    return [revised.get(each.file, each) for each in run]


def _drifting(step: Diagnosis, first: Diagnosis, onset: Diagnosis, own: set[str]) -> Diagnosis:
    """Name the drift in place of what stale weights only look like. `own` has the causes of the first step."""
    message = (
        f"The mean gap is {step.mean_gap:.3f} here, and was {first.mean_gap:.3f} at {label(first)}. It grows from "
        f"{label(onset)} on, as it does when the engine's weights fall behind."
    )
    if causes.TEMPERATURE.id in step.causes and causes.TEMPERATURE.id not in own:
        message += " This step alone looks like a temperature, which fits only if the job was resumed with another."
    else:
        message += f" {trend.OTHER_READING}"
    estimates = {"from_step": onset.step or 0, "first_gap": first.mean_gap, "mean_gap": step.mean_gap}
    drifting = Evidence(causes.DRIFTING, message, estimates, where=step.peaks)
    kept = [each for each in step.findings if each.cause.id in own or each.cause not in _LIKE_STALE]
    return replace(step, findings=[*kept, drifting])


def _spike(step: Diagnosis, usual: float) -> Diagnosis:
    message = (
        f"The mean gap is {step.mean_gap:.3f} here, and {usual:.3f} in most steps. Its weights may have been stale."
    )
    spike = Evidence(causes.OUTLIERS, message, {"mean_gap": step.mean_gap}, where=step.peaks)
    return replace(step, findings=[spike])


def history(run: Sequence[Diagnosis]) -> Iterator[str]:
    """Say when each fault set in. A sampling cause comes with the config, so it is there from the first step."""
    told = [each for each in run if causes.INCONCLUSIVE.id not in each.causes]
    for id in dict.fromkeys(id for each in told if not each.sound for id in each.causes):
        having = [each for each in told if id in each.causes]
        extent = f"in {len(having)} of {len(told)} steps"
        if having[0] is told[0] and id != causes.DRIFTING.id:
            yield f"{id} is there from the first, {label(told[0])}, and {extent}."
        else:
            yield f"{id} is not there at first: it sets in at {label(having[0])}, and is {extent}."
    if told and all(each.sound for each in told):
        first, last = told[0].mean_gap, told[-1].mean_gap
        yield f"No step shows a sampling cause. The mean gap is {first:.3f} in the first and {last:.3f} in the last."
    if len(told) < len(run):
        yield f"{len(run) - len(told)} of {len(run)} steps are inconclusive."
