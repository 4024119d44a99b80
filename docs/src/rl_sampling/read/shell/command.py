"""One command that a script would run, with what is known of its surroundings."""

import glob
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from rl_sampling.read.environment import Environment
from rl_sampling.read.shell.words import HOLE, Gap, Place, Value, Word

#: Programs that run Python code.
PYTHONS = r"python[\d.]*(?:\.sh)?|torchrun|accelerate|deepspeed|coverage"


@dataclass(frozen=True)
class Overwrite:
    """A file that the script writes to, or hands to a program that may."""

    #: An absolute path, unless it starts with a hole. A hole may stand for several folders.
    path: str
    place: Place
    #: The file that it is a copy of.
    original: str = ""

    def touches(self, file: str | os.PathLike[str]) -> bool:
        path = os.fspath(file) if HOLE in os.fspath(file) else os.path.realpath(file)
        if HOLE not in self.path:
            return path == self.path
        return path != self.original and fnmatchcase(path, glob.escape(self.path).replace(HOLE, "*"))


class Draft(NamedTuple):
    """A file whose whole text the script has written."""

    path: Path
    text: Value


class Command(NamedTuple):
    #: Those of a program, without the wrappers that are followed. There are none for unread code that is no program.
    words: list[Word]
    #: Where it is written, and the line of the named script that leads to it.
    place: Place
    line: int | None
    #: The working directory, if it is known.
    folder: str | None
    #: The undecided branch that the command is in.
    doubt: Gap | None
    #: Where the script, called as it was, gives up before this command.
    refusal: Place | None
    environment: Environment
    #: All that has been written before it.
    changes: Sequence[Overwrite]
    #: For each job in a queue or in the background that it is part of: what is written before that is known to end.
    #: These fill up as the rest of the script is followed.
    later: Sequence[Sequence[Overwrite]]
    #: Those of its arguments that name a draft.
    drafts: Mapping[str, Draft]
    #: What the script feeds it, with holes.
    input: str = ""
    #: Set where the command is code that was not read, and so may start anything.
    unread: Gap | None = None
    #: Whether that code is of a kind that is run for the variables that it sets.
    sets_up: bool = False

    def change_of(self, file: str | os.PathLike[str]) -> Overwrite | None:
        """Find the last write that may have been to a file."""
        return next((change for change in reversed(self.changes) if change.touches(file)), None)


class Caller(NamedTuple):
    """What the reader of a script is told by whoever wants its commands."""

    #: Takes each command, and says whether that is accounted for. Any other may write or run the files that it names.
    take: Callable[[Command], bool]
    #: Further programs that are well known, and so no wrapper and no function.
    programs: Collection[str] = ()
    #: Scripts that are not read, each with the variable whose code it runs.
    job_scripts: Mapping[str, str] = {}
    #: Whether reading goes on where the script gives up.
    persists: bool = True
    #: Asked about a file that only defines functions: whether each is followed, as if called with no arguments.
    calls_functions: Callable[[], bool] = lambda: False
