"""The launches of a shell script. Each of its commands is a launch, a server, a leftover, or none of these."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.registry import IN_TURN, flag_names
from rl_sampling.launches import edits, leftovers, programs, servers
from rl_sampling.launches.given import Given
from rl_sampling.model.parameters import parameter_of
from rl_sampling.read import arguments, pip
from rl_sampling.read.document import COMMAND_LINE
from rl_sampling.read.inheritance import Files
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch, ServerCommand
from rl_sampling.read.overrides import Override
from rl_sampling.read.shell.command import Caller, Command, Overwrite
from rl_sampling.read.shell.interpreter import follow
from rl_sampling.read.shell.words import Text, spelled
from rl_sampling.read.strays import TELLING

_JOB_SCRIPTS = [job for framework in IN_TURN for job in framework.signs.job_scripts]
_PROGRAMS = (*programs.COMMANDS, "vllm", "sglang", "pip", "pip3", "wandb", "hf")


def launches(files: Files, script: Path, given: Given, *, named: bool, code: bytes | None = None) -> list[Launch]:
    """List a script's launches, and a launch of which nothing is known for each command that may start another.

    :param code: Is read in place of the file, as for a notebook's shell cells.
    """
    text = (start_of(script) if code is None else code).decode(errors="replace")
    ledger = _Ledger(files, script, given)
    # A generic launcher gets all from its caller, so in a folder it is read only as far as it runs alone.
    is_launcher = not named and _is_generic_launcher(text)
    caller = Caller(ledger.take, _PROGRAMS, {job.name: job.variable for job in _JOB_SCRIPTS}, persists=not is_launcher)
    caller = caller._replace(calls_functions=lambda: leftovers.shows_launch(text))
    words = [Text(word.text, word.place) for word in arguments.typed(given.words)]
    try:
        follow(script, words, dict(os.environ), caller, code)
    except Unreadable:
        if named or ledger.started or leftovers.is_about_launches(script, text):
            raise
        return []
    started = ledger.reached()
    found = [launch for each in started for launch in each.launches(given, is_alone=not started[1:])]
    if is_launcher and not found:
        return []
    left = ledger.left
    if left and not found and not leftovers.is_about_launches(script, text):
        left = [command for command in left if named and not command.sets_up]
    found += leftovers.launches(script, left)
    return found or leftovers.in_text(script, text)


def _is_generic_launcher(text: str) -> bool:
    """Whether a script submits a framework's job script, and has no sampling setting of its own."""
    submitted = (job for job in _JOB_SCRIPTS if job.name in text)
    return any(not re.search(rf"\b({'|'.join(TELLING)}|{job.settings})\b", text) for job in submitted)


@dataclass
class _Started:
    """One command's launches, and the settings that stand after its end."""

    command: Command
    own: list[Launch]
    cut_off: list[Override] = field(default_factory=list)
    #: What is written while it may be running, for each time that it is started.
    later: list[Sequence[Overwrite]] = field(default_factory=list)

    def launches(self, given: Given, *, is_alone: bool) -> Iterator[Launch]:
        notes, refusal, doubt = [], self.command.refusal, self.command.doubt
        if refusal:
            notes.append(f"Called like this, the script exits on line {refusal.line}. It was read on from there.")
        if doubt and not is_alone:
            notes.append(f"Whether this launch happens is {arguments.unknown(doubt, self.command.place).reason}.")
        later = dict.fromkeys(chain.from_iterable(self.later))
        for own in self.own:
            launch = edits.applied(own, later, given.configs)
            launch = replace(launch, cut_off=tuple(dict.fromkeys(self.cut_off)), notes=(*launch.notes, *notes))
            yield _settled(launch, given)


class _Ledger:
    """Accounts for a script's commands, in their order."""

    def __init__(self, files: Files, script: Path, given: Given) -> None:
        self._files, self._script, self._given = files, script, given
        #: Each different launch.
        self.started: dict[object, _Started] = {}
        #: The commands that may start a launch which was not followed.
        self.left: list[Command] = []
        self._servers: tuple[ServerCommand, ...] = ()
        self._requirements: tuple[str, ...] = ()
        #: Where the settings go that are cut off from the last program.
        self._cut_off: list[Override] = []

    def take(self, command: Command) -> bool:
        """Account for a command, and say whether it is a launch or a server, which write none of their own files."""
        self._requirements += tuple(pip.requirements([word.text for word in command.words]))
        if command.unread:
            self.left.append(command)
        if own := programs.launches(self._files, self._script, command, self._given):
            self._start(command, own)
            if own[0].form != "overrides" and own[0].program and (more := leftovers.spawned(own[0].program)):
                self.left.append(command._replace(unread=more))
        elif server := servers.server(command):
            self._servers, self._cut_off = (*(each for each in self._servers if each != server), server), []
        elif settings := _cut_off(command):
            self._cut_off += settings
        else:
            if programs.entry_of(command) is not None:  # what is cut off from here on was meant for this one
                self._cut_off = []
            if not command.unread and (unread := leftovers.suspicion(self._script, command)):
                self.left.append(command._replace(unread=unread))
            return False
        return True

    def _start(self, command: Command, own: list[Launch]) -> None:
        settled = [*self._given.configs, *(draft.path for draft in command.drafts.values())]
        own = [edits.applied(launch, command.changes, settled) for launch in own]
        own = [replace(each, servers=self._servers, requirements=self._requirements) for each in own]
        words = tuple((word.text, word.gap is None) for word in command.words)
        variables = repr(command.environment)
        unknown = tuple((len(each.unknown), len(each.own_code)) for each in own)
        drafts = tuple(spelled(draft.text) for draft in command.drafts.values())
        key = command.folder, words, variables, drafts, unknown, self._servers, frozenset(self._requirements)
        started = self.started.setdefault(key, _Started(command, own))
        started.later += command.later
        self._cut_off = started.cut_off
        # What was run for its variables is accounted for by the variables that it left unknown.
        self.left = [each for each in self.left if not each.sets_up]

    def reached(self) -> list[_Started]:
        """List the launches. Those after a file gives up count only if that file has none before."""
        started = self.started.values()
        finished = {each.command.place.file for each in started if not each.command.refusal}
        return [each for each in started if not each.command.refusal or each.command.refusal.file not in finished]


def _cut_off(command: Command) -> list[Override]:
    """The sampling settings of a command that is nothing but settings."""
    if not command.words or not re.match(r"--\w|[+~]*\w+\.[\w.]+=", command.words[0].text):
        return []
    return [each for each in arguments.parse(command.words, flag_names).settings if parameter_of(each.name) in TELLING]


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
