"""Read a folder, or the files that were named, into dumps' diagnoses and logs. One bad file stops no other."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rl_sampling.diagnose import kinds
from rl_sampling.diagnose.diagnosis import Diagnosis
from rl_sampling.diagnose.dump import diagnose_dump
from rl_sampling.diagnose.history import History, Records
from rl_sampling.diagnose.source import Advance, opened
from rl_sampling.diagnose.tokens import Tokens
from rl_sampling.errors import Unreadable


@dataclass
class Reading:
    dumps: list[Diagnosis] = field(default_factory=list)
    #: Every log, also those with no measure of the gap.
    logs: list[History] = field(default_factory=list)
    #: The files that cannot be read, with the error: those that are surely meant as dumps, and the others.
    bad_dumps: dict[Path, str] = field(default_factory=dict)
    bad_logs: dict[Path, str] = field(default_factory=dict)
    #: The dump that a plot would show, and its tokens.
    worst: tuple[Diagnosis, Tokens] | None = None


def read(files: Sequence[Path], advance: Advance) -> Reading:
    reading = Reading()
    logs: dict[Hashable, Records] = {}
    for file in files:
        errors = reading.bad_logs
        try:
            with opened(file, advance) as source:
                if kinds.is_dump(source):
                    errors = reading.bad_dumps if ".jsonl" in file.suffixes else reading.bad_logs
                    diagnosis, kept = diagnose_dump(source)
                    reading.dumps.append(diagnosis)
                    if not reading.worst or badness(diagnosis) > badness(reading.worst[0]):
                        reading.worst = diagnosis, kept.drawn
                else:
                    for records in kinds.records_in(source):
                        _join(logs, records)
        except Unreadable as error:
            errors[file] = str(error)
    reading.logs = [records.history() for records in logs.values()]
    return reading


def badness(diagnosis: Diagnosis) -> tuple[bool, float]:
    return not diagnosis.sound, diagnosis.size or 0


def _join(logs: dict[Hashable, Records], records: Records) -> None:
    key = (records.file.parent, records.part_of) if records.part_of else id(records)
    if key in logs:
        logs[key].extend(records)
    else:
        logs[key] = records
