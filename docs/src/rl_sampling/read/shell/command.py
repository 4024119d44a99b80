"""One command that a script would run, with what is known of its surroundings."""

from collections.abc import Mapping
from typing import NamedTuple

from rl_sampling.read.environment import Environment
from rl_sampling.read.shell.words import Gap, Place, Word

#: Commands that take another command's text without running it.
MENTIONING = ("echo", "printf", "grep", "pgrep", "pkill", "which", "cp", "mv", "cat", "chmod", "git", "sed", "test")


class Command(NamedTuple):
    words: list[Word]
    #: The line of the named script that leads to the command.
    line: int | None
    #: The working directory, if it is known.
    folder: str | None
    #: The undecided branch that the command is in.
    doubt: Gap | None
    #: Where the script, called as it was, gives up before this command.
    refusal: Place | None
    environment: Environment
    #: The configs that the script has written to.
    written: Mapping[str, Place]
