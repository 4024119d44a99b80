"""Put a judgement's fixes, gaps and assumptions into words."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from rl_sampling.check.doubts import CHECKPOINT
from rl_sampling.check.findings import Finding, verdict_of
from rl_sampling.check.fixes import MAX_FINDINGS, Fix
from rl_sampling.check.judgement import Judgement, as_overrides, judge
from rl_sampling.errors import Unsupported
from rl_sampling.evidence import SYSTEMS, only_read
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.scope import in_words
from rl_sampling.model.trace import Trace, typical_ratio
from rl_sampling.read.launch import Form
from rl_sampling.read.overrides import Override
from rl_sampling.read.strays import Stray
from rl_sampling.stages import Cause

#: The length of the response whose weight a mismatch is illustrated with.
RESPONSE = 100
#: What stands between two fixes.
OR = "; or "
_PYTHON = {"null": "None", "true": "True", "false": "False"}


def message(judgement: Judgement, finding: Finding) -> str:
    """What is wrong, how far it reaches, and whether that was run."""
    parts, t = [finding.message], judgement.training
    if t and isinstance(finding.subject, Cause) and finding.subject.stage in ("reported", "scored"):
        traces = [t, *_other_traces(judgement, finding)]
        parts += _reach(traces, of_reported=finding.subject.stage == "reported")
        parts += _illustration(judgement.target.framework, traces)
    if finding.system and only_read(finding.system, finding.id):
        parts.append(f"(This rests on {SYSTEMS[finding.system].name} code that was only read, not run.)")
    return " ".join(parts)


def _other_traces(judgement: Judgement, finding: Finding) -> Iterator[Trace]:
    """Give the traces of the other releases that a finding is reported for."""
    for versions in judgement.ranges():
        other = judge(judgement.case.on(versions[-1]))
        if other.training and any(each.id == finding.id for each in other.findings):
            yield other.training


def _reach(traces: Sequence[Trace], *, of_reported: bool) -> Iterator[str]:
    if not of_reported:
        yield "It reaches the loss, which is computed on these samples."
    elif all(t.weighted for t in traces):
        yield "It reaches the loss, which uses these logprobs."
    elif any(t.weighted for t in traces):
        yield "On some of these releases it reaches the loss, which uses these logprobs."
    else:
        yield "It reaches only the metrics, not the loss."


def _illustration(framework: str, traces: Sequence[Trace]) -> Iterator[str]:
    """Quote the effects that all of these traces have."""
    by_sequence = all(t.by_sequence for t in traces)
    with suppress(Unsupported):  # a grammar, say, cannot be evaluated on logits
        first, *others = (list(_sizes(framework, t, by_sequence=by_sequence)) for t in traces)
        if shared := [size for size in first if all(size in own for own in others)]:
            yield f"As an illustration, on the site's recorded logits {', and '.join(shared)}."


def _sizes(framework: str, t: Trace, *, by_sequence: bool) -> Iterator[str]:
    """Give a trace's effects. One that is too small for the recorded logits to show is left out."""
    assert t.scored is not None
    if t.reported is None or t.reported == t.scored:
        token = f"{typical_ratio(t.applied, t.applied, t.scored, t.outside):.3g}"
        if token != "1":
            yield f"the trainer gives a sampled token {token} times its probability, which no metric shows"
        return
    if f"{t.typical_weight():.3g}" == "1":
        return
    if t.metered:
        metric = FRAMEWORKS[framework].logs.metrics[0]
        yield f"{metric.name} would be {t.expected(metric):.3g} before rounding"
    if by_sequence:
        yield f"the weights of {RESPONSE} tokens multiply to {min(t.typical_weight(), 1000) ** RESPONSE:.3g}"
    elif t.weighted:
        yield f"a token's weight is typically {t.typical_weight():.3g}"


def fix(judgement: Judgement, finding: Finding, offered: Sequence[Fix]) -> str:
    name = judgement.settings.name(finding.key)
    if finding.id == "unknown-value":
        if not name or finding.key in judgement.settings.beside:
            return "check that it sets no sampling, then pass --ignore unknown-value"
        setting = f"--{name} VALUE" if judgement.case.launch.form == "flags" else f"{name}=VALUE"
        return f"add {setting} to this command"
    if finding.id == "unknown-checkpoint":
        offered = [Fix(keeps=True, advice="pass the model's generation_config.json with --generation-config"), *offered]
    if offered:
        return OR.join(_one_fix(judgement, each) for each in offered)
    if finding.verdict == "unchecked":
        return f"check this by hand, then pass --ignore {finding.id}"
    if len(judgement.findings) > MAX_FINDINGS and isinstance(finding.subject, Stray):
        return f"remove {name}"
    return "no setting and no later release was found that clears this; see the linked page"


def _one_fix(judgement: Judgement, fix: Fix) -> str:
    form = judgement.case.launch.form
    overrides = as_overrides(fix.edit, judgement.settings)
    values = " ".join(_spelled(override, form) for override in overrides if override.prefix != "~")
    dropped = shlex.join(map(str, fix.dropped))
    steps = [
        fix.advice,
        fix.version and f"move to {SYSTEMS[judgement.target.framework].name} {fix.version}",
        _verb(
            "remove",
            " ".join(name for name, value in fix.edit.items() if value is REMOVE and Override("~", name) in overrides),
        ),
        f"write {values} in place of {dropped}"
        if values and dropped
        else _verb("set", values) or _verb("drop", dropped),
    ]
    remarks = [] if fix.keeps else ["changes the experiment"]
    if fix.only_on:
        remarks.append(f"only on {in_words(fix.only_on, type(judgement.target.release))}")
    if fix.reveals:
        remarks.append(f"another finding then remains: {', '.join(dict.fromkeys(each.id for each in fix.reveals))}")
    return " and ".join(filter(None, steps)) + (f" ({'; '.join(remarks)})" if remarks else "")


def _verb(verb: str, words: str) -> str:
    return words and f"{verb} {words}"


def _spelled(override: Override, form: Form) -> str:
    """A setting in the form that the user wrote the others in."""
    if form == "flags":
        return shlex.join([f"--{override.name}", override.text])
    if form == "keywords":
        is_word = override.text.isidentifier()
        return f"{override.name}={_PYTHON.get(override.text, repr(override.text) if is_word else override.text)}"
    return shlex.quote(str(override))


def notes(judgement: Judgement) -> Iterator[str]:
    """What the verdict assumes, or leaves out."""
    yield from judgement.case.launch.notes
    yield from judgement.settings.notes
    for refusal in judgement.settings.refused:
        if not refusal.about_sampling:
            yield f"{refusal.override} is no sampling setting and was not judged, but Hydra says: {refusal.message}"
    for doubt in judgement.doubts:
        name = judgement.settings.name(doubt.key) if doubt.id != "unknown-checkpoint" else "The checkpoint"
        yield f"{name} is not known. The findings hold whatever it is, and it could add to them."
    if t := judgement.training:
        yield from t.notes
        yield from _other_engines(judgement, t.engine)
        yield from _of_checkpoint(judgement, t)


def _of_checkpoint(judgement: Judgement, t: Trace) -> Iterator[str]:
    is_in_doubt = any(each.id == "unknown-checkpoint" for each in (*judgement.findings, *judgement.doubts))
    if not t.inherits or judgement.case.checkpoint or is_in_doubt:
        return
    if judgement.checkpoint:
        yield f"The checkpoint's values were read from {judgement.checkpoint.file}."
    elif rare := [name for name in t.inherits if name not in CHECKPOINT.values]:
        yield (
            f"The checkpoint could set {', '.join(rare)} here, though few do. "
            "To be sure, pass its generation_config.json with --generation-config."
        )


def _other_engines(judgement: Judgement, engine: str) -> Iterator[str]:
    """Say so where the release allows a version of the engine that would give another verdict."""
    case, name = judgement.case, SYSTEMS[engine].name
    if engine in case.engine_versions:
        yield f"This is for the installed {name} {case.engine_versions[engine]}."
        return
    *older, newest = judgement.target.release.engines.get(engine, ("",))
    verdicts = {
        version: verdict_of(judge(replace(case, engine_versions={engine: version})).findings) for version in older
    }
    own = verdict_of(judge(case).findings) if older else None
    if others := [f"{verdict} with {version}" for version, verdict in verdicts.items() if verdict != own]:
        yield f"This is for {name} {newest}, the newest of this release's time. The verdict is {', '.join(others)}."
