"""The result of checking one config on one target, in the shape of the JSON output."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from rl_sampling import Distribution, Rejected, Trace, Unsupported, request
from rl_sampling.check.document import COMMAND_LINE, Leaf
from rl_sampling.check.findings import VERDICTS, Comparison, Finding, compare
from rl_sampling.check.fixes import fix
from rl_sampling.check.launch import Launch, parameter
from rl_sampling.evidence import BEHAVIOURS, SYSTEMS, only_read
from rl_sampling.filters import MinP, TopK, TopP
from rl_sampling.params import SAMPLING_KEYS, Config
from rl_sampling.stages import typical_ratio

Result = dict[str, Any]
RESPONSE = 100


def skipped(file: str | None) -> Result:
    stages = dict.fromkeys(["sent", "applied", "reported", "scored", "validation"])
    return {"file": file, "target": None, "verdict": "skipped", "written": {}, **stages, "findings": [], "notes": []}


def check(file: str | None, launch: Launch, checkpoint: Config | None, ignore: Collection[str]) -> Result:
    if not launch.leaves:
        return skipped(file)
    comparison = compare(launch, checkpoint)
    findings = [finding for finding in comparison.findings if finding.id not in ignore]
    training, validation = comparison.training, comparison.validation
    written = training.written | launch.values if training else launch.values
    result = skipped(file) | {
        "target": str(launch.target),
        "verdict": next((v for v in VERDICTS if any(finding.verdict == v for finding in findings)), "ok"),
        "written": {k: v for k, v in written.items() if parameter(k) in (*SAMPLING_KEYS, "logprobs_mode")},
        "findings": [_describe(file, launch, finding, comparison, checkpoint) for finding in findings],
        "notes": [*launch.notes, *_notes(launch, comparison, checkpoint, ignore)],
    }
    if training is None:
        with suppress(Rejected, Unsupported):  # a value may get as far as the engine, or the trainer
            if not launch.refused and not launch.missing:
                result["sent"] = request(str(launch.target), launch.values)
        return result
    for stage in ("applied", "reported", "scored"):
        distribution: Distribution | None = getattr(training, stage)
        result[stage] = distribution and distribution.parameters
    if validation and validation.sent != training.sent:
        result["validation"] = {"sent": validation.sent, "applied": validation.applied.parameters}
    return result | {"sent": training.sent}


def _describe(
    file: str | None, launch: Launch, finding: Finding, found: Comparison, checkpoint: Config | None
) -> Result:
    refused = any(override.name == finding.key for override, *_ in launch.refused)
    origin = Leaf(None, COMMAND_LINE) if refused else launch.leaves.get(finding.key, Leaf(None))
    if finding.id == launch.inherited_section and checkpoint and checkpoint.get(finding.key) is not None:
        origin = Leaf(None, "generation_config.json")
    message = finding.message
    if finding.verdict == "mismatch" and found.training:
        message += f" {_consequence(found.training, finding.id == launch.reported_section)}"
    if unrun := [SYSTEMS[system].name for system in finding.systems if only_read(system, finding.id)]:
        message += f" (This rests on {' and '.join(unrun)} code that was only read, not run.)"
    words, overrides = fix(launch, finding, found, checkpoint)
    return {
        "id": finding.id,
        "verdict": finding.verdict,
        "file": origin.file or file,
        "line": origin.line,
        "key": finding.key if refused or finding.key == "--target" else launch.name(finding.key),
        "message": message,
        "fix": words,
        "overrides": list(map(str, overrides)),
        "doc": BEHAVIOURS[finding.id].doc,
    }


def _consequence(t: Trace, of_reported: bool) -> str:
    """Whether a mismatch reaches the loss, and how large it is."""
    assert t.scored is not None
    if not of_reported:
        reach, pair = "It reaches the loss, which is computed on these samples.", (t.applied, t.scored)
    elif t.weighted:
        reach, pair = "It reaches the loss, which uses these logprobs.", (t.reported or t.applied, t.applied)
    else:
        reach, pair = "It reaches only the metrics, not the loss.", (t.reported or t.applied, t.applied)
    token = min(typical_ratio(t.applied, *pair, t.outside), 1000)
    return (
        f"{reach} As an illustration, on the site's recorded logits the gap is a factor of {token:.4g} a token, "
        f"or {token**RESPONSE:.3g} over {RESPONSE} tokens."
    )


def _notes(launch: Launch, found: Comparison, checkpoint: Config | None, ignore: Collection[str]) -> Iterator[str]:
    if ignored := sorted({finding.id for finding in found.findings if finding.id in ignore}):
        yield f"Left out by --ignore: {', '.join(ignored)}."
    t = found.training
    if t is None:
        if ignored:
            yield "The stages after that finding were not checked."
        return
    if t.inherits and checkpoint is None:
        path, keys = launch.target.path, ", ".join(t.inherits)
        yield f"{path} takes {keys} from the checkpoint's generation_config.json; pass --generation-config."
    if t.scored is not None and t.applied.greedy:
        yield "Training is greedy, so the completions of a prompt are identical and their advantages are 0."
    if t.scored is not None and launch.target.framework == "trl" and t.scored.only(TopK, TopP, MinP).steps:
        yield "Assumes vLLM 0.28 or later, without which the trainer cannot replay the kept set."
    if t.scored is not None and launch.target.framework == "verl" and t.engine == "trtllm":
        yield "Assumes TLLM_USE_TORCHSAMPLER=1. The logprobs of verl's default TRT-LLM sampler were not examined."
