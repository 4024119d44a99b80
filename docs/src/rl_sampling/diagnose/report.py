"""Diagnoses as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rl_sampling.addresses import link
from rl_sampling.diagnose import runs
from rl_sampling.diagnose.causes import Evidence
from rl_sampling.diagnose.dump import Diagnosis
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.terminal import printable, table, wrap

if TYPE_CHECKING:
    from rl_sampling.diagnose.prediction import Prediction


@dataclass(frozen=True)
class Presenter:
    #: The framework in `--target` or of `--config`, if any.
    framework: str
    prediction: "Prediction | None"

    def full(self, diagnosis: Diagnosis) -> Iterator[str]:
        yield printable(f"{diagnosis.file}: {diagnosis.tokens:,} tokens")
        yield ""
        yield from self._metrics(diagnosis)
        yield ""
        for finding in diagnosis.findings:
            described = self._described(finding)
            yield printable(f"cause: {finding.cause.id}" + (f" ({described['key']})" if described["key"] else ""))
            yield from wrap(finding.message, "  ")
            yield from wrap(described["fix"], "  fix: ")
            yield f"  see: {link(described['doc'])}"
        if self.prediction:
            yield from wrap(self.prediction.against(diagnosis).message, "config: ")
        for note in self._notes(diagnosis):
            yield from wrap(note, "note: ")

    def run(self, run: Sequence[Diagnosis]) -> Iterator[str]:
        """A line for each step, and in full the first step with each outcome."""
        metric = self._names(run[0])[0]
        rows = [
            [runs.label(each.file), f"{each.tokens:,}", _number(each.metrics[metric]), ", ".join(each.causes)]
            for each in run
        ]
        yield printable(f"{run[0].file.parent}:")
        yield from table([["", "tokens", metric, "cause"], *rows])
        yield ""
        for sentence in runs.history(run):
            yield from wrap(sentence, "")
        outcomes: set[tuple[str, ...]] = set()
        notes: set[str] = set()
        for each in run:
            if tuple(each.causes) not in outcomes:
                outcomes.add(tuple(each.causes))
                yield from ("", *self.full(each))
            else:
                for note in (note for note in each.notes if note not in notes):
                    yield from wrap(f"{runs.label(each.file)}: {note}", "note: ")
            notes.update(each.notes)

    def as_json(self, diagnosis: Diagnosis) -> dict[str, Any]:
        return {
            "file": str(diagnosis.file),
            "step": runs.step(diagnosis.file),
            "tokens": diagnosis.tokens,
            "non_finite": diagnosis.non_finite,
            "causes": diagnosis.causes,
            "metrics": diagnosis.metrics,
            "findings": [self._described(finding) for finding in diagnosis.findings],
            "config": self.prediction and self.prediction.as_json(diagnosis),
            "notes": self._notes(diagnosis),
        }

    def _described(self, finding: Evidence) -> dict[str, Any]:
        """The checker's own fix and section, where the config explains the finding."""
        checked = (self.prediction.expected or {}).get(finding.cause.id) if self.prediction else None
        return {
            "id": finding.cause.id,
            "message": finding.message,
            "estimates": finding.estimates,
            "metrics_without": finding.without,
            "key": checked and checked.key,
            "fix": (checked or finding.cause).fix,
            "doc": (checked or finding.cause).doc,
        }

    def _notes(self, diagnosis: Diagnosis) -> list[str]:
        return [*diagnosis.notes, *(self.prediction.notes if self.prediction else ())]

    def _names(self, diagnosis: Diagnosis) -> Sequence[str]:
        framework = self.framework or diagnosis.framework
        if framework:
            return [metric.name for metric in FRAMEWORKS[framework].logs.metrics]
        return [each.logs.metrics[0].name for each in FRAMEWORKS.values()]

    def _metrics(self, diagnosis: Diagnosis) -> Iterator[str]:
        columns = {"value": diagnosis.metrics}
        columns |= {f"without {each.cause.id}": each.without for each in diagnosis.findings if each.without}
        rows = [[name, *(_number(column[name]) for column in columns.values())] for name in self._names(diagnosis)]
        return table([["metric", *columns], *rows])


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:#.4g}"
