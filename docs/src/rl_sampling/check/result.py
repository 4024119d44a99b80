"""The result of checking one launch on one target, and its form as JSON."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.check import wording
from rl_sampling.check.findings import Finding, Verdict, verdict_of
from rl_sampling.check.fixes import fixes
from rl_sampling.check.judgement import Judgement, as_overrides
from rl_sampling.check.masking import Mask
from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.frameworks.settings import Refusal
from rl_sampling.frameworks.target import Target
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.model.trace import Trace
from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.strays import Stray
from rl_sampling.stages import Cause

STAGES = ("applied", "reported", "scored")
_SHOWN = frozenset([*PARAMETERS, "logprobs_mode"])


class Described(NamedTuple):
    """A finding, as the user sees it."""

    id: str
    verdict: Verdict
    file: str | None
    line: int | None
    key: str
    message: str
    fix: str
    #: The fix that needs no other release, as arguments for the command.
    overrides: Sequence[str] = ()
    #: The overrides that it takes off the command line.
    drop: Sequence[str] = ()
    #: Whether those arguments give up the sampling that was asked for.
    changes_experiment: bool = False
    #: The first later release that cures it.
    cured_in: str | None = None

    @property
    def doc(self) -> str:
        return BEHAVIOURS[self.id].doc


class RangeVerdict(NamedTuple):
    releases: str
    verdict: Verdict


class Changed(NamedTuple):
    """One way in which two releases treat a launch differently."""

    id: str
    title: str
    #: A word for how bad it can be, and the same as a sentence.
    effect: str
    warning: str
    #: Empty where the older release just lacks what `after` says.
    before: str
    after: str
    since: str
    write: str
    doc: str


class Upgrade(NamedTuple):
    older: str
    newer: str
    #: Those that bear on the launch, worst first.
    changes: Sequence[Changed]
    #: How many do not, and the page that has them all.
    others: int
    doc: str

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"changes": [change._asdict() for change in self.changes]}


class Validation(NamedTuple):
    sent: Mapping[str, Any]
    applied: Distribution


@dataclass(frozen=True)
class Result:
    file: str | None
    verdict: Verdict
    target: Target | None = None
    #: The line of the launch, in a script.
    line: int | None = None
    #: Where the release came from, as a phrase.
    release_from: str | None = None
    #: The verdict of each range that the release could be in.
    ranges: Sequence[RangeVerdict] = ()
    written: Mapping[str, Any] = field(default_factory=dict)
    #: Known even where the engine or the trainer then refuses it.
    sent: Mapping[str, Any] | None = None
    training: Trace | None = None
    #: Training's distributions, as they are shown. One that is not reached, or does not exist, is None.
    stages: Mapping[str, Distribution | None] = field(default_factory=lambda: dict.fromkeys(STAGES))
    #: None where it samples as training does.
    validation: Validation | None = None
    findings: Sequence[Described] = ()
    notes: Sequence[str] = ()
    #: On the newest range of a span, with `--all-releases`.
    upgrade: Upgrade | None = None

    @property
    def only_samples(self) -> bool:
        return self.training is not None and self.training.scored is None

    def as_json(self) -> dict[str, Any]:
        v = self.validation
        return {
            "file": self.file,
            "line": self.line,
            "target": self.target and str(self.target),
            "release_from": self.release_from,
            "verdict": self.verdict,
            "ranges": [each._asdict() for each in self.ranges],
            "written": dict(self.written),
            "sent": self.sent,
            **{name: stage and stage.parameters for name, stage in self.stages.items()},
            "validation": v and {"sent": v.sent, "applied": v.applied.parameters},
            "findings": [finding._asdict() | {"doc": finding.doc} for finding in self.findings],
            "notes": self.notes,
            **({"upgrade": self.upgrade.as_json()} if self.upgrade else {}),
        }


def result_of(judgement: Judgement, ignore: Collection[str]) -> Result:
    launch, training, mask = judgement.case.launch, judgement.training, Mask(judgement)
    kept = judgement.findings_without(ignore)
    stages = (training.applied, training.reported, training.scored) if training else (None, None, None)
    return Result(
        file=launch.file,
        verdict=verdict_of(kept),
        target=mask.target(judgement.target),
        line=launch.line,
        written=mask.value(_written(judgement)),
        sent=mask.value(training.sent if training else _sent(judgement)),
        training=training,
        stages={name: stage and mask.distribution(stage) for name, stage in zip(STAGES, stages, strict=True)},
        validation=_validation(judgement, mask),
        findings=[_described(judgement, finding, mask) for finding in kept],
        notes=[mask.text(note) for note in (*wording.notes(judgement), *_left_out(judgement, ignore))],
    )


def _written(judgement: Judgement) -> dict[str, Any]:
    """Give the policy's sampling values, over the framework's defaults where there is a trace."""
    settings = judgement.settings
    values = (judgement.training.written if judgement.training else {}) | settings.values
    return {
        key: "unknown" if isinstance(value, Unknown) else value
        for key, value in values.items()
        if parameter_of(key) in _SHOWN and not (key in settings.keys and settings.keys[key].of_teacher)
    }


def _validation(judgement: Judgement, mask: Mask) -> Validation | None:
    training, validation = judgement.training, judgement.validation
    if training and validation and validation.sent != training.sent:
        return Validation(mask.value(validation.sent), mask.distribution(validation.applied))
    return None


def _sent(judgement: Judgement) -> dict[str, Any] | None:
    """Give the request of a launch with no trace. A value may get as far as the engine before it is refused."""
    settings = judgement.settings
    stopped = settings.missing or any(isinstance(finding.subject, Refusal | Stray) for finding in judgement.findings)
    if not stopped and not settings.unknown:
        with suppress(Rejected, Unsupported):
            return judgement.target.request(settings.values, settings.facts)
    return None


def _described(judgement: Judgement, finding: Finding, mask: Mask) -> Described:
    offered, origin = fixes(judgement, finding), _origin(judgement, finding)
    edit = next((fix for fix in offered if not fix.version and not fix.advice), None)
    overrides = as_overrides(edit.edit, judgement.settings) if edit else []
    message = wording.message(judgement, finding)
    return Described(
        id=finding.id,
        verdict=finding.verdict,
        file=origin.file or judgement.case.launch.file,
        line=origin.line if origin.file else judgement.case.launch.line,
        key=judgement.settings.name(finding.key),
        message=message if finding.id == "changed-code" else mask.text(message),  # that one has only places
        fix=mask.text(wording.fix(judgement, finding, offered)),
        overrides=[mask.text(str(override)) for override in overrides],
        drop=[mask.text(str(override)) for override in edit.dropped] if edit else [],
        changes_experiment=edit is not None and not edit.keeps,
        cured_in=next((fix.version for fix in offered if fix.version), None),
    )


def _origin(judgement: Judgement, finding: Finding) -> Leaf:
    """Where the value at fault was written."""
    subject, checkpoint = finding.subject, judgement.checkpoint
    if isinstance(subject, Leaf):
        return subject
    if isinstance(subject, Stray):
        return subject.leaf
    if isinstance(subject, Refusal):
        return Leaf(None, subject.override.file, subject.override.line)
    if (
        isinstance(subject, Cause)
        and not subject.key
        and checkpoint
        and checkpoint.values.get(subject.parameter) is not None
    ):
        return Leaf(None, checkpoint.file)
    return judgement.settings.beside.get(finding.key) or judgement.settings.leaves.get(finding.key, Leaf(None))


def _left_out(judgement: Judgement, ignore: Collection[str]) -> list[str]:
    ids = sorted({finding.id for finding in judgement.findings if finding.id in ignore})
    if not ids:
        return []
    rest = "" if judgement.training else " The stages after that finding were not checked."
    return [f"Left out by --ignore: {', '.join(ids)}.{rest}"]
