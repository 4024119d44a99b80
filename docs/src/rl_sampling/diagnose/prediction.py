"""What a config says the logprobs should show, held against what they do show."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.check.checker import Checker
from rl_sampling.check.result import Described, Result
from rl_sampling.diagnose import causes
from rl_sampling.diagnose.dump import Diagnosis
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.target import Target
from rl_sampling.launches import inputs
from rl_sampling.launches.given import Given
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.model.trace import Trace
from rl_sampling.read.inheritance import Files

_UNEXPLAINED = "Look for an override on the command line, the checkpoint's generation_config.json or another release."


class Outcome(NamedTuple):
    #: None where the config or the logprobs give no answer.
    borne_out: bool | None
    message: str


@dataclass(frozen=True)
class Prediction:
    result: Result
    #: The id of each cause that the config leads to, with the checker's finding on it. None if it cannot be followed.
    expected: dict[str, Described] | None
    notes: list[str]

    def against(self, diagnosis: Diagnosis) -> Outcome:
        if self.expected is None:
            reasons = " ".join(finding.message for finding in self.result.findings[:1])
            return Outcome(None, f"The config predicts nothing: `check` gives {self.result.verdict}. {reasons}".strip())
        predicted = " and ".join(f"{id} ({finding.key})" for id, finding in self.expected.items()) or "no gap"
        opening = f"The config predicts {predicted}"
        if causes.INCONCLUSIVE.id in diagnosis.causes:
            return Outcome(None, f"{opening}, which these logprobs cannot test.")
        found = [] if diagnosis.sound else diagnosis.causes
        if unexplained := [id for id in found if id not in self.expected]:
            return Outcome(False, f"{opening}, which does not explain {' and '.join(unexplained)}. {_UNEXPLAINED}")
        if unseen := [id for id in self.expected if id not in found]:
            why = "It may be too small to see, as a top-k often is, or the run had other settings."
            return Outcome(False, f"{opening}, but the logprobs do not show {' and '.join(unseen)}. {why}")
        return Outcome(True, f"{opening}, and the logprobs bear that out.")

    def as_json(self, diagnosis: Diagnosis) -> dict[str, Any]:
        predicts = [{"cause": id, "key": finding.key} for id, finding in (self.expected or {}).items()]
        checked = {"file": self.result.file, "target": self.result.target and str(self.result.target)}
        return checked | {"verdict": self.result.verdict, "predicts": predicts} | self.against(diagnosis)._asdict()


def predict(config: Path, target: Target | None) -> Prediction:
    launches = inputs.launches(Files(), config, Given(target.framework if target else ""))
    if len(launches) != 1:
        raise Unreadable(config, f"--config needs a file with one launch, and this has {len(launches)}")
    result, notes = Checker(target).results(launches[0])[0], []
    if any(finding.id == "unknown-release" for finding in result.findings):
        notes.append(f"The release is not known, and it matters. This is for {result.target}; name yours in --target.")
        result = Checker(result.target).results(launches[0])[0]
    trace = result.training
    if result.verdict in ("unchecked", "fails") or not (trace and trace.scored):
        return Prediction(result, None, notes)
    expected = dict(_expected(result, trace, trace.scored))
    notes += [
        f"The config has a mismatch that logprobs cannot show, from {finding.key}. {finding.message} Fix: {finding.fix}"
        for finding in result.findings
        if finding.verdict == "mismatch" and finding.id not in {each.id for each in expected.values()}
    ]
    return Prediction(result, expected, notes)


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
