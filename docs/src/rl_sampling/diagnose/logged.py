"""The diagnosis of a run from its logged metrics alone."""

import math
from typing import NamedTuple

import numpy as np

from rl_sampling.diagnose import causes, trend
from rl_sampling.diagnose.causes import Evidence
from rl_sampling.diagnose.diagnosis import Diagnosis
from rl_sampling.diagnose.estimates import SURE
from rl_sampling.diagnose.figures import STEADY, TOKENS, USUAL, Figures, Lean, as_size, middle
from rl_sampling.diagnose.history import History
from rl_sampling.diagnose.metrics import Metrics
from rl_sampling.diagnose.noise import BEYOND_NOISE
from rl_sampling.diagnose.signs import LEAST_MASS
from rl_sampling.diagnose.wording import counted, listed
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.metrics import Measure

#: With no figure for the lean, the size alone has to rule out a top-p of 0.9.
MOST_ROUNDING_ALONE = 1.4 * trend.ROUNDING
#: The largest gap that is taken for quantisation where the config rules the settings out: twice that of FP8.
MOST_QUANTISATION = 0.25
#: The most that tokens outside the trainer's cut make of a sound run's figures, about twice what we measured.
MOST_WITH_OUTSIDE = {Measure.JS: 0.0075, Measure.WEIGHT: 3, Measure.ERROR: 3, Measure.K3: 2, Measure.KL: 2}
#: A run is not cleared if a larger share of its steps has no finite size.
MOST_NON_FINITE = 0.05
_EVERY = slice(None)


class Configured(NamedTuple):
    """What the run's config says."""

    #: Whether the two sides differ in a setting. None if there is no config, or it does not tell.
    gap: bool | None = None
    #: Whether they do on the newest release that the run may have used.
    likely_gap: bool = False
    trainer_cuts: bool = False


@np.errstate(all="ignore")  # a run that diverges logs infinite figures
def diagnose_history(history: History, known: Configured) -> Diagnosis:
    judge = _Judge(history, known)
    findings = judge.findings()
    last = len(history.steps) - 1
    rows = {history.label(index): _row(history, index) for index in sorted({0, judge.worst, last})}
    covers = (
        history.label(0) if not last else f"{counted(last + 1, 'record')}, {history.label(0)} to {history.steps[-1]}"
    )
    notes = [*history.notes]
    if history.non_finite:
        notes.append(f"Logged values that are NaN or infinite: {history.non_finite:,}.")
    if not last:
        notes.append("One step cannot show whether the gap grows.")
    if findings[0].cause.sound:
        notes.append("Metrics can miss a mild cut or temperature, and a few bad responses. A dump shows those.")
    return Diagnosis(
        file=history.file,
        framework=history.framework,
        step=int(history.steps[judge.worst]) if history.unit == "step" else None,
        metrics=_row(history, judge.worst),
        findings=findings,
        notes=notes,
        non_finite=history.non_finite,
        covers=covers,
        shown=rows,
    )


class _Judge:
    def __init__(self, history: History, known: Configured) -> None:
        self.history, self.known, self.figures = history, known, Figures(history)
        self.logs = FRAMEWORKS[history.framework].logs
        #: The steadiest measure of size, the indexes of the steps that have it, and its values there.
        self.measure = next(iter(self.figures.sizes), None)
        sizes = self.figures.sizes[self.measure] if self.measure else np.empty(0)
        self.sized = np.flatnonzero(~np.isnan(sizes))
        self.sizes = sizes[self.sized]
        self.worst = int(self.sized[self.sizes.argmax()]) if self.measure else 0

    def findings(self) -> list[Evidence]:
        if not self.measure:
            return [self._without_size()]
        if growth := self._growth(self.measure):
            onset = int(self.sized[growth.onset])
            self.worst = int(self.sized[growth.worst])
            if before := self._biased(slice(0, onset)):
                return [before, self._drifting(self.measure, onset)]
            return [self._drifting(self.measure, onset)]
        biased = next(filter(None, map(self._biased, self._parts())), None)
        return [biased or self._spikes(self.measure) or self._unsettled() or self._by_size()]

    @property
    def _has_outside(self) -> bool:
        return self.logs.zero_outside and self.known.trainer_cuts

    def _growth(self, measure: Measure) -> trend.Growth | None:
        growth = trend.growth(self.sizes)
        if growth and measure in MOST_WITH_OUTSIDE:
            # Tokens outside the trainer's cut come and go by chance, and take the figures with them.
            later = slice(int(self.sized[growth.onset]), None)
            if self._has_outside or self._few_tokens_lean(later):
                return trend.growth(self.sizes, float(as_size(measure, np.array(MOST_WITH_OUTSIDE[measure], float))))
        return growth

    def _parts(self) -> list[slice]:
        """Give the whole run, and then each quarter, since a resumed job may have other settings."""
        count = len(self.history.steps)
        return [_EVERY, *(slice(part * count // 4, (part + 1) * count // 4) for part in range(4) if count >= 8)]

    def _without_size(self) -> Evidence:
        wanted = next((name for name, measure in self.logs.logged.items() if measure in USUAL), "the gap's size")
        message = f"No figure here has a value for the size of the gap. Give {wanted} too, in one file or one folder."
        return Evidence(causes.UNSETTLED, message)

    def _drifting(self, measure: Measure, onset: int) -> Evidence:
        (name, values), label = self.figures.of[measure], self.history.label
        first = int(self.sized[0])
        message = (
            f"{name} grows from {label(onset)} on: it is {values[first]:.4g} at {label(first)}, and "
            f"{values[self.worst]:.4g} at {label(self.worst)}. That is what happens when the engine's weights fall "
            f"behind. {trend.OTHER_READING}"
        )
        later = self.figures.lean(slice(onset, None), slack=2)
        if later and later.shows:
            message += " The gap also leans from there on, so the job may have been resumed with another setting."
        return Evidence(causes.DRIFTING, message, {"from_step": int(self.history.steps[onset])})

    def _biased(self, part: slice) -> Evidence | None:
        lean = self.figures.lean(part)
        if lean is None:
            return self._negative_kl(part)
        if not lean.shows or (self._few_tokens_lean(part) and not self.known.gap):
            return None
        name = self.figures.of[Measure.WEIGHT].name
        steps = range(len(self.history.steps))[part]
        when = "" if part == _EVERY else f" from {self.history.label(steps[0])} to {self.history.steps[steps[-1]]}"
        if self.figures.per_token:
            opening = f"The mean weight of a token, {name}, is {lean.weight:.3f}{when}."
        else:
            length = self.figures.median(Measure.LENGTH, part)
            opening = f"The mean weight of a response of {length:,.0f} tokens, {name}, is {lean.weight:.2g}{when}."
        estimates = {"mean_weight" if self.figures.per_token else "mean_response_weight": lean.weight}
        return Evidence(causes.BIASED, f"{opening} {_reading(lean)}", estimates)

    def _negative_kl(self, part: slice) -> Evidence | None:
        """Noise keeps the k1 estimate above 0, but for sampling error."""
        if Measure.K1 not in self.figures.of:
            return None
        name, values = self.figures.of[Measure.K1]
        value, count = middle(values[part]), len(values[part])
        if not value < -LEAST_MASS - SURE * 2 * trend.ROUNDING / math.sqrt(TOKENS * count):
            return None
        message = f"{name} is {value:.4g}, and noise would keep it above 0. {_RAISED}"
        return Evidence(causes.BIASED, message, {"kl": value})

    def _few_tokens_lean(self, part: slice) -> bool:
        """Whether a mean weight above 1 may come from tokens outside the trainer's cut.

        Each of those adds much to the mean weight and little to the mean gap. A setting adds about as much to both.
        """
        lean = self.figures.lean(part)
        if not (self.logs.zero_outside and lean and lean.weight > lean.high):
            return False
        return not self.figures.mean_gap(part) > (lean.weight - 1) / 2

    def _spikes(self, measure: Measure) -> Evidence | None:
        found = self.sized[trend.spikes(self.sizes)]
        if measure not in STEADY or not len(found):
            return None
        name, values = self.figures.of[measure]
        steps = listed([f"{values[index]:.3g} at {self.history.label(index)}" for index in found])
        message = f"{name} is usually {middle(values):.3g}, but it is {steps}."
        return Evidence(causes.OUTLIERS, message, {"steps": len(found)})

    def _unsettled(self) -> Evidence | None:
        """Say why figures that show no fault do not clear the run either."""
        if self.history.non_finite > MOST_NON_FINITE * len(self.history.steps) * len(self.history.columns):
            return Evidence(causes.UNSETTLED, "Too many of the logged values are NaN or infinite to judge by the rest.")
        if self._few_tokens_lean(_EVERY) and not self._has_outside:
            name, values = self.figures.of[Measure.WEIGHT]
            message = (
                f"{name} is {middle(values):.4g}, where noise would leave it at 1. A right config with top-k or top-p "
                "gives that, through the few tokens outside the trainer's cut, and so does a wrong one. --config tells "
                "them apart."
            )
            return Evidence(causes.UNSETTLED, message)
        return None

    def _by_size(self) -> Evidence:
        """Judge by the measure and the part of the run that show the largest gap."""
        # How far probabilities lie apart depends much on how sure the model is, so k3 is the better judge.
        has_k3 = Measure.K3 in self.figures.sizes
        sizes = {
            (measure, index): size
            for measure, values in self.figures.sizes.items()
            for index, part in enumerate(self._parts())
            if not math.isnan(size := middle(values[part])) and not (measure is Measure.APART and has_k3)
        }
        lean = self.figures.lean(_EVERY)
        (measure, index), size = max(sizes.items(), key=lambda item: item[1])
        is_rounding = size <= (trend.MOST_ROUNDING if lean else MOST_ROUNDING_ALONE)
        if is_rounding:
            measure, index = next(iter(sizes))
        name, value = self.figures.of[measure].name, self.figures.median(measure, self._parts()[index])
        opening = f"{name} is {value:.4g}, where rounding in bfloat16 gave us {USUAL[measure]:g}."
        estimates = {"mean_gap": self.figures.size(_EVERY)}
        if not is_rounding and self._outside_explains():
            message = f"{opening} The config cuts on both sides, and the few tokens outside the cut raise it so far."
            return Evidence(causes.OUTSIDE, message)
        if self.figures.size(_EVERY) > BEYOND_NOISE and self.measure in STEADY:
            message = f"{opening} That is far more than quantisation gives, so the two sides score different things."
            return Evidence(causes.UNEXPLAINED, message, estimates)
        if self.known.likely_gap and size > trend.MOST_ROUNDING:
            return Evidence(causes.BIASED, f"{opening} The config has a setting on one side only.", estimates)
        if self.known.gap:
            message = f"{opening} The config predicts a gap, which these figures can neither show nor rule out."
            return Evidence(causes.UNSETTLED, message, estimates)
        if is_rounding:
            return Evidence(causes.NUMERICS, f"{opening} {self._without_lean(lean)} It looks like rounding.", estimates)
        if self.known.gap is False and size <= MOST_QUANTISATION:
            message = f"{opening} {self._without_lean(lean)} The config has no fault, so look for quantisation."
            return Evidence(causes.NUMERICS, message, estimates)
        readings = "quantisation, a mixture of experts or stale weights, or from a temperature or a penalty"
        message = f"{opening} Metrics cannot tell whether the rest comes from {readings}{'' if lean else ' or a cut'}."
        return Evidence(causes.UNSETTLED, message, estimates)

    def _outside_explains(self) -> bool:
        """Whether both sides cut alike, as the config or the lean's shape shows, and the figures fit that."""
        is_alike = self.known.gap is False or (self._few_tokens_lean(_EVERY) and not self.known.likely_gap)
        if not (self._has_outside and is_alike):
            return False
        return not any(self.figures.median(measure, _EVERY) > most for measure, most in MOST_WITH_OUTSIDE.items())

    def _without_lean(self, lean: Lean | None) -> str:
        if lean is None:
            return "No figure here would show a lean."
        of = "token" if self.figures.per_token else "response"
        return f"The mean weight of a {of} is {lean.weight:.4g}, which noise explains."


_RAISED = "The trainer's logprobs are the higher, as when it cuts or sharpens and the engine reports raw ones."


def _reading(lean: Lean) -> str:
    if lean.weight > lean.high:
        return f"Noise of this size would keep it below {lean.high:.3g}. {_RAISED}"
    opening = f"Noise of this size would keep it above {lean.low:.3g}."
    if lean.weight == 0:
        return f"{opening} Every weight is masked or vanishes, so the gap may lean either way."
    return f"{opening} The engine's logprobs are the higher, as under a cut or a lower temperature on the engine alone."


def _row(history: History, index: int) -> Metrics:
    values = {name: float(column[index]) for name, column in history.columns.items()}
    return {name: value if math.isfinite(value) else None for name, value in values.items()}
