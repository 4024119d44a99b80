"""Put a judgement's fixes, gaps and assumptions into words."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from rl_sampling.check.findings import Finding, verdict_of
from rl_sampling.check.fixes import Fix
from rl_sampling.check.judgement import Judgement, as_overrides, judge
from rl_sampling.errors import Unsupported
from rl_sampling.evidence import SYSTEMS, only_read
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.trace import Trace, typical_ratio
from rl_sampling.read.launch import Form
from rl_sampling.read.overrides import Override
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
        parts += _gap(judgement.target.framework, t, of_reported=finding.subject.stage == "reported")
    if finding.system and only_read(finding.system, finding.id):
        parts.append(f"(This rests on {SYSTEMS[finding.system].name} code that was only read, not run.)")
    return " ".join(parts)


def _gap(framework: str, t: Trace, of_reported: bool) -> Iterator[str]:
    if not of_reported:
        yield "It reaches the loss, which is computed on these samples."
    elif t.weighted:
        yield "It reaches the loss, which uses these logprobs."
    else:
        yield "It reaches only the metrics, not the loss."
    with suppress(Unsupported):  # a grammar, say, cannot be evaluated on logits
        yield f"As an illustration, on the site's recorded logits {', and '.join(_sizes(framework, t))}."


def _sizes(framework: str, t: Trace) -> Iterator[str]:
    assert t.scored is not None
    if t.reported is None or t.reported == t.scored:
        token = typical_ratio(t.applied, t.applied, t.scored, t.outside)
        yield f"the trainer gives a sampled token {token:.3g} times its probability, which no metric shows"
        return
    metric = FRAMEWORKS[framework].logs.metrics[0]
    yield f"{metric.name} would be {t.expected(metric):.3g} before rounding"
    if t.weighted:
        yield f"the weights of {RESPONSE} tokens multiply to {min(t.typical_weight(), 1000) ** RESPONSE:.3g}"


def fix(judgement: Judgement, finding: Finding, offered: Sequence[Fix]) -> str:
    name = judgement.settings.name(finding.key)
    if finding.id == "unknown-value":
        if not name or finding.key in judgement.settings.beside:
            return "check that it sets no sampling, then pass --ignore unknown-value"
        setting = f"--{name} VALUE" if judgement.case.launch.form == "flags" else f"{name}=VALUE"
        return f"add {setting} to this command"
    if finding.verdict == "unchecked" and not offered:
        return f"check this by hand, then pass --ignore {finding.id}"
    return OR.join(_one_fix(judgement, each) for each in offered) or f"remove {name}"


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
    t = judgement.training
    if t is None:
        return
    yield from t.notes
    yield from _other_engines(judgement, t.engine)
    if t.inherits and judgement.checkpoint is None:
        path, keys = judgement.target.path, ", ".join(t.inherits)
        yield (
            f"{path} takes {keys} from the checkpoint's generation_config.json. That was not found on this disk, "
            "and is assumed to set nothing; pass --generation-config."
        )
    elif t.inherits and judgement.checkpoint and judgement.case.checkpoint is None:
        yield f"The checkpoint's values were read from {judgement.checkpoint.file}."
    if t.scored is not None and t.applied.greedy:
        yield "Training is greedy, so the completions of a prompt are identical and their advantages are 0."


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
    if others := [
        f"{verdict} with {version}"
        for version, verdict in verdicts.items()
        if verdict != verdict_of(judgement.findings)
    ]:
        yield f"This is for {name} {newest}, the newest that this release allows. The verdict is {', '.join(others)}."
