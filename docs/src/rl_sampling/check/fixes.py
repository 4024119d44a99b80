"""Find the smallest change that clears a finding, by trying changes and comparing the stages again."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import combinations

from rl_sampling.check.document import Unreadable
from rl_sampling.check.findings import Comparison, Finding, compare
from rl_sampling.check.launch import REMOVE, Edit, Launch, parameter
from rl_sampling.check.overrides import Override
from rl_sampling.engines.vllm import FLOOR
from rl_sampling.params import NEUTRAL, Config, pick


def fix(launch: Launch, finding: Finding, found: Comparison, checkpoint: Config | None) -> tuple[str, list[Override]]:
    """The change in words, and as overrides."""
    for override, _, instead in launch.refused:
        if override.name == finding.key:
            return (f"write {instead}", [instead]) if instead else (f"drop {override}", [])
    if finding.verdict == "unchecked":
        return "name a path and version that have an adapter with --target, or pass --ignore no-adapter", []
    edit = _search(launch, finding, found.findings, checkpoint)
    if edit is None:  # no override can do it
        if found.training and checkpoint and finding.id == launch.inherited_section:
            words = f"remove {', '.join(pick(checkpoint, *found.training.inherits))} from generation_config.json"
            own_server = launch.target.path == "async-grpo"
            return f"start vLLM with --generation-config vllm, or {words}" if own_server else words, []
        return f"remove {launch.name(finding.key)}", []
    overrides = launch.as_overrides(edit)
    changes = {
        "remove": [override.name for override in overrides if override.prefix == "~"],
        "set": [str(override) for override in overrides if override.prefix != "~"],
    }
    return " and ".join(f"{verb} {shlex.join(words)}" for verb, words in changes.items() if words), overrides


def _search(launch: Launch, finding: Finding, others: Sequence[Finding], checkpoint: Config | None) -> Edit | None:
    def left(edit: Edit) -> list[Finding] | None:
        """The findings after an edit, or None if it is no fix. A failure hides what comes after it."""
        try:
            after = compare(launch.edited(edit), checkpoint).findings
        except Unreadable:
            return None
        if any(f.verdict in ("fails", "unchecked") or (f.id, f.key) == (finding.id, finding.key) for f in after):
            return None
        if finding.verdict == "mismatch" and any(f.id == finding.id for f in after):
            return None
        return after if finding.verdict == "fails" or {f.id for f in after} <= {f.id for f in others} else None

    retreats = list(_retreats(launch, finding))
    remedies = [*_retyped(launch, finding), *launch.remedies()]
    for size in (1, 2):
        best: tuple[int, Edit] | None = None
        for edits in combinations([*remedies, *retreats], size):
            edit = _joined(edits)
            after = left(edit)
            if after == []:
                return edit
            if after and (best is None or len(after) < best[0]):
                best = len(after), edit
        if best:
            return best[1]
    # Turn everything off, then take back each change that is not needed.
    for remedy in [{}, *remedies]:
        edit = _joined([*retreats, remedy])
        if left(edit) is not None:
            for key in list(edit):
                if left(smaller := {k: v for k, v in edit.items() if k != key}) is not None:
                    edit = smaller
            return edit
    return None


def _retyped(launch: Launch, finding: Finding) -> Iterator[Edit]:
    """The same number in the type that engines take: 20 for 20.0, and 0.01 for the text "1e-2"."""
    value, kind = launch.values.get(finding.key), int if parameter(finding.key) == "top_k" else float
    if finding.verdict == "fails" and parameter(finding.key) in NEUTRAL and type(value) in {str, int, float} - {kind}:
        yield {finding.key: kind(float(str(value)))}


def _retreats(launch: Launch, finding: Finding) -> Iterator[Edit]:
    """Each written value turned off, the one at fault first."""
    if finding.id == "temperature-floor":
        yield {finding.key: FLOOR}
    for key in sorted([*launch.sampling_keys, *launch.missing], key=lambda key: key != finding.key):
        if key.removeprefix(launch.validation_prefix) not in launch.neutral:
            yield {key: REMOVE}
        elif launch.values.get(key, REMOVE) != launch.neutral[parameter(key)]:
            yield {key: launch.neutral[parameter(key)]}


def _joined(edits: Sequence[Edit]) -> Edit:
    return {key: value for edit in edits for key, value in edit.items()}
