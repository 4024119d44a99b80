"""The results of one launch as text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rl_sampling.addresses import link
from rl_sampling.check.findings import Verdict
from rl_sampling.check.result import Described, Result, Upgrade
from rl_sampling.check.wording import OR
from rl_sampling.model.distribution import Distribution, DividedLogprobs, KeptSet
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.model.values import spell
from rl_sampling.terminal import printable, table, wrap

_COLOURS = {"ok": 32, "skipped": 2, "unchecked": 33, "ignored": 33, "mismatch": 31, "fails": 31}
#: The most characters of a value that a table shows.
CELL = 24


class Report:
    def __init__(self, colour: bool) -> None:
        self.colour = colour

    def full(self, result: Result) -> Iterator[str]:
        """Every stage of every key, then the verdict."""
        yield title(result)
        if result.verdict == "skipped" and not result.notes:
            yield f"{self.verdict('skipped')}: no sampling settings"
            return
        if result.release_from:
            yield printable(f"release: {result.release_from}")
        yield ""
        if result.written:
            phase = "sampling" if result.only_samples else "training"
            yield from _table(phase, result.written, result.sent, result.stages)
        if v := result.validation:
            yield from _table("validation", result.written, v.sent, {"applied": v.applied})
        elif result.training is None and any(map(is_validations, result.written)):
            yield from _table("validation", result.written, None, {"applied": None})
        yield f"verdict: {self.verdict(result.verdict)}"
        yield from self._findings(result)
        yield from notes(result.notes)

    def compared(self, results: Sequence[Result]) -> Iterator[str]:
        """One launch on several paths or releases."""
        yield printable(place(results[0].file, results[0].line) or "command line")
        yield ""
        names = [printable(_targets(result)) for result in results]
        width = max(map(len, names))
        for name, result in zip(names, results, strict=True):
            yield f"{name:{width}}  {self.verdict(result.verdict)}"
        for result in results:
            if result.upgrade:
                yield from _upgrade(result.upgrade, result.target.path if result.target else "")
        for name, result in zip(names, results, strict=True):
            if result.findings:
                yield from ("", name, *self._findings(result))
        yield from notes(list(dict.fromkeys(note for result in results for note in result.notes)))
        newest = results[-1]
        if newest.target and newest.release_from == "--all-releases" and not newest.upgrade:
            yield from notes([f"For what an upgrade changes, add --target {newest.target.framework}@OLD..NEW."])

    def _findings(self, result: Result) -> Iterator[str]:
        for finding in result.findings:
            yield from explained(finding)

    def verdict(self, verdict: Verdict) -> str:
        return f"\x1b[{_COLOURS[verdict]}m{verdict}\x1b[0m" if self.colour else verdict


def explained(finding: Described) -> Iterator[str]:
    """Give a finding's lines: where it is, what is wrong, the fixes and the link."""
    where = place(finding.file, finding.line)
    yield printable(" ".join(filter(None, [f"[{finding.id}]", finding.key, where and f"({where})"])))
    if finding.verdict == "fails":  # upstream's words stay on one line, to be searched for
        yield printable(f"  {finding.message}")
    else:
        yield from wrap(finding.message, "  ")
    first, *others = printable(finding.fix).split(OR)
    yield from (f"  fix: {first}", *(f"   or: {other}" for other in others))
    yield f"  see: {link(finding.doc)}"


def _upgrade(upgrade: Upgrade, path: str) -> Iterator[str]:
    count, total = len(upgrade.changes), len(upgrade.changes) + upgrade.others
    yield ""
    yield f"From {upgrade.older} to {upgrade.newer}, changes that bear on this config on {path}: {count} of {total}"
    for change in upgrade.changes:
        yield from ("", f"{change.title or change.id.replace('-', ' ').capitalize()}, from {change.since}")
        told = {"before": change.before, " after": f"{change.after} {change.warning}".strip(), "    do": change.write}
        for name, text in told.items():
            if text:
                yield from wrap(text.replace("`", ""), f"  {name}: ")
        yield f"     see: {link(change.doc)}"
    yield from ("", f"All of them: {link(upgrade.doc)}")


def place(file: str | None, line: int | None) -> str:
    return ":".join(str(part) for part in (file, line) if part)


def title(result: Result) -> str:
    return printable(" on ".join(filter(None, [place(result.file, result.line), result.target and str(result.target)])))


def _targets(result: Result) -> str:
    """The target, with its whole range where the result stands for one."""
    assert result.target is not None
    return str(result.target._replace(version=result.ranges[0].releases) if len(result.ranges) == 1 else result.target)


def notes(sentences: Iterable[str]) -> Iterator[str]:
    for note in sentences:
        yield from wrap(note, "note: ")


def is_validations(key: str) -> bool:
    return key.startswith("val_")


def _table(
    phase: str, written: Mapping[str, Any], sent: Mapping[str, Any] | None, stages: Mapping[str, Distribution | None]
) -> Iterator[str]:
    values: dict[str, list[str]] = {}
    for key, value in written.items():
        if is_validations(key) == (phase == "validation"):
            section = key.rpartition(".")[0].removeprefix("val_kwargs").rpartition(".")[2].removeprefix("generation_")
            values.setdefault(parameter_of(key), []).append(short(value) + (section and f" in {section}"))
    sent = sent or {}
    rows = [[phase, "written", "sent", *stages]]
    for name in PARAMETERS:
        if name in values or name in sent or any(stage and name in stage.by_parameter() for stage in stages.values()):
            cells = [_cell(stage, name) for stage in stages.values()]
            rows.append([name, ", ".join(values.get(name, "-")), short(sent[name]) if name in sent else "-", *cells])
    yield from table(rows)
    yield ""


def _cell(stage: Distribution | None, name: str) -> str:
    parameter = PARAMETERS[name]
    if stage is None or parameter.step is None:
        return "-"
    if stage.greedy and not parameter.survives_greedy:
        return "greedy"
    match stage.by_parameter().get(name):
        case None:
            return "off"
        case KeptSet():
            return "replayed"
        case DividedLogprobs():
            return "after softmax"
        case step:
            return short(step.value)


def short(value: Any) -> str:
    text = spell(value)
    return text if len(text) <= CELL else f"{text[: CELL - 3]}..."
