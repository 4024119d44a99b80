"""Judge one launch on one release: read it, trace it, and collect the findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any

from rl_sampling.check import findings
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

#: The most combinations of unknown values that are tried, to see whether they matter.
MAX_TRIALS = 512
ANYTHING = "One part of the launch could set any sampling value."
#: New values by their full names. `REMOVE` takes a key out.
Edit = Mapping[str, Any]
#: The most traces that are kept for other configs.
MAX_KEPT = 256
_traces: dict[str, Trace] = {}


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
    judged: dict[tuple[object, ...], "Judgement"] = field(default_factory=dict, compare=False, repr=False)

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


def judge(case: Case) -> Judgement:
    key = case.launch.overrides, case.target, *case.engine_versions.items()
    if key not in case.judged:
        case.judged[key] = _judge(case)
    return case.judged[key]


def _judge(case: Case) -> Judgement:
    settings = _read(case)
    judgement = _try_choices(case, settings) if settings.unknown else _judge_known(case, settings)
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
    return FRAMEWORKS[case.target.framework].reader.read(case.launch, case.target.release, case.target.path)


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
            validation = _trace(case, target, settings, model, validation=True)
            found += findings.of_traces(settings, training, validation)
    except (Rejected, Unsupported) as error:
        found.append(findings.of_error(error))
    return Judgement(case, settings, target, found, training, validation, model)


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
    key = repr((target, settings.values, settings.facts, checkpoint, validation, engines))
    if key not in _traces:
        if len(_traces) >= MAX_KEPT:
            _traces.clear()
        _traces[key] = target.trace(
            settings.values, settings.facts, checkpoint=checkpoint, validation=validation, engines=engines
        )
    return _traces[key]


def _try_choices(case: Case, settings: Settings[Any]) -> Judgement:
    """Judge every value that the unknown keys could have. If the verdict is always the same, it stands."""
    unknown = list(settings.unknown)
    choices = [settings.keys[key].choices if key in settings.keys else () for key in unknown]
    deciding = [key for key, own in zip(unknown, choices, strict=True) if not own]
    if not deciding and prod(map(len, choices)) <= MAX_TRIALS:
        trials = {}
        for values in product(*choices):
            edit = {settings.name(key): value for key, value in zip(unknown, values, strict=True)}
            chosen = case.followed_by([override._replace(prefix="++") for override in as_overrides(edit, settings)])
            trials[values] = _judge_known(case, _read(chosen))
        deciding = [key for index, key in enumerate(unknown) if _decides(index, trials)]
        if not deciding:
            return next(iter(trials.values()))
    found = [
        Finding(
            "unchecked",
            "unknown-value",
            key,
            f"The verdict depends on this value, which is {settings.unknown[key].reason}.",
        )
        for key in deciding or unknown
    ]
    return Judgement(case, settings, _completed(case, settings), found)


def _decides(index: int, trials: Mapping[tuple[Any, ...], Judgement]) -> bool:
    """Whether two trials that differ in this one value alone have different verdicts."""
    outcomes = {(values[:index] + values[index + 1 :], verdict_of(trial.findings)) for values, trial in trials.items()}
    return len(outcomes) > len({others for others, _ in outcomes})
