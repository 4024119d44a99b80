"""Tell whether one command starts a framework's trainer, and with what.

The program is the first module or Python file after a word that can run one, so it is found behind `uv run`,
`accelerate launch`, `torchrun` and any other, whatever their options.
"""

import os
import re
from collections.abc import Collection
from functools import cache, lru_cache, partial
from pathlib import Path

from rl_sampling.frameworks.program import Program
from rl_sampling.frameworks.registry import IN_TURN, flag_names
from rl_sampling.launches import configs, others, sources
from rl_sampling.launches.given import Given
from rl_sampling.read import arguments
from rl_sampling.read.inheritance import Files
from rl_sampling.read.launch import Launch
from rl_sampling.read.shell.command import PYTHONS, Command
from rl_sampling.read.shell.words import HOLE

COMMANDS = [name for framework in IN_TURN for name in framework.signs.commands]
_SECTIONS = tuple(f"{name}." for framework in IN_TURN for name in framework.signs.own_sections)
_RUNNERS = (PYTHONS, "uv", *COMMANDS)
_RUNNER = re.compile(rf"(.*[/{HOLE}])?({'|'.join(_RUNNERS)})")
_RUNNER_MODULE = re.compile(r"torch\.|accelerate|deepspeed|coverage|debugpy|pdb")


def launches(files: Files, script: Path, command: Command, given: Given) -> list[Launch]:
    """List the launches of the first framework that is sure of a command, or else of the first that it looks like."""
    if own := others.of_command(files, script, command):
        return own
    at = entry_of(command)
    if at is None:
        return []
    candidates = sources.candidates(command.words[at].text, command.folder, script)
    source = candidates[0] if len(candidates) == 1 else None
    found = arguments.parse(command.words[at + 1 :], cache(partial(_flag_names, source)))
    flagged = (each.name for each in IN_TURN if each.signs.flags and found.flag(*each.signs.flags.telling))
    program = Program(
        script=script,
        command=command,
        entry=command.words[at],
        file=source,
        has_namesakes=len(candidates) > 1,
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


def _flag_names(source: Path | None) -> Collection[str]:
    """List the frameworks' flags, and those that a program may add."""
    return {*flag_names(), *_declared(sources.text_of(source))}


@lru_cache(maxsize=16)
def _declared(code: str) -> set[str]:
    own = re.findall(r"""["']--([\w-]+)["']|^ +(\w+): """, code, re.MULTILINE)
    return {(flag or field).replace("-", "_") for flag, field in own}


def runs_unknown(command: Command) -> bool:
    """Whether a command runs Python on something of which not even the name is known."""
    texts = [word.text for word in command.words]
    if not texts or not _RUNNER.fullmatch(texts[0]) or entry_of(command) is not None:
        return False
    if "-c" in texts:
        return texts[texts.index("-c") + 1 :][:1] == [HOLE]
    return HOLE in texts and "-" not in texts and (os.path.basename(texts[0]) != "uv" or "run" in texts)


def entry_of(command: Command) -> int | None:
    """Give the position of the module, the Python file or a framework's subcommand."""
    texts = [word.text for word in command.words]
    if not texts:
        return None
    runner = next((at for at, text in enumerate(texts) if _RUNNER.fullmatch(text)), None)
    if runner is None and texts[0].endswith(".py"):
        return 0
    if runner is None and "-m" not in texts and not any(text == HOLE for text in texts):
        return None
    for at in range((runner or 0) + 1, len(texts)):
        before, text = os.path.basename(texts[at - 1]), texts[at]
        if (
            before in COMMANDS
            or text.endswith(".py")
            or (before in ("-m", "--module") and not _RUNNER_MODULE.match(text))
        ):
            return at
        if text.startswith(_SECTIONS):  # the last word that is no setting must be the program
            return next((i for i in reversed(range(at)) if not re.match(r"-|[^=]*=", texts[i])), None)
    return None
