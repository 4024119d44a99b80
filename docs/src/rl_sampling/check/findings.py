"""Read findings off a trace's causes, and off what the launcher would refuse."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.settings import Refusal, Settings
from rl_sampling.model.distribution import Distribution, asked
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import spell
from rl_sampling.read.document import Leaf
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.strays import Stray
from rl_sampling.stages import Cause

Verdict = Literal["skipped", "unchecked", "fails", "mismatch", "ignored", "ok"]
#: What each means. The first that holds is given.
VERDICTS: dict[Verdict, str] = {
    "skipped": "The file holds no sampling setting at all.",
    "unchecked": "The answer depends on a release, trainer, key or value that is not known or not covered.",
    "fails": "The launch or the run raises, or yields NaN, over a sampling setting or an attempt at one.",
    "mismatch": "In training, what is sampled, reported and scored is not all the same, "
    "a KL in the reward compares filtered logprobs with unfiltered ones, or a hazard spoils the rollouts.",
    "ignored": "The run does something other than what a written value asks.",
    "ok": "None of these holds.",
}
PASSING: tuple[Verdict, ...] = ("skipped", "ok")


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    #: The behaviour's id.
    id: str
    #: The adapter's name for the key at fault, or else its full name.
    key: str
    message: str
    #: The system whose behaviour the finding rests on.
    system: str = ""
    #: What it was read from, where a fix or a location needs that.
    subject: Cause | Refusal | Stray | Leaf | None = None
    #: Whether it is about something unknown, and gives way to the findings that hold whatever that is.
    is_doubt: bool = False


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    found = {finding.verdict for finding in findings}
    return next((verdict for verdict in VERDICTS if verdict in found), "ok")


def of_error(error: Rejected | Unsupported) -> Finding:
    if isinstance(error, Unsupported):
        return Finding("unchecked", error.behaviour, error.key or "--target", str(error))
    return Finding("fails", error.behaviour, error.key, f"{SYSTEMS[error.system].name}: {error}", error.system)


def of_launcher(framework: str, settings: Settings[Any]) -> Iterator[Finding]:
    """What stops the launch before any value is used."""
    for refusal in settings.refused:
        if refusal.about_sampling:
            yield Finding("fails", refusal.behaviour, refusal.override.name, f"Hydra: {refusal.message}", "", refusal)
    if settings.missing:
        key, message, behaviour = settings.missing[0]
        lacking = ", ".join(each.key for each in settings.missing)
        yield Finding("fails", behaviour, key, f"{SYSTEMS[framework].name} requires {lacking}: {message}")


def of_cut_off(overrides: Iterable[Override], settings: Settings[Any]) -> Iterator[Finding]:
    """Find fault with each setting that the launch never gets, unless it has that value anyway."""
    for override in overrides:
        if override.name not in settings.by_name or override.value != settings.by_name[override.name]:
            message = "The launch never gets this: a comment, a blank line or a missing backslash ends it earlier."
            yield Finding("ignored", "cut-off", override.name, message, "", Leaf(None, override.file, override.line))


def of_stray(stray: Stray, error: str | None, settings: Settings[Any], launch: Launch) -> Iterator[Finding]:
    """Find fault with a stray key, unless it is accepted and the key that was meant has its value."""
    framework = launch.framework
    guess = f"You probably meant {stray.meant}." if stray.meant else "It has no key for this setting."
    if stray.dotted:
        guess = f"A dot in a YAML key does not nest it, so write each part on a line of its own. {guess}"
    if error:
        yield Finding("fails", "stray-key", stray.name, f"{SYSTEMS[framework].name}: {error} ({guess})", "", stray)
    elif not stray.is_echoed(settings.tree, launch.environment, settings.by_name.get(stray.meant)):
        message = f"{SYSTEMS[framework].name} accepts this key and never reads it. {guess}"
        yield Finding("ignored", "stray-key", stray.name, message, "", stray)


def of_traces(settings: Settings[Any], training: Trace, validation: Trace) -> list[Finding]:
    mismatches = _first_of_each(_mismatches(training))
    ignored = _first_of_each_value(
        settings, [*_ignored(settings, training, "training"), *_ignored(settings, validation, "validation")]
    )
    explained = {finding.id for finding in mismatches}
    unused = training.causes_at("sent", "teacher", "correction")
    unread = [_finding("ignored", cause, cause.what) for cause in unused if cause.what]
    return [*mismatches, *(finding for finding in ignored if finding.id not in explained), *unread]


def of_assumptions(t: Trace) -> list[Finding]:
    return [replace(_finding("unchecked", cause, cause.what), is_doubt=True) for cause in t.causes_at("assumed")]


def _mismatches(t: Trace) -> Iterator[Finding]:
    sampling = f"The engine samples from [{t.applied}], but"
    for cause in t.causes_at("scored"):
        yield _finding("mismatch", cause, f"{sampling} the trainer scores [{t.scored}]. {cause.what}".rstrip())
    if t.reported != t.scored:  # otherwise the findings above say it all
        for cause in t.causes_at("reported"):
            yield _finding("mismatch", cause, f"{sampling} reports logprobs of [{t.reported}].")
    for cause in t.causes_at("reward", "rollout"):
        yield _finding("mismatch", cause, cause.what)


def _ignored(settings: Settings[Any], t: Trace, phase: str) -> Iterator[Finding]:
    """The written values that the sampler does not follow."""
    written = {
        key: leaf.value
        for key, leaf in settings.leaves.items()
        if leaf.file and key in settings.keys and settings.keys[key].asks == phase
    }
    for key, value in written.items():
        if _followed(parameter_of(key), value, t.applied, written):
            continue
        sampler = "validation" if phase == "validation" else "the engine"
        message = f"{parameter_of(key)} is written as {spell(value)}, but {sampler} samples from [{t.applied}]."
        if cause := next((cause for cause in t.causes_at("sent", "applied") if cause.key == key), None):
            yield _finding("ignored", cause, message)
        else:
            yield Finding("unchecked", "no-adapter", key, f"{message} The adapter does not say why.")


def _followed(name: str, value: Any, applied: Distribution, written: Mapping[str, Any]) -> bool:
    wanted = asked(name, value)
    if value is None or wanted.greedy:
        return value is None or applied.greedy
    if not applied.greedy or PARAMETERS[name].survives_greedy:
        return wanted.parameters.get(name) == applied.parameters.get(name)
    if wanted.effective:  # greedy decoding voids it
        return False
    # A neutral temperature, or do_sample, asks for sampling, unless another key asks for greedy decoding.
    chosen = any(asked(parameter_of(key), other).greedy for key, other in written.items())
    return chosen or name not in ("temperature", "do_sample")


def _finding(verdict: Verdict, cause: Cause, message: str) -> Finding:
    return Finding(verdict, cause.behaviour, cause.key or cause.parameter, message, cause.system, cause)


def _first_of_each(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each behaviour, however many parameters it touches."""
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.id, finding)
    return list(first.values())


def _first_of_each_value(settings: Settings[Any], findings: Iterable[Finding]) -> list[Finding]:
    """Keep one finding for each value, since a validation key often just repeats a training key."""
    first: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        first.setdefault((parameter_of(finding.key), repr(settings.values[finding.key])), finding)
    return list(first.values())
