"""Tell whether one command starts a framework's trainer, and with what.

No wrapper's options are parsed. The program is the first module or Python file after a word that can run one, so it is
found behind `ray job submit`, `uv run`, `accelerate launch`, `torchrun`, `srun` and any other.
"""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rl_sampling.frameworks.program import Program
from rl_sampling.frameworks.registry import IN_TURN, flag_names
from rl_sampling.launches import configs, others
from rl_sampling.launches.given import Given
from rl_sampling.read import arguments
from rl_sampling.read.inheritance import Files
from rl_sampling.read.launch import Launch
from rl_sampling.read.shell.command import MENTIONING, Command
from rl_sampling.read.shell.words import HOLE, Word

_COMMANDS = [name for framework in IN_TURN for name in framework.signs.commands]
_SECTIONS = tuple(f"{name}." for framework in IN_TURN for name in framework.signs.own_sections)
_RUNNERS = (r"python[\d.]*(\.sh)?", "torchrun", "accelerate", "deepspeed", "uv", "coverage", *_COMMANDS)
_RUNNER = re.compile(rf"(.*[/{HOLE}])?({'|'.join(_RUNNERS)})")
_RUNNER_MODULE = re.compile(r"torch\.|accelerate|deepspeed|coverage|debugpy|pdb")


def launches(files: Files, script: Path, command: Command, given: Given) -> list[Launch]:
    """List the launches of the first framework that is sure of a command, or else of the first that it looks like."""
    if own := others.of_command(files, script, command):
        return own
    at = None if not command.words or command.words[0].text in MENTIONING else _entry(command.words)
    if at is None:
        return []
    found = arguments.parse(command.words[at + 1 :], flag_names)
    flagged = (each.name for each in IN_TURN if each.signs.flags and found.flag(*each.signs.flags.telling))
    program = Program(
        script=script,
        command=command,
        entry=command.words[at],
        arguments=found,
        asked=given.framework,
        flagged=next(flagged, ""),
        given_config=given.config,
        framework_of=partial(_framework_of, files),
        load=partial(configs.launch_of, files),
    )
    questions = [each.signs.surely for each in IN_TURN] + [each.signs.probably for each in IN_TURN]
    return next(filter(None, (ask(program) for ask in questions)), [])


def _framework_of(files: Files, config: Path) -> str:
    own = files.own(config)
    return configs.framework_of(own, ()) if isinstance(own, dict) else ""


def is_program(command: Command) -> bool:
    """Whether a command starts a Python program, of any framework or none."""
    return bool(command.words) and _entry(command.words) is not None


def _entry(words: Sequence[Word]) -> int | None:
    """The position of the module, the Python file or a framework's subcommand."""
    texts = [word.text for word in words]
    runner = next((at for at, text in enumerate(texts) if _RUNNER.fullmatch(text)), None)
    if runner is None and texts[0].endswith(".py"):
        return 0
    if runner is None and "-m" not in texts and not any(text == HOLE for text in texts):
        return None
    for at in range((runner or 0) + 1, len(texts)):
        before, text = os.path.basename(texts[at - 1]), texts[at]
        if (
            before in _COMMANDS
            or text.endswith(".py")
            or (before in ("-m", "--module") and not _RUNNER_MODULE.match(text))
        ):
            return at
        if text.startswith(_SECTIONS):  # the last word that is no setting must be the program
            return next((i for i in reversed(range(at)) if not re.match(r"-|[^=]*=", texts[i])), None)
    return None
