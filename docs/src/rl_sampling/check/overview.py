"""The results of a folder as text: each cause once, the real ones first, then what passed and a count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rl_sampling.check.findings import VERDICTS, Verdict
from rl_sampling.check.report import Report, explained, is_validations, notes, place, short, title
from rl_sampling.check.result import Described, Result
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.terminal import printable, wrap

#: The order in which findings are listed.
_URGENCY: tuple[Verdict, ...] = ("fails", "mismatch", "ignored", "unchecked")
#: The most launches that are listed for one cause, and the most sets of values that passed.
#: The JSON has them all.
MOST_LISTED = 10
#: These are shown even where they are off.
_ALWAYS_SHOWN = ("temperature", "top_p", "top_k")


def causes(report: Report, results: Sequence[Result]) -> Iterator[str]:
    """List each different finding once, under the launches that have it."""
    shared: defaultdict[tuple[str, ...], list[tuple[Result, Described]]] = defaultdict(list)
    for result in results:
        for finding in result.findings:
            shared[finding.verdict, finding.id, finding.key, finding.message, finding.fix].append((result, finding))
    for group in sorted(shared.values(), key=lambda group: (_URGENCY.index(group[0][1].verdict), -len(group))):
        first = group[0][1]
        is_one_place = len({(finding.file, finding.line) for _, finding in group}) == 1
        rows = []
        for result, finding in group:
            is_elsewhere = not is_one_place and (finding.file, finding.line) != (result.file, result.line)
            source = printable(f" (from {place(finding.file, finding.line)})") if is_elsewhere else ""
            rows.append((f"{title(result)}: {report.verdict(result.verdict)}{source}", _values(result)))
        yield from _listed(rows)
        yield from explained(first if is_one_place else first._replace(file=None, line=None))
        yield ""


def passed(results: Sequence[Result]) -> Iterator[str]:
    """Count the launches that are `ok` by their values, the commonest first."""
    counts = Counter(_values(result) or "the defaults" for result in results if result.verdict == "ok")
    for values, number in counts.most_common(MOST_LISTED):
        yield from wrap(values, f"{number} ok with ")


def remarks(results: Sequence[Result]) -> Iterator[str]:
    """Say once where each release came from, and each note with the first file that has it."""
    for origin in dict.fromkeys(result.release_from for result in results if result.release_from):
        yield from wrap(origin, "release: ")
    files: defaultdict[str, list[str | None]] = defaultdict(list)
    for result in results:
        for note in result.notes:
            files[note].append(result.file)
    yield from notes(
        f"{note} ({first}{f' and {len(rest)} more' if rest else ''})" for note, (first, *rest) in files.items()
    )


def left_out(shipped: int) -> Iterator[str]:
    if shipped:
        yield from notes([f"Examples and tests that came with a framework's copy: {shipped}. Name any to check it."])


def count(report: Report, results: Iterable[Result], unreadable: int) -> str:
    counts = Counter(result.verdict for result in results)
    order = sorted(VERDICTS, key=lambda verdict: (verdict != "ok", verdict == "skipped"))
    parts = [f"{counts[verdict]} {report.verdict(verdict)}" for verdict in order if counts[verdict]]
    parts += [f"{unreadable} unreadable"] if unreadable else []
    total = counts.total() + unreadable
    return f"{total} config{'s' * (total != 1)}: {', '.join(parts)}"


def _listed(rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    """List launches, given each one's line and values. Those with the same values stand together, above them."""
    rows = list(dict.fromkeys(rows))  # one line may launch many times
    by_values: defaultdict[str, list[str]] = defaultdict(list)
    for line, values in rows[:MOST_LISTED]:
        by_values[values].append(line)
    for values, lines in by_values.items():
        yield from lines
        yield from wrap(values, "  written: ")
    if rest := rows[MOST_LISTED:]:
        yield f"and {len(rest)} more, which --format json lists"


def _values(result: Result) -> str:
    """Give the written values in a line, without those of the rarer parameters that are off."""
    shown = {key: value for key, value in result.written.items() if _is_worth_showing(parameter_of(key), value)}
    training = ", ".join(f"{key} {short(value)}" for key, value in shown.items() if not is_validations(key))
    validation = ", ".join(f"{parameter_of(key)} {short(value)}" for key, value in shown.items() if is_validations(key))
    if result.only_samples and training and not result.validation:
        return f"{training}; no training"
    if result.validation and result.validation.applied.greedy:
        return f"{training}; greedy validation"
    validates_otherwise = result.validation is not None or result.training is None
    return f"{training}; in validation {validation}" if validation and validates_otherwise else training


def _is_worth_showing(name: str, value: object) -> bool:
    return name in _ALWAYS_SHOWN or (name in PARAMETERS and value not in (None, PARAMETERS[name].neutral))
