"""Find the shell code that a command hands to a child process, wherever in the command the shell stands."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from rl_sampling.read.kinds import KINDS
from rl_sampling.read.shell.state import State
from rl_sampling.read.shell.words import Value, after_equals, known, spelled


class Child(NamedTuple):
    #: A script, or a string of code.
    code: Path | Value
    arguments: list[Value]
    #: What a wrapper such as `env` adds to its environment.
    variables: dict[str, Value]


def find(
    command: list[Value],
    state: State,
    piped: Value | None,
    located: Callable[[Value], Path | None],
    job_scripts: Mapping[str, str],
) -> Child | None:
    """Find the code that a command starts. `piped` is its here-document."""
    texts = [spelled(word) for word in command]
    shells = (at for at, text in enumerate(texts) if os.path.basename(text) in ("bash", "sh", "sbatch"))
    shell = 0 if texts[0].endswith(".sh") else next(shells, None)
    if shell is None:
        return None
    assigned = ((re.match(r"(\w+)=", spelled(word)), word) for word in command[:shell])
    variables = {name[1]: after_equals(word) for name, word in assigned if name}
    takes_code = "--wrap" if texts[shell] == "sbatch" else "-[a-z]*c"
    for at, text in enumerate(texts[shell:], shell):
        if re.fullmatch(takes_code, text) and command[at + 1 :]:
            return Child(command[at + 1], command[at + 3 :], variables)  # the word between is its $0
        if text.startswith("--wrap="):
            return Child(after_equals(command[at]), [], variables)
        if variable := job_scripts.get(os.path.basename(text)):
            return Child(state.get(variable), [], variables)
        if KINDS.get(os.path.splitext(text)[1]) == "shell":
            file = located(command[at])
            submits_itself = file and str(file.absolute()) == known(state.get("0"))
            return Child(file, command[at + 1 :], variables) if file and not submits_itself else None
    return Child(piped, [], variables) if piped else None
