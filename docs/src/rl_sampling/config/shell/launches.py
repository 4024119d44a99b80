"""The launches of a shell script, with what the script's flow and the command line add to them."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rl_sampling.config import arguments
from rl_sampling.config.document import COMMAND_LINE, Leaf, Unknown
from rl_sampling.config.folders import start_of
from rl_sampling.config.inheritance import Files
from rl_sampling.config.inputs import Given
from rl_sampling.config.launch import Launch
from rl_sampling.config.overrides import Override
from rl_sampling.config.shell import programs
from rl_sampling.config.shell.interpreter import MENTIONING, Command, commands
from rl_sampling.config.shell.words import Text
from rl_sampling.config.strays import TELLING
from rl_sampling.errors import Unreadable
from rl_sampling.parameters import parameter_of

#: Text by which a script shows a launch, even where that cannot be followed.
_SIGNS = {
    "verl": rb"actor_rollout_ref\.[\w.]{1,99}=|-m +verl\.trainer\.main_ppo",
    "nemo-rl": rb"policy\.generation\.[\w.]{1,99}=|examples/(nemo_gym/)?run_grpo\w*\.py +[-\\]",
    "trl": rb"--num_generations|\btrl +(grpo|rloo)",
}
_OWN_SETTINGS = re.compile(rf"\b({'|'.join(TELLING)}|generation\.backend)\b".encode())
_NOT_FOLLOWED = Unknown("part of a launch that the script does not reach, or builds in a way that is not followed")


def launches(files: Files, script: Path, given: Given, named: bool) -> list[Launch]:
    # NeMo-RL's Slurm launchers get all from their caller, so in a folder they are read only as far as they run alone.
    text = start_of(script)
    is_launcher = not named and b"ray.sub" in text and not _OWN_SETTINGS.search(text)
    words = [Text(word.text, word.place) for word in arguments.typed(given.words)]
    try:
        found = list(_distinct(files, script, commands(script, words, os.environ, persist=not is_launcher), given))
    except Unreadable:
        if named or _unfollowed(script):
            raise
        return []
    return [_settled(launch, given) for launch in found or ([] if is_launcher else _unfollowed(script))]


def _distinct(files: Files, script: Path, called: list[Command], given: Given) -> Iterator[Launch]:
    """Each different launch. Those after the script gives up count only if there is none before."""
    found: dict[tuple[str | None, ...], tuple[Command, list[Launch], list[Override]]] = {}
    cut_off: list[Override] = []
    servers: list[tuple[Override, ...]] = []
    for command in called:
        if command.refusal and found and not next(iter(found.values()))[0].refusal:
            break
        key = command.folder, *(word.text for word in command.words)
        if key in found:
            cut_off = found[key][2]
        elif own := programs.launches(files, script, command, given) or _handed_on(script, command):
            cut_off = []
            found[key] = command, [replace(launch, servers=tuple(servers)) for launch in own], cut_off
        elif (flags := programs.vllm_server(command)) is not None:
            servers, cut_off = [*servers, flags], []
        elif settings := _cut_off(command):
            cut_off += settings
        elif programs.is_program(command):  # what is cut off from here on was meant for this one
            cut_off = []
    for command, own, cut_off in found.values():
        notes = []
        if command.refusal:
            notes.append(
                f"Called like this, the script exits on line {command.refusal.line}. It was read on from there."
            )
        if command.doubt and len(found) > 1:
            notes.append(f"Whether this launch happens is {command.doubt.reason}.")
        for launch in own:
            yield replace(launch, cut_off=tuple(dict.fromkeys(cut_off)), notes=(*launch.notes, *notes))


def _cut_off(command: Command) -> list[Override]:
    """The sampling settings of a command that is nothing but settings."""
    if not command.words or not re.match(r"--\w|[+~]*\w+\.[\w.]+=", command.words[0].text):
        return []
    return [each for each in arguments.parse(command.words).settings if parameter_of(each.name) in TELLING]


def _handed_on(script: Path, command: Command) -> list[Launch]:
    """The launch in a string of code that a command such as `ssh` or `tmux` runs elsewhere."""
    if not command.words or command.words[0].text in MENTIONING:
        return []
    strings = (word.text.encode(errors="replace") for word in command.words if " " in word.text)
    return next(filter(None, (_shown(script, command.line, text) for text in strings)), [])


def _unfollowed(script: Path) -> list[Launch]:
    """The launch that a script shows outside its comments and messages."""
    lines = enumerate(start_of(script).splitlines(), 1)
    code = ((number, line) for number, line in lines if not re.match(rb"\s*(#|echo )", line))
    return next(filter(None, (_shown(script, number, line) for number, line in code)), [])


def _shown(script: Path, line: int | None, text: bytes) -> list[Launch]:
    """The launch that a text is a sign of, with nothing known of it."""
    for framework, sign in _SIGNS.items():
        if re.search(sign, text):
            return [Launch(framework, str(script), line, unknown=(Leaf(_NOT_FOLLOWED, str(script), line),))]
    return []


def _settled(launch: Launch, given: Given) -> Launch:
    """An override that the script does not pass on counts only where it gives a value that is not known.

    TRL takes no KEY=VALUE, so for TRL that form always counts, as if the script had been edited.
    """
    last = {override.name: override for override in launch.overrides}
    for override in given.overrides:
        own = last.get(override.name)
        is_edit = launch.form == "keywords" or (launch.form == "flags" and str(override) in given.words)
        if is_edit or (own and own.unknown):
            prefix = "++" if launch.form == "overrides" else ""
            launch = replace(launch, overrides=(*launch.overrides, override._replace(prefix=prefix)))
        elif (own.file != COMMAND_LINE and own.text != override.text) if own else not launch.unknown:
            note = f'The script does not pass {override.name} on to this launch as its last value; "$@" would.'
            launch = replace(launch, notes=(*launch.notes, note))
    return launch
