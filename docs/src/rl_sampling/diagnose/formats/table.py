"""Metrics in CSV: W&B's export of a chart, whose columns are `RUN - METRIC`, or a run's history with plain names."""

import csv
import io
from collections import defaultdict

import numpy as np

from rl_sampling.diagnose.history import SPELLINGS, STEP_KEYS, Records
from rl_sampling.diagnose.source import Opened
from rl_sampling.diagnose.tokens import Floats, Mask
from rl_sampling.errors import Unreadable

_BETWEEN = " - "


def read(source: Opened) -> list[Records]:
    """Give the records of each run that has a column."""
    text = b"".join(source.chunks()).decode(errors="replace")
    if not any(spelling in text for spelling in SPELLINGS):
        return [Records(source.file)]
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    try:
        header, *rows = (row for row in reader if any(map(str.strip, row)))
    except csv.Error as error:
        raise Unreadable(source.file, f"this is not CSV: {error}", reader.line_num) from None
    runs: dict[str, dict[str, int]] = defaultdict(dict)
    for index, cell in enumerate(header):
        run, _, name = cell.strip().rpartition(_BETWEEN)
        runs[run][name] = index
    shared = runs[""]
    logging = {run: columns for run, columns in runs.items() if SPELLINGS.keys() & columns.keys()}
    if not logging or (len(header) == 1 and header[0] not in SPELLINGS):
        raise Unreadable(source.file, "the first line must name the columns", 1)
    if "Name" in shared:
        raise Unreadable(source.file, "this is a table of runs, with no steps; export a chart of the metric instead")
    whole = [row for row in rows if len(row) >= len(header)]
    found = [_records(source, run, shared | columns, whole) for run, columns in logging.items()]
    for place, records in enumerate(found, 1):
        if len(found) > 1:
            records.notes.append(f"This is run {place} of the {len(found)} in the file, from the left.")
        if len(whole) < len(rows):
            records.notes.append(f"Rows that lack cells, and were left out: {len(rows) - len(whole):,}.")
    return found


def _records(source: Opened, run: str, columns: dict[str, int], rows: list[list[str]]) -> Records:
    # W&B exports one chart at a time, so a run's figures are often in several files.
    records = Records(source.file, part_of=("table", run) if run else None)
    step_key = next((key for key in STEP_KEYS if key in columns), None)
    records.has_steps = step_key is not None
    steps = _numbers(source, step_key, rows, columns[step_key])[0] if step_key else np.arange(len(rows))
    order = np.argsort(steps, kind="stable")  # a spreadsheet may have sorted the rows by another column
    for spelling in SPELLINGS.keys() & columns.keys():
        values, filled = _numbers(source, spelling, rows, columns[spelling])
        kept = order[(filled & (np.abs(steps) < 2**53))[order]]
        records.steps[spelling], records.values[spelling] = steps[kept].astype(int).tolist(), values[kept].tolist()
    return records


def _numbers(source: Opened, name: str, rows: list[list[str]], column: int) -> tuple[Floats, Mask]:
    """Give a column's numbers, and which of its cells are not empty."""
    cells = [row[column].strip() for row in rows]
    try:
        return np.array([float(cell or "nan") for cell in cells]), np.fromiter(map(bool, cells), bool)
    except ValueError:
        cause = f"a value of {name} is not a number with a decimal point; give the file as it was exported"
        raise Unreadable(source.file, cause) from None
