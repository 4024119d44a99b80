"""Follow a command that is a process of its own: through its wrappers, and into any shell code that it starts."""

import os
import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from rl_sampling.read.kinds import KINDS, is_shell_script, start_of
from rl_sampling.read.shell import handover, items, strangers, wrappers
from rl_sampling.read.shell.command import PYTHONS, Caller, Overwrite
from rl_sampling.read.shell.disk import Disk, code_in
from rl_sampling.read.shell.scope import Binding
from rl_sampling.read.shell.state import State, Status
from rl_sampling.read.shell.statements import Statements
from rl_sampling.read.shell.utilities import UTILITIES, Utility, is_utility
from rl_sampling.read.shell.words import HOLE, OUTSIDE, Gap, Place, Text, Value, array, output_of, spelled
from rl_sampling.read.strays import NAMED

SHELLS = ("bash", "sh", "dash", "ksh", "zsh")
#: Code that selects a toolchain. Like the rest of the machine's setup, it is taken to set no value of a launch.
SETUP = re.compile(
    r"activate\b|(conda|mamba|nvm)(\.sh|_setup)|bash(rc|_completion|_profile)|[/.]profile(\.d/| |$)"
    r"|(?i:ascend|cann)\S*set_?env|setvars\.sh|(bin|cargo)/env\b|(modules?|lmod)\S*/init/|setup-env\.sh"
)
_PYTHON = re.compile(PYTHONS)
#: A script that submits itself is followed so many times.
_MAX_OWN_COPIES = 2


class Children(Statements):
    def __init__(self, state: State, disk: Disk, caller: Caller) -> None:
        super().__init__(state, disk)
        self.caller = caller
        #: The files of the shells that are being followed.
        self._running: list[str] = []

    @abstractmethod
    def record(self, command: Sequence[Value], place: Place, unread: Gap | None = None) -> bool:
        """Hand a program to the caller, who may account for it. It is `unread` if it runs code that is not followed."""

    @abstractmethod
    def evaluate(self, code: Value, place: Place) -> Status:
        """Follow a string of code in this shell."""

    @abstractmethod
    def include(self, name: str, code: Value) -> Status:
        """Follow a file's code in this shell."""

    def process(self, command: Sequence[Value], place: Place) -> Status:
        if is_utility(command):
            return Utility(self.state, self.disk, command, place).run()
        self.in_subshell(partial(self._start, command, place))
        return None

    def knows(self, name: str) -> bool:
        """Whether a name is that of a well-known program."""
        is_listed = name in UTILITIES or name in SHELLS or name in self.caller.programs or name in wrappers.wrappers()
        return is_listed or _PYTHON.fullmatch(name) is not None

    def _start(self, command: Sequence[Value], place: Place) -> Status:
        name = os.path.basename(spelled(command[0]))
        wrapper = wrappers.wrappers().get(name)
        if is_utility(command):
            Utility(self.state, self.disk, command, place).run()
        elif name in SHELLS:
            self._shell(command, place)
        elif self._is_script(command[0]):
            self._start_script(command, command[0], command[1:], place)
        elif on_path := self._on_path(command[0], place):
            self._start_script(command, on_path, command[1:], place)
        elif wrapper and wrappers.starts_one(wrapper, command[1:]):
            with self.disk.job(is_child=False) if wrapper.detaches else nullcontext():
                self._wrapped(wrapper, command, place)
        else:
            self._stranger(command, place)
        return None

    def _is_script(self, word: Value) -> bool:
        text = spelled(word)
        if "=" in text or " " in text or _PYTHON.fullmatch(os.path.basename(text)):
            return False
        if kind := KINDS.get(os.path.splitext(text)[1]):
            return kind == "shell"
        found = self.disk.read(word) if "/" in text or HOLE in text else None
        if isinstance(found, Path):
            return is_shell_script(found)
        return isinstance(found, tuple) and re.match(r"#!.*sh\b", spelled(found)) is not None

    def _on_path(self, word: Value, place: Place) -> Value | None:
        """Find a shell script by its bare name, in a folder that the script has added to `PATH`."""
        scope, name = self.state.scope, spelled(word)
        if "PATH" not in scope.variables or "/" in name or self.knows(name):
            return None
        own = scope.inherited.get("PATH", "").split(":")
        added = (folder for folder in spelled(self.state.get("PATH")).split(":") if folder not in own)
        return next(filter(self._is_script, ((Text(f"{folder}/{name}", place),) for folder in added)), None)

    def _is_command(self, wrapper: wrappers.Wrapper, word: Value) -> bool:
        text = spelled(word)
        name = os.path.basename(text)
        if wrapper.takes == "script":
            return self._is_script(word) or ("=" not in text and self.disk.read(word) is not None)
        if wrapper.takes in ("strings", "items") and " " in text:
            return True
        # A utility's name is as likely that of a job or a container, and `exec` is a subcommand.
        is_vague = name == "exec" or (name in UTILITIES and wrapper.takes != "items")
        is_program = self.knows(name) and not is_vague and "=" not in text
        return is_program or text.endswith(".py") or self._is_script(word)

    def _wrapped(self, wrapper: wrappers.Wrapper, command: Sequence[Value], place: Place) -> None:
        scope = self.state.scope
        found = wrappers.unwrap(wrapper, command[1:], partial(self._is_command, wrapper))
        inner, code = found.command, found.value("runs")
        is_string = wrapper.takes == "strings" and bool(inner) and " " in spelled(inner[0])
        if code is None and (wrapper.takes == "code" or is_string):
            code, inner = array(inner) or None, []
        if code is None and not inner and (wrapper.marker or wrapper.takes == "code"):
            code, scope.input = scope.input, None
        script = code or (inner and wrapper.marker and self._code(inner[0])) or ()
        options = [*handover.in_comments(wrapper, script), *handover.in_environment(wrapper, scope, place)]
        options += found.options
        handover.hand_over(scope, self.disk, wrapper, options, place)
        if code is not None:
            self._child(None, array([code, *inner]) if inner else code, [], place)
        elif wrapper.takes in ("input", "items"):
            for each in items.commands(wrapper, found, command, scope.input, place):
                self.in_subshell(partial(self._item, each, place))
        elif wrapper.takes == "script" and not (inner and spelled(inner[0]).endswith(".py")):
            self._start_script(command, inner[0] if inner else (), inner[1:], place)
        elif inner and not spelled(inner[0]).endswith(".py"):
            self._start(inner, place)
        else:
            self._program(command, place)

    def _item(self, command: Sequence[Value], place: Place) -> Status:
        self.state.scope.input = None
        if " " in spelled(command[0]):
            return self._child(None, array(list(command)), [], place)
        return self._start(command, place)

    def _shell(self, command: Sequence[Value], place: Place) -> None:
        """Follow `bash` with its options."""
        rest, letters, options = list(command[1:]), "", []
        while rest and re.match("[-+]", text := spelled(rest[0])):
            del rest[0]
            if text in ("--", "-"):
                break
            letters += "" if text.startswith("--") else text[1:]
            if rest and re.fullmatch("[-+][a-z]*[oO]|--rcfile|--init-file", text):
                options.append(spelled(rest.pop(0)))
        if "n" in letters or (not rest and self.state.scope.input is None):
            self.state.scope.write((output_of(place),))
        elif set(letters) - set("cseuxvlioE") or set(options) - {"pipefail", "errexit", "nounset", "xtrace"}:
            self.record(command, place, Gap("a shell with options that are not followed", place))
        elif "c" in letters and rest:
            self._child(spelled(rest[1]) if rest[1:] else "bash", rest[0], rest[2:], place)
        elif rest and "s" not in letters:
            self._start_script(command, rest[0], rest[1:], place)
        else:
            code, self.state.scope.input = self.state.scope.input or (), None
            self._child(None, code, rest, place)

    def _code(self, name: Value) -> Value | None:
        found = self.disk.read(name)
        if isinstance(found, Path):
            return code_in(found)
        return found if isinstance(found, tuple) else None

    def _start_script(self, command: Sequence[Value], name: Value, arguments: Sequence[Value], place: Place) -> None:
        text = spelled(name)
        if variable := self.caller.job_scripts.get(os.path.basename(text)):
            self.state.scope.become_child(_may_be_exported(place))
            self._child(None, self.state.get(variable), [], place)
            return
        found = self.disk.read(name)
        if isinstance(found, Path):
            self.run_file(found, code_in(found), arguments, place)
        elif isinstance(found, tuple):
            self._child(self.disk.path(text).replace(HOLE, "_"), found, arguments, place)
        elif not self.is_setup(name):
            self.state.scope.forget(unread := unread_script(name, found, place))
            self.record(command, place, unread)

    def is_setup(self, name: Value) -> bool:
        """Whether a file selects a toolchain. It does not if the script wrote it, or if it has a sampling name."""
        if not SETUP.search(spelled(name)):
            return False
        found = self.disk.read(name)
        return found is None or (isinstance(found, Path) and not re.search(NAMED.encode(), start_of(found).lower()))

    def run_file(self, file: Path, code: Value, arguments: Sequence[Value], place: Place) -> Status:
        path = os.path.abspath(file)
        is_unsure = self.state.doubt is not None or self.state.scope.others is not None
        if self._running.count(path) >= _MAX_OWN_COPIES and (is_unsure or "#SBATCH" in spelled(code)):
            return None
        self._running.append(path)
        self._child(path, code, arguments, place, is_file=True)
        self._running.pop()
        return None

    def _child(
        self, name: str | None, code: Value, arguments: Sequence[Value], place: Place, *, is_file: bool = False
    ) -> Status:
        """Become a new shell, and follow its code."""
        state = self.state
        state.scope.become_child(_may_be_exported(place))
        state.scope.variables |= {
            "0": Binding((Text(name or "bash", OUTSIDE),)),
            "@": Binding(array(list(arguments))),
        }
        if state.scope.variables.get("BASH_ENV", Binding()).value:
            state.scope.forget(Gap("open to change by the file in $BASH_ENV", place))
        functions, state.functions, state.status = state.functions, 0, True
        if name and is_file:
            self.include(name, code)
        else:
            self.evaluate(code, place)
        state.functions = functions
        return None

    def _stranger(self, command: Sequence[Value], place: Place) -> None:
        """Account for a program that is not known. It may run any command or script that it is handed, in any way."""
        name = os.path.basename(spelled(command[0]))
        unread = Gap("open to change by a wrapper that is not followed", place)
        is_known = self.knows(name) or name.endswith(".py")
        starts = self._is_other_script if is_known else self._starts_code
        at = next((at for at in range(1, len(command)) if not _is_setting(command[at]) and starts(command[at])), None)
        if at is None:
            self._program(command, place)
        elif is_known or self._is_script(command[at]):
            if not self.record(command, place):
                self.state.scope.forget(unread)
                self.in_subshell(partial(self._start, [command[at], (unread,)], place))
                strangers.note_writes(self.disk, command, self.state.scope.input, place)
        else:
            self.state.scope.forget(unread)
            self._start(command[at:], place)

    def _starts_code(self, word: Value) -> bool:
        name = os.path.basename(spelled(word))
        return name in SHELLS or bool(_PYTHON.fullmatch(name)) or self._is_other_script(word)

    def _is_other_script(self, word: Value) -> bool:
        """Whether a word names a script on this disk that is not running already."""
        is_script = KINDS.get(os.path.splitext(spelled(word))[1]) == "shell"
        found = self.disk.read(word) if is_script else None
        return isinstance(found, Path) and os.path.abspath(found) not in self._running

    def _program(self, command: Sequence[Value], place: Place) -> None:
        if not self.record(command, place):
            strangers.note_writes(self.disk, command, self.state.scope.input, place)


def _is_setting(word: Value) -> bool:
    return isinstance(word[0], Text) and "=" in word[0].text


def _may_be_exported(place: Place) -> Gap:
    return Gap("exported or not, as only running can tell", place)


def unread_script(name: Value, found: object, place: Place) -> Gap:
    """Say why a script could not be read."""
    if isinstance(found, Overwrite):
        return Gap(f"a script that {found.place.seen_from(place)} writes to", place)
    if HOLE in spelled(name) or not name:
        return Gap("a script whose name only running can give", place)
    return Gap("a script that is not on this disk", place)
