"""Metrics in JSON: one document with a list of rows, one row alone as in W&B's summary, or a row on each line."""

import json
from collections.abc import Iterator
from typing import Any

from rl_sampling.diagnose.history import SPELLINGS, Records
from rl_sampling.diagnose.lines import has_logprobs
from rl_sampling.diagnose.source import Opened
from rl_sampling.diagnose.wording import counted
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.registry import FRAMEWORKS

_SECTIONS = [each.logs.section for each in FRAMEWORKS.values() if each.logs.section]
#: In bytes: how far into a document a dump's keys are looked for.
_START = 2**20
_NAMES = {name.encode() for _, name in SPELLINGS.values()}


def read_document(source: Opened) -> Records:
    records, data = Records(source.file), b"".join(source.chunks())
    if has_logprobs(data[:_START]):
        raise Unreadable(source.file, "this is one JSON document; write a dump as JSON Lines, with one sample a line")
    if _has_figures(data):
        try:
            _add(records, json.loads(data))
        except (ValueError, RecursionError) as error:
            cause = "this is not whole JSON in UTF-8; if a crash cut it short, give an earlier copy or another log"
            raise Unreadable(source.file, cause, getattr(error, "lineno", None)) from None
    return records


def read_lines(source: Opened) -> Records:
    records, spoilt = Records(source.file), 0
    for line in _lines(source):
        try:
            _add(records, json.loads(line.decode(errors="replace")))
        except (ValueError, RecursionError):
            spoilt += 1
    if spoilt and not records.values:
        raise Unreadable(source.file, "no line with a metric is a whole JSON object")
    if spoilt:
        records.notes.append(f"Left out as not whole JSON, as after a crash: {counted(spoilt, 'line')}.")
    return records


def _lines(source: Opened) -> Iterator[bytes]:
    # Most JSON Lines in a run's folder are prompts and answers, which need not be parsed.
    for chunk in filter(_has_figures, source.chunks()):
        # A resumed job writes on after the NUL bytes that a crash left.
        yield from filter(bytes.strip, chunk.replace(b"\0", b"\n").splitlines())


def _has_figures(data: bytes) -> bool:
    return any(name in data for name in _NAMES)


def _add(records: Records, value: Any) -> None:
    if isinstance(value, list):
        for row in value:
            if isinstance(row, dict):
                _add(records, row)
    elif isinstance(value, dict):
        inner = next((value[key] for key in _SECTIONS if key in value), value)
        if isinstance(inner, list):
            _add(records, inner)
        else:
            records.add_row(inner if isinstance(inner, dict) else value, value)
