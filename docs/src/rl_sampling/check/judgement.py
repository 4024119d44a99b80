"""Judge one launch on one release: read it, trace it, and collect the findings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rl_sampling.check import doubts, findings
from rl_sampling.check.findings import Finding, verdict_of
from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.settings import Settings
from rl_sampling.frameworks.target import Target
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import spell
from rl_sampling.read import checkpoint
from rl_sampling.read.checkpoint import Checkpoint
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.tree import find

ANYTHING = "One part of the launch could set any sampling value."
#: New values by their full names. `REMOVE` takes a key out.
Edit = Mapping[str, Any]
#: The most traces that are kept for other configs.
MAX_KEPT = 4096
_traces: dict[tuple[Target, bool, str], Trace] = {}


@dataclass(frozen=True)
class Case:
    """All that a verdict depends on."""

    launch: Launch
    #: With a release that the table has. It has a path only if one was asked for.
    target: Target
    #: The one that was given. Otherwise it is looked for on this disk.
    checkpoint: Checkpoint | None = None
    engine_versions: Mapping[str, str] = field(default_factory=dict)
    #: Shared by all the cases that are made from this one, since the searches for fixes try the same changes often.
    judged: dict[tuple[object, ...], Any] = field(default_factory=dict, compare=False, repr=False)

    def on(self, version: str) -> "Case":
        return replace(self, target=self.target._replace(version=version))

    def followed_by(self, overrides: Sequence[Override], dropped: Sequence[Override] = ()) -> "Case":
        kept = [override for override in self.launch.overrides if override not in dropped]
        return replace(self, launch=replace(self.launch, overrides=(*kept, *overrides)))


@dataclass(frozen=True)
class Judgement:
    case: Case
    settings: Settings[Any]
    #: With the path that the launch takes.
    target: Target
    findings: list[Finding]
    training: Trace | None = None
    validation: Trace | None = None
    #: The checkpoint that the traces took values from, or would have.
    checkpoint: Checkpoint | None = None
    #: What is not known and could add to the findings. The findings hold whatever it is, so it is only a note.
    doubts: Sequence[Finding] = ()
    #: The releases that it is reported for, if they are more than its own. A fix has to hold on each of them.
    stands_for: Sequence[str] = ()

    def ranges(self) -> list[list[str]]:
        """Group the releases that it stands for by their features."""
        wanted = set(self.stands_for)
        ranges = FRAMEWORKS[self.target.framework].releases.ranges() if len(wanted) > 1 else []
        return list(filter(None, ([each.version for each in own if each.version in wanted] for own in ranges)))

    def findings_without(self, ignore: Collection[str]) -> list[Finding]:
        """Leave out the findings with these ids. A doubt is a finding once no other is left."""
        kept = [finding for finding in self.findings if finding.id not in ignore]
        return kept or [doubt for doubt in self.doubts if doubt.id not in ignore]


def judge(case: Case) -> Judgement:
    key = case.launch.overrides, case.target, repr(case.checkpoint), *case.engine_versions.items()
    if key not in case.judged:
        case.judged[key] = _judge(case)
    judgement: Judgement = case.judged[key]
    return judgement


def _judge(case: Case) -> Judgement:
    settings = _read(case)
    judgement = _try_values(case, settings) if settings.unknown else _try_checkpoints(case, settings)
    arguments = [
        Finding("unchecked", "unknown-value", "", f"{ANYTHING} It is {leaf.value.reason}.", "", leaf)
        for leaf in case.launch.unknown
    ]
    return replace(judgement, findings=[*arguments, *judgement.findings]) if arguments else judgement


def as_overrides(edit: Edit, settings: Settings[Any]) -> list[Override]:
    """An edit as arguments for the command, given the config that they apply to."""
    overrides = []
    for name, value in edit.items():
        exists = find(settings.tree, name) is not None
        if value is not REMOVE:
            overrides.append(Override("+" if settings.hydra and not exists else "", name, spell(value)))
        elif exists:
            overrides.append(Override("~", name))
    return overrides


def _read(case: Case) -> Settings[Any]:
    """Read the launch once, however many engines and checkpoints it is judged with."""
    key = case.launch.overrides, case.target
    if key not in case.judged:
        reader = FRAMEWORKS[case.target.framework].reader
        case.judged[key] = reader.read(case.launch, case.target.release, case.target.path)
    settings: Settings[Any] = case.judged[key]
    return settings


def _completed(case: Case, settings: Settings[Any]) -> Target:
    known = {key: value for key, value in settings.values.items() if key not in settings.unknown}
    return case.target._replace(path=case.target.path or settings.path).completed(known, settings.facts)


def _judge_known(case: Case, settings: Settings[Any]) -> Judgement:
    target, framework = _completed(case, settings), case.target.framework
    found = list(findings.of_launcher(framework, settings))
    if not settings.samples:
        return Judgement(case, settings, target, found)
    found += findings.of_cut_off(case.launch.cut_off, settings)
    for stray in settings.strays:
        error = target.adapter.stray(target.release, stray.keys, settings.values, settings.facts)
        found += findings.of_stray(stray, error, settings, case.launch)
    training = validation = None
    model = case.checkpoint
    try:
        target.covered()
        if verdict_of(found) != "fails":
            training, model = _trace_training(case, target, settings)
            # With no keys of its own, validation samples as training does.
            has_own_keys = any(key.asks == "validation" for key in settings.keys.values())
            validation = _trace(case, target, settings, model, validation=True) if has_own_keys else training
            found += findings.of_traces(settings, training, validation)
    except (Rejected, Unsupported) as error:
        found.append(findings.of_error(error))
    judgement = Judgement(case, settings, target, found, training, validation, model)
    return _in_doubt(judgement, found, findings.of_assumptions(training)) if training else judgement


def _trace_training(case: Case, target: Target, settings: Settings[Any]) -> tuple[Trace, Checkpoint | None]:
    """Trace the training phase. The checkpoint on this disk is opened only for a path that takes values from it."""
    training = _trace(case, target, settings, case.checkpoint)
    is_wanted = case.checkpoint is None and training.inherits
    if is_wanted and (model := checkpoint.on_disk(settings.model, settings.revision, case.launch.folder)):
        return _trace(case, target, settings, model), model
    return training, case.checkpoint


def _trace(
    case: Case, target: Target, settings: Settings[Any], model: Checkpoint | None, validation: bool = False
) -> Trace:
    """Trace one phase, or reuse a trace, since most configs of a folder share their sampling values."""
    checkpoint, engines = model.values if model else None, case.engine_versions
    # As text, since 1, 1.0 and True differ here.
    key = target, validation, repr((settings.values, settings.facts, checkpoint, engines))
    if key not in _traces:
        if len(_traces) >= MAX_KEPT:
            _traces.clear()
        _traces[key] = target.trace(
            settings.values, settings.facts, checkpoint=checkpoint, validation=validation, engines=engines
        )
    return _traces[key]


def _try_checkpoints(case: Case, settings: Settings[Any]) -> Judgement:
    """Judge a launch. Where its checkpoint is not at hand, try one that sets nothing and an ordinary one."""
    bare = _judge_known(case, settings)
    inherited = {name for t in (bare.training, bare.validation) if t for name in t.inherits}
    if bare.checkpoint or inherited.isdisjoint(doubts.CHECKPOINT.values):
        return bare
    ordinary = _judge_known(replace(case, checkpoint=doubts.CHECKPOINT), settings)
    if doubts.agree([bare.findings, ordinary.findings]):
        return bare
    held = doubts.held([bare.findings, ordinary.findings])
    return _in_doubt(bare, held, [doubts.of_checkpoint(inherited, is_named=bool(settings.model))])


def _try_values(case: Case, settings: Settings[Any]) -> Judgement:
    """Judge with values that the unknown keys could have. What holds for all of them stands."""
    trials = {}
    for values in doubts.values_to_try(settings):
        edit = {settings.name(key): value for key, value in zip(settings.unknown, values, strict=True)}
        chosen = case.followed_by([override._replace(prefix="++") for override in as_overrides(edit, settings)])
        trials[values] = _try_checkpoints(case, _read(chosen))
    outcomes = {values: trial.findings for values, trial in trials.items()}
    deciding = doubts.deciding(settings, outcomes)
    if not deciding:
        return next(iter(trials.values()))
    untraced = Judgement(case, settings, _completed(case, settings), [])
    held = doubts.held(list(outcomes.values()))
    return _in_doubt(untraced, held, [doubts.of_value(key, settings) for key in deciding])


def _in_doubt(judgement: Judgement, held: list[Finding], unknown: list[Finding]) -> Judgement:
    """Give a judgement the findings that hold whatever is unknown or, if there are none, its doubts as findings."""
    certain = [finding for finding in held if not finding.is_doubt]
    uncertain = [*(finding for finding in held if finding.is_doubt), *judgement.doubts, *unknown]
    return replace(judgement, findings=certain or uncertain, doubts=uncertain if certain else ())
