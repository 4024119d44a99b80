"""The files that a script reads and writes. Nothing is ever written here; it is only noted."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import read_bytes
from rl_sampling.read.shell import paths, patterns
from rl_sampling.read.shell.command import Draft, Overwrite
from rl_sampling.read.shell.state import COMMAND, State
from rl_sampling.read.shell.words import HOLE, Gap, Place, Text, Value, after_equals, spelled

_MAX_MATCHES, _MAX_WILD_FOLDERS = 200, 2
#: The files that are taken to be the same where the script runs.
_CODE = re.compile(r"\.(sh|bash|slurm|sbatch|sub|pbs|lsf|job|env)\b")
_CARRIAGE_RETURN = re.compile(r"(?m)^(?![ \t]*#[^!\r]*\r?$).*\r")
_WINDOWS = (
    "this line ends in a carriage return, as Windows saves it. Bash would add that to the line's last word, and a "
    "backslash before it would not continue the command; save the file with Unix line ends, as dos2unix does"
)
_MARK = "starts with a byte order mark, which Bash would add to the first word; save it as UTF-8 without one"


class _Written(NamedTuple):
    change: Overwrite
    #: The unknown parts of its name. A name with the very same ones is the same file.
    gaps: tuple[Gap, ...]
    content: Value | None
    #: What has to hold for it to have been written.
    conditions: frozenset[object]


class _Job(NamedTuple):
    #: The writes that follow its start.
    later: list[Overwrite]
    #: How many jobs the shell that can wait for it is part of. None where no shell can, as for a job in a queue.
    owner: int | None


def as_code(data: bytes, file: str) -> Value:
    """Give a script's lines. One that Bash would misread for the way that it was saved is refused."""
    text = data.decode("utf-8-sig", errors="replace")
    if HOLE in text:
        raise Unreadable(file, "not UTF-8 text, or it holds a NUL byte")
    if "\r" in text and (found := _CARRIAGE_RETURN.search(text)):
        raise Unreadable(file, _WINDOWS, text.count("\n", 0, found.start()) + 1)
    if data.startswith(b"\xef\xbb\xbf") and not text.startswith(("#", "\n")):
        raise Unreadable(file, _MARK, 1)
    lines = text.removesuffix("\n").split("\n")
    return tuple([Text(f"{line}\n", Place(file, number)) for number, line in enumerate(lines, 1)])


def code_in(file: Path) -> Value:
    return as_code(read_bytes(file), str(file))


class Disk:
    def __init__(self, state: State, script: Path) -> None:
        self._state, self._script = state, script
        #: By path, the latest last.
        self._written: dict[tuple[str, tuple[Gap, ...]], _Written] = {}
        #: The jobs that are being followed, the innermost last, and those that the script has left running.
        self.jobs: tuple[list[Overwrite], ...] = ()
        self._running: list[_Job] = []

    @contextmanager
    def job(self, *, is_child: bool) -> Iterator[None]:
        """Follow code that goes on beside the rest of the script, and so may read what that writes."""
        outer = self.jobs
        job = _Job([], len(outer) if is_child else None)
        self.jobs = (*outer, job.later)
        yield
        self.jobs = outer
        self._running.append(job)

    def wait(self, arguments: Sequence[str]) -> None:
        """End the jobs that `wait` waits for. Each process that it names is taken for the latest that is left."""
        if self._state.doubt or "-n" in arguments:
            return
        children = [at for at, job in enumerate(self._running) if job.owner == len(self.jobs)]
        for at in reversed(children[-len(arguments) :]):
            del self._running[at]

    @property
    def changes(self) -> list[Overwrite]:
        self._state.spend(len(self._written) // 20)
        return [each.change for each in self._written.values() if each.change.path]

    def located(self, name: str) -> Path | None:
        return paths.located(name, self._state.scope.folder, self._script)

    def path(self, name: str) -> str:
        """Give the real path of the file or folder that a name means, whether or not it exists."""
        folder = self._state.scope.folder
        self._state.spend(COMMAND // 5)
        # With no file named, as in `cd $somewhere; git pull`, there is nothing to look for elsewhere.
        candidates = () if HOLE in name or not name.strip("./") else paths.candidates(name, folder, self._script)
        path = next(filter(os.path.exists, candidates), None) or paths.joined(folder, name)
        return path if HOLE in path else os.path.realpath(path)

    def write(self, name: Value, place: Place, content: Value | None = None, *, is_any: bool = False) -> None:
        """Note a write. One to a name whose ending is not known is taken for a log's, unless it `is_any` file's."""
        path = self.path(spelled(name))
        is_log = not is_any and HOLE in os.path.basename(path).rpartition(".")[2]
        self._note(
            path, _Written(Overwrite("" if is_log else path, place), _gaps(name), content, self._state.conditions)
        )

    def copy(self, original: Value, name: Value, place: Place) -> None:
        path = self.path(spelled(name))
        change = Overwrite(path, place, self.path(spelled(original)))
        if HOLE not in os.path.basename(path).rpartition(".")[2]:
            self._note(path, _Written(change, _gaps(name), self.text(original), self._state.conditions))

    def write_below(self, folder: Value, place: Place, original: Value = ()) -> None:
        """Note that any file below a folder may have been written."""
        path = f"{self.path(spelled(folder))}/{HOLE}"
        self._note(path, _Written(Overwrite(path, place, spelled(original)), (), None, frozenset()))

    def _note(self, path: str, written: _Written) -> None:
        self._written.pop((path, written.gaps), None)
        self._written[path, written.gaps] = written
        self._state.spend(len(self._running) // 20)
        for job in self._running if written.change.path else ():
            job.later.append(written.change)

    def read(self, name: Value) -> Value | Overwrite | Path | None:
        """Give what the script has put in a file, or the write that makes that unknown, or else the file itself."""
        text = spelled(name)
        if self._written:
            self._state.spend(len(self._written) // 20)
            key = self.path(text), _gaps(name)
            for own, written in reversed(self._written.items()):
                if own == key and written.content is not None and written.conditions <= self._state.conditions:
                    return written.content
                if own == key or (HOLE not in key[0] and written.change.touches(key[0])):
                    return written.change
        return self.located(text)

    def text(self, name: Value) -> Value | None:
        """Give a file's text if the script wrote it, or if it is a script. Data may differ where the script runs."""
        found = self.read(name)
        if isinstance(found, Path) and _CODE.search(found.name):
            with suppress(Unreadable):
                found = code_in(found)
        return self._state.charged(found) if isinstance(found, tuple) else None

    def drafts(self, command: Sequence[Value]) -> dict[str, Draft]:
        """Find the files that a command is given as its `--config`, if the script wrote their whole text."""
        found = {}
        for before, word in pairwise(command) if self._written else ():
            is_attached = spelled(word).startswith("--config=")
            name = after_equals(word) if is_attached else word
            if (is_attached or spelled(before) == "--config") and isinstance(text := self.read(name), tuple):
                found[spelled(name)] = Draft(Path(self.path(spelled(name)).replace(HOLE, "_")), text)
        return found

    def matching(self, field: Value) -> list[str]:
        """List the names that fit a pattern. There are none if the script may have added some, or if they are many."""
        pattern, folder = patterns.pattern_of(field), self._state.scope.folder
        if not pattern or not folder or sum(map(glob.has_magic, pattern.split("/"))) > _MAX_WILD_FOLDERS:
            return []
        self._state.spend(_MAX_MATCHES)
        whole = Overwrite(paths.joined(folder, re.sub(r"\[.*\]|[*?]", HOLE, pattern)), Place("", None))
        if any(whole.touches(change.path.replace(HOLE, "_")) for change in self.changes):
            return []
        for root in paths.candidates("", folder, self._script):
            if names := sorted(islice(glob.iglob(pattern, root_dir=root), _MAX_MATCHES + 1)):
                return names if len(names) <= _MAX_MATCHES else []
        return []


def _gaps(name: Value) -> tuple[Gap, ...]:
    return tuple(piece for piece in name if isinstance(piece, Gap))
