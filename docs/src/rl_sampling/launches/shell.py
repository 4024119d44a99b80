"""The launches of a shell script, with what the script's flow and the command line add to them."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.registry import IN_TURN, flag_names
from rl_sampling.launches import others, programs, servers
from rl_sampling.launches.given import Given
from rl_sampling.model.parameters import parameter_of
from rl_sampling.read import arguments
from rl_sampling.read.document import COMMAND_LINE, Unknown
from rl_sampling.read.inheritance import Files
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch, ServerCommand
from rl_sampling.read.overrides import Override
from rl_sampling.read.shell.command import MENTIONING, Command
from rl_sampling.read.shell.interpreter import commands
from rl_sampling.read.shell.words import Text
from rl_sampling.read.strays import TELLING

_JOB_SCRIPTS = [job for framework in IN_TURN for job in framework.signs.job_scripts]
_NOT_FOLLOWED = Unknown("part of a launch that the script does not reach, or builds in a way that is not followed")


def launches(files: Files, script: Path, given: Given, *, named: bool, code: bytes | None = None) -> list[Launch]:
    """List a script's launches. `code` is read in place of the file, as for a notebook's shell cells."""
    # A generic launcher gets all from its caller, so in a folder it is read only as far as it runs alone.
    is_launcher = not named and _is_generic_launcher(start_of(script))
    job_scripts = {job.name: job.variable for job in _JOB_SCRIPTS}
    words = [Text(word.text, word.place) for word in arguments.typed(given.words)]
    try:
        called = commands(script, words, os.environ, persist=not is_launcher, job_scripts=job_scripts, code=code)
        found = list(_distinct(files, script, called, given))
    except Unreadable:
        if named or _unfollowed(script):
            raise
        return []
    return [_settled(launch, given) for launch in found or ([] if is_launcher else _unfollowed(script))]


def _is_generic_launcher(text: bytes) -> bool:
    """Whether a script submits a framework's job script, and has no sampling setting of its own."""
    submitted = (job for job in _JOB_SCRIPTS if job.name.encode() in text)
    return any(not re.search(rf"\b({'|'.join(TELLING)}|{job.settings})\b".encode(), text) for job in submitted)


def _distinct(files: Files, script: Path, called: list[Command], given: Given) -> Iterator[Launch]:
    """Each different launch. Those after the script gives up count only if there is none before."""
    found: dict[tuple[str | None, ...], tuple[Command, list[Launch], list[Override]]] = {}
    cut_off: list[Override] = []
    started: list[ServerCommand] = []
    for command in called:
        if command.refusal and found and not next(iter(found.values()))[0].refusal:
            break
        key = command.folder, *(word.text for word in command.words)
        if key in found:
            cut_off = found[key][2]
        elif own := programs.launches(files, script, command, given) or _handed_on(script, command):
            cut_off = []
            found[key] = command, [replace(launch, servers=tuple(started)) for launch in own], cut_off
        elif (server := servers.server(command)) is not None:
            started, cut_off = [*started, server], []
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
    return [each for each in arguments.parse(command.words, flag_names).settings if parameter_of(each.name) in TELLING]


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
    if own := others.of_text(script, line, text.decode(errors="replace")):
        return own
    for framework in IN_TURN:
        if re.search(framework.signs.launch.encode(), text):
            return [Launch(framework.name, str(script), line).with_unknown(_NOT_FOLLOWED, str(script), line)]
    return []


def _settled(launch: Launch, given: Given) -> Launch:
    """Add the command line's overrides that give a value that is not known, and note those that are not passed on.

    A launch with flags takes no KEY=VALUE, so there that form always counts, as if the script had been edited.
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
