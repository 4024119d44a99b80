"""Metrics in what a run printed, among prefixes, colours, progress bars and whatever else."""

import re
from collections.abc import Iterator

import numpy as np

from rl_sampling.diagnose.history import Records
from rl_sampling.diagnose.source import Opened
from rl_sampling.frameworks.logs import Logs
from rl_sampling.frameworks.registry import FRAMEWORKS

#: What follows a name: perhaps a quote, a colon, perhaps a wrapper such as `np.float64(`, a number, and its end. A
#: number with no end may have been cut short by a crash.
_VALUE = re.compile(
    rb"""['"]?: *['"]?(?:[\w.]+\()?(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan))(?=[\s'",)}\x1b])""", re.IGNORECASE
)
_NAME_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/")


def read(source: Opened) -> Records:
    readers = [_Reader(Records(source.file), framework.logs) for framework in FRAMEWORKS.values()]
    for chunk in source.chunks():
        lines = chunk.replace(b"\r", b"\n") + b"\n" if chunk else b""
        for reader in readers:
            reader.feed(lines)
        # Once one framework's figures show, the others' need not be looked for.
        readers = [reader for reader in readers if reader.records.values] or readers
    return max(readers, key=lambda reader: sum(map(len, reader.records.values.values()))).finished()


class _Reader:
    """Finds one framework's figures. Until the end, the `steps` of its records are the offsets of their lines."""

    def __init__(self, records: Records, logs: Logs) -> None:
        self.records, self._logs = records, logs
        labels = {name: name for name in logs.logged} | dict(logs.console.labels)
        self._labels = {label.encode(): name for label, name in labels.items()}
        self._step = re.compile(logs.console.step.encode()) if logs.console.step else None
        #: The offset of each line that states a step, and the step.
        self._marks: list[tuple[int, int]] = [(-1, -1)]
        self._offset = 0

    def feed(self, text: bytes) -> None:
        for label, name in self._labels.items():
            for start, value in self._figures(text, label):
                self.records.add(name, self._offset + text.rfind(b"\n", 0, start) + 1, value)
        for mark in self._step.finditer(text) if self._step else ():
            self._marks.append((self._offset + text.rfind(b"\n", 0, mark.start()) + 1, int(mark[1][:15])))
        self._offset += len(text)

    def finished(self) -> Records:
        """Give each figure the step that was last stated, if those steps can be believed."""
        offsets, stated = np.array(self._marks).T
        steps = {
            name: stated[np.searchsorted(offsets, lines, side="right") - 1]
            for name, lines in self.records.steps.items()
        }
        sure = self._logs.console.step_is_sure
        self.records.has_steps = all(each[0] >= 0 and (sure or (np.diff(each) > 0).all()) for each in steps.values())
        if self.records.has_steps:
            self.records.steps.update({name: each.tolist() for name, each in steps.items()})
        return self.records

    def _figures(self, text: bytes, label: bytes) -> Iterator[tuple[int, float]]:
        # `find` skips through a long text several times faster than a regular expression does.
        start = text.find(label)
        while start >= 0:
            end = start + len(label)
            if (match := _VALUE.match(text, end)) and self._stands_alone(text, start):
                yield start, float(match[1])
            start = text.find(label, end)

    def _stands_alone(self, text: bytes, start: int) -> bool:
        """Whether a name is not the end of another, such as an evaluation's."""
        prefix = self._logs.prefix.encode()
        return text[start - 1] not in _NAME_BYTES or bool(prefix and text.endswith(prefix, 0, start))
