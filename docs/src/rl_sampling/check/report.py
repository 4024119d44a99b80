"""Results as text."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rl_sampling.check.findings import VERDICTS
from rl_sampling.check.launch import parameter
from rl_sampling.check.result import Result
from rl_sampling.params import NEUTRAL, SAMPLING_KEYS, spell

WIDTH = 80
_COLOURS = {"ok": 32, "skipped": 2, "unchecked": 33, "ignored": 33, "mismatch": 31, "fails": 31}


def printable(text: str) -> str:
    """Keep control characters in a user's text from acting on the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


class Report:
    def __init__(self, colour: bool) -> None:
        self.colour = colour

    def full(self, result: Result) -> Iterator[str]:
        """Every stage of every key, then the verdict."""
        yield _title(result)
        if result["verdict"] == "skipped":
            yield f"{self._verdict('skipped')}: no generation settings"
            return
        yield ""
        yield from _stages("training", result, result, ("sent", "applied", "reported", "scored"))
        if result["validation"]:
            yield from _stages("validation", result, result["validation"], ("sent", "applied"))
        yield f"verdict: {self._verdict(result['verdict'])}"
        yield from self._findings(result)
        yield from _notes(result["notes"])

    def brief(self, result: Result) -> Iterator[str]:
        """The findings alone."""
        if result["findings"]:
            yield f"{_title(result)}: {self._verdict(result['verdict'])}"
            yield from self._findings(result)
            yield ""

    def paths(self, results: Sequence[Result]) -> Iterator[str]:
        """One config on every path."""
        yield printable(results[0]["file"] or "command line")
        yield ""
        width = max(len(result["target"]) for result in results)
        for result in results:
            yield f"{result['target']:{width}}  {self._verdict(result['verdict'])}"
        for result in results:
            if result["findings"]:
                yield ""
                yield result["target"]
                yield from self._findings(result)
        yield from _notes(list(dict.fromkeys(note for result in results for note in result["notes"])))

    def summary(self, results: Sequence[Result], unreadable: int) -> str:
        counts = Counter(result["verdict"] for result in results)
        parts = [f"{counts[v]} {self._verdict(v)}" for v in ("ok", *VERDICTS, "skipped") if counts[v]]
        parts += [f"{unreadable} unreadable"] if unreadable else []
        total = len(results) + unreadable
        return f"{total} config{'s' * (total != 1)}: {', '.join(parts)}"

    def _findings(self, result: Result) -> Iterator[str]:
        for finding in result["findings"]:
            place = ":".join(str(part) for part in (finding["file"], finding["line"]) if part)
            yield printable(f"[{finding['id']}] {finding['key']}{f' ({place})' if place else ''}")
            if finding["verdict"] == "fails":  # upstream's words stay on one line, to be searched for
                yield printable(f"  {finding['message']}")
            else:
                yield from _wrap(finding["message"], "  ")
            yield printable(f"  fix: {finding['fix']}")
            yield f"  see: {finding['doc']}"

    def _verdict(self, verdict: str) -> str:
        return f"\x1b[{_COLOURS[verdict]}m{verdict}\x1b[0m" if self.colour else verdict


def _title(result: Result) -> str:
    return printable(" on ".join(filter(None, [result["file"], result["target"]])))


def _notes(notes: Sequence[str]) -> Iterator[str]:
    for note in notes:
        yield from _wrap(note, "note: ")


def _wrap(text: str, first: str) -> list[str]:
    indent = " " * len(first)
    return textwrap.wrap(printable(text), WIDTH, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False)


def _stages(title: str, result: Result, phase: Result, stages: Sequence[str]) -> Iterator[str]:
    written: dict[str, list[str]] = {}
    for key, value in result["written"].items():
        if key.startswith("val_") == (title == "validation"):
            inside = key.startswith("generation_kwargs")
            written.setdefault(parameter(key), []).append(spell(value) + " in kwargs" * inside)
    rows = [[title, "written", *stages]]
    for key in SAMPLING_KEYS:
        if key in written or any(key in (phase[stage] or ()) for stage in stages):
            cells = [_cell(stage, phase[stage], key) for stage in stages]
            rows.append([key, ", ".join(written.get(key, "-")), *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield printable("  ".join(map(str.ljust, row, widths)).rstrip())
    yield ""


def _cell(stage: str, values: dict[str, Any] | None, key: str) -> str:
    if values is None or (stage != "sent" and key not in NEUTRAL):
        return "-"
    if stage != "sent" and values.get("top_k") == 1 and key != "repetition_penalty":
        return "greedy"
    if key in values:
        return spell(values[key])
    if "kept_set" in values and key in ("top_k", "top_p", "min_p"):
        return "replayed"
    if "logprobs_divided_by" in values and key == "temperature":
        return "after softmax"
    return "-" if stage == "sent" else "off"
