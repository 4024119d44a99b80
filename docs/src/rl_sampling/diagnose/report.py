"""Diagnoses as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rl_sampling.addresses import link
from rl_sampling.diagnose import runs
from rl_sampling.diagnose.causes import Evidence, Spot
from rl_sampling.diagnose.diagnosis import Diagnosis
from rl_sampling.diagnose.folders import PassedOver
from rl_sampling.diagnose.survey import Diagnosed
from rl_sampling.diagnose.wording import SHOWN
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.terminal import printable, table, wrap

if TYPE_CHECKING:
    from rl_sampling.diagnose.prediction import Prediction


@dataclass(frozen=True)
class Presenter:
    run: Diagnosed
    #: The framework that the options name, if any.
    framework: str
    #: Whether a config was looked for, and so has to be named.
    finds_config: bool

    def text(self) -> Iterator[str]:
        return self._by_step() if self.run.by_step else self._full(self.run.diagnoses[0])

    def as_json(self) -> Iterator[dict[str, Any]]:
        for diagnosis in self.run.diagnoses:
            prediction = self._prediction(diagnosis)
            yield {
                "file": str(diagnosis.file),
                "step": diagnosis.step,
                "tokens": diagnosis.tokens,
                "non_finite": diagnosis.non_finite,
                "causes": diagnosis.causes,
                "metrics": diagnosis.metrics,
                "findings": [_described(finding, prediction) for finding in diagnosis.findings],
                "config": prediction and prediction.as_json(diagnosis),
                "notes": [*diagnosis.notes, *(prediction.notes if prediction else ())],
            }

    def _by_step(self) -> Iterator[str]:
        """Give a line for each step, and in full the worst step with each outcome."""
        steps = runs.in_order(self.run.diagnoses)
        metric = self._names(steps[0])[0]
        rows = [
            [runs.label(each), f"{each.tokens:,}", _number(each.metrics[metric]), ", ".join(each.causes)]
            for each in steps
        ]
        yield printable(f"{steps[0].file.parent}:")
        yield from table([["", "tokens", metric, "cause"], *rows])
        yield ""
        for sentence in runs.history(steps):
            yield from wrap(sentence, "")
        outcomes: dict[tuple[str, ...], list[Diagnosis]] = {}
        for each in [each for each in steps if not each.sound] or steps:
            outcomes.setdefault(tuple(each.causes), []).append(each)
        detailed = [runs.worst(alike) for alike in outcomes.values()]
        # Every step has the general notes. Those of a few steps, as on a crash, would otherwise be lost.
        said = {note for each in (*detailed, steps[0]) for note in each.notes}
        for each in steps:
            for note in (note for note in each.notes if note not in said):
                said.add(note)
                yield from wrap(f"{runs.label(each)}: {note}", "note: ")
        for each in detailed:
            yield from ("", *self._full(each))

    def _full(self, diagnosis: Diagnosis) -> Iterator[str]:
        prediction = self._prediction(diagnosis)
        yield printable(f"{diagnosis.file}: {diagnosis.covers or f'{diagnosis.tokens:,} tokens'}")
        yield from ("", *self._metrics(diagnosis), "")
        for finding in diagnosis.findings:
            described = _described(finding, prediction)
            yield printable(f"cause: {finding.cause.id}" + (f" ({described['key']})" if described["key"] else ""))
            yield from wrap(finding.message, "  ")
            yield from (f"  at: {_spot(spot)}" for spot in finding.where)
            yield from wrap(described["fix"], "  fix: ")
            yield f"  see: {link(described['doc'])}"
        if prediction:
            result = prediction.result
            source = f" That is {result.file} on {result.target}." if self.finds_config else ""
            yield from wrap(prediction.against(diagnosis).message + source, "config: ")
        for note in (*diagnosis.notes, *(prediction.notes if prediction else ())):
            yield from wrap(note, "note: ")

    def _prediction(self, diagnosis: Diagnosis) -> "Prediction | None":
        return self.run.predictions.best(diagnosis) if self.run.predictions else None

    def _names(self, diagnosis: Diagnosis) -> Sequence[str]:
        if not diagnosis.is_dump:
            return list(diagnosis.metrics)
        configured = self.run.predictions and self.run.predictions.each[0].result.target
        if framework := self.framework or diagnosis.framework or (configured and configured.framework):
            return [metric.name for metric in FRAMEWORKS[framework].logs.metrics]
        return [each.logs.metrics[0].name for each in FRAMEWORKS.values()]

    def _metrics(self, diagnosis: Diagnosis) -> Iterator[str]:
        columns = dict(diagnosis.shown) or {"value": diagnosis.metrics}
        columns |= {f"without {each.cause.id}": each.without for each in diagnosis.findings if each.without}
        rows = [[name, *(_number(column[name]) for column in columns.values())] for name in self._names(diagnosis)]
        return table([["metric", *columns], *rows])


def passed_over(files: Sequence[PassedOver]) -> Iterator[str]:
    """Give a line for each reason, with the first few names. The JSON has every path."""
    names: dict[str, list[str]] = {}
    for file, reason in files:
        names.setdefault(reason, []).append(file.name)
    for reason, own in names.items():
        shown = list(dict.fromkeys(own))[:SHOWN]
        rest = f" and {len(own) - len(shown):,} more" if len(own) > len(shown) else ""
        yield from wrap(f"{', '.join(shown)}{rest}", "passed over: ")
        yield printable(f"  {reason}")  # it may hold a command, which has to stay on one line


def _described(finding: Evidence, prediction: "Prediction | None") -> dict[str, Any]:
    """Give a finding's fields, with the checker's own fix and section where the config explains it."""
    checked = prediction.finding_for(finding.cause.id) if prediction else None
    return {
        "id": finding.cause.id,
        "message": finding.message,
        "estimates": finding.estimates,
        "metrics_without": finding.without,
        "where": [spot._asdict() for spot in finding.where],
        "key": checked and checked.key,
        "fix": (checked or finding.cause).fix,
        "doc": (checked or finding.cause).doc,
    }


def _spot(spot: Spot) -> str:
    if spot.first == spot.last:
        return f"line {spot.line}, position {spot.first}, with a gap of {spot.largest_gap:.3g}"
    return f"line {spot.line}, positions {spot.first} to {spot.last}, with gaps up to {spot.largest_gap:.3g}"


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:#.4g}".removesuffix(".")
