"""What a config says the logprobs should show, held against what they do show."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.check.checker import Checker
from rl_sampling.check.result import Described, Result
from rl_sampling.diagnose import causes
from rl_sampling.diagnose.diagnosis import Diagnosis
from rl_sampling.diagnose.logged import Configured
from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.target import Target
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.hazard import Harm
from rl_sampling.model.metrics import Metric
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.model.trace import Trace
from rl_sampling.read.launch import Launch

_SETTINGS = (causes.TEMPERATURE.id, causes.ENGINE_TRUNCATES.id, causes.TRAINER_TRUNCATES.id, causes.PENALTY.id)
#: The cause in which a hazard shows, though both sides have the same settings.
_HARMS = {Harm.WEIGHTS: causes.DRIFTING.id, Harm.DATA: causes.UNEXPLAINED.id}
#: What else a predicted cause can be diagnosed as.
_ALSO_AS = {
    **dict.fromkeys(_SETTINGS, (causes.BIASED.id, causes.UNEXPLAINED.id)),
    causes.DRIFTING.id: (causes.TEMPERATURE.id, causes.OUTLIERS.id, causes.UNEXPLAINED.id),
    causes.UNEXPLAINED.id: (causes.BIASED.id, causes.UNMASKED.id, causes.SHIFTED.id, causes.OUTLIERS.id),
}
#: Where to look for a setting that the config does not show, by the checker's finding that points there.
_UNSEEN = {
    "unknown-checkpoint": "Look first in the checkpoint's generation_config.json, which this run takes values from.",
    "changed-code": "Look first at the sampling code that differs from the release's, which `check` lists.",
}
#: The causes whose ids do not read as nouns.
_NAMES = {causes.UNEXPLAINED.id: "a gap unlike noise", causes.BIASED.id: "a lean", causes.DRIFTING.id: "drift"}
_ELSEWHERE = "Look for an override on the command line, the checkpoint's generation_config.json or another release."
_WEIGHT = Metric("a mean token weight", lambda pair: pair.weight)


class Outcome(NamedTuple):
    #: None where the config or the logprobs give no answer.
    borne_out: bool | None
    message: str


@dataclass(frozen=True)
class Prediction:
    """What a config leads to on one release."""

    result: Result
    #: Whether the release is a guess, and matters.
    guessed: bool = False

    @cached_property
    def expected(self) -> dict[str, Described] | None:
        """The id of each cause that the config leads to, with the checker's finding. None if it cannot be followed."""
        trace = self.result.training
        doubts = {finding.id for finding in self.result.findings if finding.verdict == "unchecked"}
        if self.result.verdict == "fails" or doubts - _UNSEEN.keys() or not (trace and trace.scored):
            return None
        return dict(_hazards(self.result)) | dict(_expected(self.result, trace, trace.scored))

    @property
    def known(self) -> Configured:
        trace = self.result.training
        if self.expected is None or not (trace and trace.scored):
            return Configured()
        gap = bool(self.expected.keys() - {causes.DRIFTING.id})
        is_clear = not self.expected and not self._unseen()
        return Configured(
            gap if gap or is_clear else None, likely_gap=gap, trainer_cuts=bool(trace.scored.cuts.by_parameter())
        )

    @property
    def notes(self) -> list[str]:
        shown = {each.id for each in (self.expected or {}).values()}
        notes = [
            f"The config has a mismatch that logprobs cannot show, from {each.key}. {each.message} Fix: {each.fix}"
            for each in self.result.findings
            if each.verdict == "mismatch" and each.id not in shown and self.expected is not None
        ]
        guess = f"The release is not known, and it matters. This is for {self.result.target}; name yours in --target."
        return [guess, *notes] if self.guessed else notes

    def finding_for(self, cause: str) -> Described | None:
        """Give the checker's finding that explains a diagnosed cause."""
        expected = self.expected or {}
        return expected.get(cause) or next((each for id, each in expected.items() if cause in _ALSO_AS[id]), None)

    def against(self, diagnosis: Diagnosis) -> Outcome:
        if self.expected is None:
            ids = ", ".join(dict.fromkeys(finding.id for finding in self.result.findings))
            return Outcome(
                None, f"The config predicts nothing: `check` gives {self.result.verdict} ({ids or 'no run'})."
            )
        named = (f"{_NAMES.get(id, id)} ({finding.key})" for id, finding in self.expected.items())
        predicted = " and ".join(named) or "no gap"
        opening, seen = f"The config predicts {predicted}", "logprobs" if diagnosis.is_dump else "metrics"
        figure = "" if diagnosis.is_dump else self._figure(diagnosis)
        if causes.INCONCLUSIVE.id in diagnosis.causes:
            return Outcome(None, f"{opening}, which these {seen} cannot test.{figure}{self._unseen()}")
        found = [] if diagnosis.sound else diagnosis.causes
        if unexplained := [id for id in found if not self.finding_for(id)]:
            may_be_setting = not {*_SETTINGS, causes.BIASED.id, causes.UNEXPLAINED.id}.isdisjoint(unexplained)
            names = " and ".join(_NAMES.get(id, id) for id in unexplained)
            advice = self._unseen() or (f" {_ELSEWHERE}" if may_be_setting else "")
            return Outcome(False, f"{opening}, which does not explain {names}.{advice}")
        if unseen := [id for id in self.expected if {id, *_ALSO_AS[id]}.isdisjoint(found)]:
            names = " and ".join(_NAMES.get(id, id) for id in unseen)
            why = "It may be too small to see, as a top-k often is, or the run had other settings."
            why = "That shows only over several steps." if unseen == [causes.DRIFTING.id] else why
            return Outcome(False, f"{opening}, but the {seen} do not show {names}. {why}")
        if diagnosis.sound and diagnosis.findings[0].where:
            return Outcome(True, f"{opening} from sampling. No setting explains the few tokens with a large gap.")
        return Outcome(True, f"{opening}, and the {seen} bear that out.{figure}")

    def as_json(self, diagnosis: Diagnosis) -> dict[str, Any]:
        predicts = [{"cause": id, "key": finding.key} for id, finding in (self.expected or {}).items()]
        checked = {"file": self.result.file, "target": self.result.target and str(self.result.target)}
        return checked | {"verdict": self.result.verdict, "predicts": predicts} | self.against(diagnosis)._asdict()

    def _unseen(self) -> str:
        return "".join(f" {advice}" for id, advice in _UNSEEN.items() if any(f.id == id for f in self.result.findings))

    def _figure(self, diagnosis: Diagnosis) -> str:
        """Say what the predicted settings would make of the run's own metric."""
        trace = self.result.training
        if trace and not (self.expected or {}).keys().isdisjoint(_SETTINGS):
            logged = [each for each in FRAMEWORKS[diagnosis.framework].logs.metrics if each.name in diagnosis.metrics]
            with suppress(Unsupported):
                figures = (f"{metric.name} of {trace.expected(metric):.3g}" for metric in (*logged[:1], _WEIGHT))
                return f" On a small model's logits, and before rounding, those settings give {' and '.join(figures)}."
        return ""


@dataclass(frozen=True)
class Predictions:
    """What a config leads to on each release that it may have run on, the newest first."""

    each: Sequence[Prediction]

    @property
    def file(self) -> Path:
        return Path(self.each[0].result.file or "")

    @property
    def keys(self) -> frozenset[str]:
        """The keys that lead to a gap on any of them."""
        return frozenset(finding.key for each in self.each for finding in (each.expected or {}).values())

    @property
    def known(self) -> Configured:
        """What the newest leads to, with no sure word on a gap unless the others agree."""
        newest = self.each[0].known
        return newest if all(each.known.gap == newest.gap for each in self.each) else newest._replace(gap=None)

    def best(self, diagnosis: Diagnosis) -> Prediction:
        """Give the newest that the diagnosis bears out, or else the newest."""
        return next((each for each in self.each if each.against(diagnosis).borne_out), self.each[0])


def predict(launch: Launch, target: Target | None) -> Predictions:
    result = Checker(target).results(launch)[0]
    if result.target is None or all(finding.id != "unknown-release" for finding in result.findings):
        return Predictions([Prediction(result)])
    newest = (each.releases.rpartition(" ")[2] for each in reversed(result.ranges))
    results = (Checker(result.target._replace(version=version)).results(launch)[0] for version in newest)
    guesses = [Prediction(each, guessed=True) for each in results]
    # The run did start, so it was on no release that refuses its config.
    guesses = [each for each in guesses if each.result.verdict != "fails"] or guesses
    if all(each.expected == {} for each in guesses):
        return Predictions([Prediction(guesses[0].result)])
    return Predictions(guesses)


def _hazards(result: Result) -> Iterator[tuple[str, Described]]:
    for finding in result.findings:
        if (hazard := BEHAVIOURS[finding.id].hazard) and hazard.harm in _HARMS:
            yield _HARMS[hazard.harm], finding


def _expected(result: Result, trace: Trace, scored: Distribution) -> Iterator[tuple[str, Described]]:
    reported = trace.reported or trace.applied
    findings = {finding.id: finding for finding in result.findings}
    # Top-k comes before the other cuts, so that one which shows more takes its place.
    for name in sorted(reported.differences(scored), key=lambda name: name not in ("temperature", "top_k")):
        causes_in_trace = (each for each in trace.causes_at("scored", "reported") if each.behaviour in findings)
        origin = next((each for each in causes_in_trace if each.parameter == name), None)
        if origin and (cause := _cause(name, reported, scored)):
            # The checker gives one finding for a behaviour, under the key of its first parameter.
            finding = findings[origin.behaviour]
            yield cause.id, finding._replace(key=_sibling(finding.key, name))


def _cause(parameter: str, reported: Distribution, scored: Distribution) -> causes.Explanation | None:
    """How a parameter shows when the two sides differ in it. A bias on chosen tokens has no cause of its own."""
    if parameter == "temperature":
        return causes.TEMPERATURE
    if parameter.endswith("penalty"):
        return causes.PENALTY
    if parameter in reported.cuts.by_parameter():
        return causes.ENGINE_TRUNCATES
    return causes.TRAINER_TRUNCATES if parameter in scored.cuts.by_parameter() else None


def _sibling(key: str, parameter: str) -> str:
    """The key of another parameter in the same section. A key that is no parameter's, such as a switch, stays."""
    own = parameter_of(key)
    return key.removesuffix(own) + parameter if own in PARAMETERS else key
