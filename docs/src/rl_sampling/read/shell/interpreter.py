"""Follow a script, and find the programs that it would start and the code that could not be followed.

Nothing is passed over. A statement is followed, or it takes with it all that it could have changed.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.read.shell import arithmetic, assignments, grammar, handover, nodes, wrappers
from rl_sampling.read.shell.assignments import Assigned
from rl_sampling.read.shell.builtins import BUILTINS
from rl_sampling.read.shell.call import Call
from rl_sampling.read.shell.children import SETUP, Children, unread_script
from rl_sampling.read.shell.command import Caller, Command
from rl_sampling.read.shell.disk import Disk, as_code, code_in
from rl_sampling.read.shell.scope import Binding, EitherFunction, ShellFunction, ShellScope
from rl_sampling.read.shell.simple import DECLARING
from rl_sampling.read.shell.state import COMMAND, State, Status
from rl_sampling.read.shell.words import (
    HOLE,
    OUTSIDE,
    Gap,
    Place,
    Text,
    Value,
    arguments_of,
    array,
    fields,
    first_gap,
    opaque,
    output_of,
    spelled,
    uncounted,
)

#: Programs whose output is code that selects a toolchain, as in `eval "$(conda shell.bash hook)"`.
_SETUP_TOOLS = re.compile(r"conda|mamba|pyenv|spack|modulecmd|lmod|ssh-agent|brew|dircolors|shell\.bash")
#: How a function is named that may start a launch.
_STARTING = re.compile("train|run|launch|main|submit|start")
#: Text that means the same whether a shell reads it again or only splits it.
_PLAIN_CODE = re.compile(rf"[\w ./:+=@%,\[\]{HOLE}-]*")
#: So many undecided parts of one command's name or code are followed both ways.
_MAX_CHOICES = 4


def follow(
    script: Path, arguments: Sequence[Text], environment: Mapping[str, str], caller: Caller, code: bytes | None = None
) -> None:
    """Hand the caller each command that a script would run, apart from those that are known to start nothing.

    :param code: Is read in place of the file.
    """
    folder = Binding((Text(os.getcwd(), OUTSIDE),))
    shell = _Shell(
        script, State(str(script), ShellScope(environment, {"PWD": folder}), persists=caller.persists), caller
    )
    lines = code_in(script) if code is None else as_code(code, str(script))
    try:
        shell.in_subshell(partial(shell.start, lines, [(argument,) for argument in arguments]))
    except RecursionError:
        raise Unreadable(script, "nested too deeply, or it calls itself without end") from None


class _Shell(Children):
    def __init__(self, script: Path, state: State, caller: Caller) -> None:
        super().__init__(state, Disk(state, script), caller)
        self._script, self._file = script, str(script)
        self._line: int | None = None
        self._aliases: set[str] = set()
        #: The code of this shell's traps, each with whether it is sure to run.
        self._traps: list[tuple[Value, Place, Status]] = []
        self._choices = 0

    def start(self, code: Value, arguments: list[Value]) -> Status:
        """Follow the named script. One with a scheduler's comments is taken to be submitted from here."""
        scope, place = self.state.scope, Place(self._file, 1)
        scope.become_child(Gap("", place))
        for name in ("SLURM_SUBMIT_DIR", "PBS_O_WORKDIR", "LS_SUBCWD"):
            if name not in scope.inherited:
                scope.variables[name] = scope.variables["PWD"]
        for wrapper in wrappers.schedulers(spelled(code)):
            options = handover.in_comments(wrapper, code)
            handover.hand_over(scope, self.disk, wrapper._replace(inherits="all"), options, place)
        self.run_file(self._script, code, arguments, place)
        functions = _library_functions(grammar.parsed(code, in_file=True))
        for name in functions if functions and self.caller.calls_functions() else ():
            self.in_subshell(partial(self._call, [(Text(name, place),)], place))
        return None

    def in_subshell(self, body: Callable[[], Status]) -> Status:
        outer, self._traps = self._traps, []
        status = self.state.subshell(partial(self._with_traps, body))
        self._traps = outer
        return status

    def _with_traps(self, body: Callable[[], Status]) -> Status:
        status = self.state.landing(("exit", "return"), body)
        for code, place, is_sure in list(self._traps):
            self.state.status = status = None
            self.state.branch(is_sure, place, partial(self.evaluate, code, place), lambda: None)
        return status

    def include(self, name: str, code: Value) -> Status:
        state = self.state
        state.spend(len(code))
        with state.temporarily(["BASH_SOURCE"]):
            state.set("BASH_SOURCE", (Text(name, OUTSIDE), None, *state.get("BASH_SOURCE")))
            return self.run(grammar.parsed(code, in_file=True))

    def evaluate(self, code: Value, place: Place, *, sets_up: bool = False) -> Status:
        for at, piece in enumerate(code):
            is_first = not spelled(code[:at]).strip() if isinstance(piece, Gap) else False
            if isinstance(piece, Gap) and piece.options and (is_first or not _is_plain(piece)):
                return self._both_ways(code, at, partial(self.evaluate, place=place, sets_up=sets_up))
            if is_first and isinstance(piece, Gap):
                return self._lose(Gap("code that only running can give", place), sets_up=sets_up)
        return self.run(grammar.parsed(self.state.charged(code), in_file=False))

    def _both_ways(self, value: Value, at: int, follow: Callable[[Value], Status]) -> Status:
        """Follow a value with each of the two options of its gap at a position."""
        gap = first_gap(value[at:])
        if gap is None or self._choices >= _MAX_CHOICES:
            return follow((*value[:at], None, gap and opaque(gap), None, *value[at + 1 :]))
        one, other = (partial(follow, (*value[:at], *option, *value[at + 1 :])) for option in gap.options)
        self._choices += 1
        status = self.state.fork(gap, one, other)
        self._choices -= 1
        return status

    def broken(self, node: nodes.Broken) -> Status:
        if node.in_file:
            cause = "cannot be parsed as Bash from here on; is a quote or a block left open?"
            raise Unreadable(node.place.file, cause, node.place.line)
        return self._lose(Gap("code that cannot be parsed as Bash", node.place))

    def _lose(self, unread: Gap, *, sets_up: bool = False) -> Status:
        """Account for code that runs in this shell and is not followed. It may set any variable and start anything."""
        self.record((), unread.place, unread, sets_up=sets_up)
        self.state.scope.forget(Gap(f"open to change by {unread.reason}", unread.place))
        return None

    def record(
        self, command: Sequence[Value], place: Place, unread: Gap | None = None, *, sets_up: bool = False
    ) -> bool:
        state, scope = self.state, self.state.scope
        state.spend(len(scope.variables) // 10 + COMMAND)
        scope.write((output_of(place),))
        found = Command(
            words=arguments_of(filter(None, command), state.charged),
            place=place,
            line=self._line,
            folder=scope.folder,
            doubt=state.doubt,
            refusal=state.refusal,
            environment=scope.environment(),
            changes=self.disk.changes,
            later=self.disk.jobs,
            drafts=self.disk.drafts(command),
            input=spelled(scope.input or ()),
            unread=unread,
            sets_up=sets_up,
        )
        return bool(found.words or unread) and self.caller.take(found)

    def simple(self, node: nodes.Simple) -> Status:
        state, substitutions = self.state, self.substitutions
        arguments: list[Value | Assigned] = []
        for word in node.words:
            if isinstance(word, nodes.Assignment):
                arguments.append(assignments.expanded(self.words, word))
            else:
                arguments += self.words.arguments([word])
        state.spend(len(arguments))
        if not state.reached:
            return None
        if not arguments:
            for assignment in node.assignments:
                assignments.assign(state, assignments.expanded(self.words, assignment))
            return state.status if self.substitutions > substitutions else True
        if not node.assignments:
            return self._command(arguments, node)
        with state.temporarily(assignment.name for assignment in node.assignments):
            for assignment in node.assignments:
                assignments.declare(state, "export", [assignments.expanded(self.words, assignment)], node.place)
            return self._command(arguments, node)

    def _command(self, arguments: list[Value | Assigned], node: nodes.Simple) -> Status:
        if node.place.file == self._file:
            self._line = node.place.line
        plain = [each for each in arguments if not isinstance(each, Assigned)]
        name = spelled(plain[0])
        if len(plain) < len(arguments):
            is_followed = assignments.declare(self.state, name, arguments[1:], node.place)
            return is_followed or self._lose(Gap(f"a use of `{name}` that is not followed", node.place), sets_up=True)
        if name == "eval" and _is_setup(node):
            return True
        if name in self._aliases and self.state.scope.option("expand_aliases") is not False:
            return self._lose(Gap("an alias, which is not followed", node.place))
        return self._call(plain, node.place)

    def _call(self, command: Sequence[Value], place: Place) -> Status:
        if not command:
            return True
        for at, piece in enumerate(command[0]):
            if isinstance(piece, Gap) and piece.options:
                return self._both_ways(array(list(command)), at, lambda value: self._call(fields(value), place))
        return self._function(self.state.scope.functions.get(spelled(command[0])), command, place)

    def _function(
        self, function: ShellFunction | EitherFunction | None, command: Sequence[Value], place: Place
    ) -> Status:
        state = self.state
        if function is None:
            return self._builtin(command, place)
        if isinstance(function, EitherFunction):
            one, other = (partial(self._function, each, command, place) for each in function[1:])
            return state.fork(function.doubt, one, other)
        with state.temporarily(["@"]):
            state.set("@", array(list(command[1:])))
            return state.call(partial(self.run, function.body))

    def _builtin(self, command: Sequence[Value], place: Place) -> Status:
        state, name, rest = self.state, spelled(command[0]), command[1:]
        first = spelled(rest[0]) if rest else ""
        if name == "wait":
            self.disk.wait([*map(spelled, rest)])
        if name in BUILTINS:
            outcome = BUILTINS[name](Call(state, name, rest, place))
            if isinstance(outcome, str):
                return self._lose(Gap(f"a use of `{name}` that is not followed", place), sets_up=name != "coproc")
            return outcome
        match name:
            case "exit" | "return" | "break" | "continue":
                return self._jump(name, first, place)
            case "source" | ".":
                return self._source(rest[1:] if first == "--" else rest, place) if rest else False
            case "eval":
                return self.evaluate(array(list(rest[1:] if first == "--" else rest)), place, sets_up=True)
            case "command" | "builtin" if first in ("-v", "-V") or not rest:
                state.scope.write((output_of(place, is_word=True),))
            case "command" | "builtin":
                return self._builtin(rest[1:] if first in ("-p", "--") and rest[1:] else rest, place)
            case "exec":
                if rest:
                    self.process(command, place)
                    state.jump("exit", None)
            case "alias":
                self._aliases.update(spelled(word).partition("=")[0] for word in rest)
            case "trap":
                self._trap(rest[1:] if first == "--" else rest, place)
            case _:
                return self._program_or_function(command, place)
        return None

    def _program_or_function(self, command: Sequence[Value], place: Place) -> Status:
        """Follow a name that the script has not defined. Code that was not read may have, as a function."""
        name, scope = spelled(command[0]), self.state.scope
        status = self.process(command, place)
        is_new = re.fullmatch(r"\w+", name) and not self.knows(name)
        unread = Gap("a command that may be a function of code that was not read", place)
        if is_new and ("command_not_found_handle" in scope.functions or (scope.others and _STARTING.search(name))):
            self._lose(unread)
        elif (is_new and scope.others) or (not name.strip(HOLE) and uncounted([command[0]])):
            self.state.scope.forget(Gap(f"open to change by {unread.reason}", place))
        return status

    def _jump(self, name: str, argument: str, place: Place) -> Status:
        state, number = self.state, arithmetic.integer(argument)
        status = None if number is None else number % 256 == 0
        if name == "exit":
            if status is not False or not state.refuse(place):
                state.jump("exit", status if argument else state.status)
        elif name == "return":
            if state.functions or len(fields(state.get("BASH_SOURCE"))) > 1:
                state.jump("return", status if argument else state.status)
        elif state.loops and argument and not (number and number > 0):
            return self._lose(Gap(f"a use of `{name}` that is not followed", place))
        elif state.loops:
            state.jump("break" if name == "break" else "continue", True, min(number or 1, state.loops))
        return None

    def _source(self, arguments: Sequence[Value], place: Place) -> Status:
        state, name = self.state, arguments[0] if arguments else ()
        for at, piece in enumerate(name):
            if isinstance(piece, Gap) and piece.options and not piece.has_fields:
                return self._both_ways(name, at, lambda own: self._source([own, *arguments[1:]], place))
        if self.is_setup(name):
            return True
        found = self.disk.read(name)
        if isinstance(found, Path):
            body = partial(self.include, os.path.abspath(found), code_in(found))
        elif isinstance(found, tuple):
            body = partial(self._source_written, found, place)
        else:
            is_rewritten = found is not None and self.disk.located(spelled(name)) is not None
            return self._lose(unread_script(name, found, place), sets_up=not is_rewritten)
        with state.temporarily(["@"] if arguments[1:] else []):
            if arguments[1:]:
                state.set("@", array(list(arguments[1:])))
            return state.landing(("return",), body)

    def _source_written(self, code: Value, place: Place) -> Status:
        with self.state.temporarily(["BASH_SOURCE"]):
            self.state.set("BASH_SOURCE", (Text("", place), output_of(place), None, *self.state.get("BASH_SOURCE")))
            return self.evaluate(code, place, sets_up=True)

    def _trap(self, arguments: Sequence[Value], place: Place) -> None:
        """Have a trap's code followed at the end. What it sets between commands is never known."""
        signals = [spelled(word).upper() for word in arguments[1:]]
        if not signals or spelled(arguments[0]).startswith("-"):
            return
        self._traps.append((arguments[0], place, True if "EXIT" in signals and not self.state.doubt else None))
        if set(signals) - {"EXIT", "0"}:
            self.in_subshell(partial(self._distrust_changed, self.state.scope, arguments[0], place))

    def _distrust_changed(self, outer: ShellScope, code: Value, place: Place) -> Status:
        self.state.branch(None, place, partial(self.evaluate, code, place), lambda: None)
        for name, variable in self.state.scope.variables.items():
            if variable.value != outer.variable(name).value and name.isidentifier() and name != "PWD":
                outer.variables[name] = Binding((Gap("set by a trap", place),), variable.exported, "unfollowed")
        outer.others = self.state.scope.others
        return None


def _library_functions(program: nodes.Statement) -> list[str]:
    """List the functions of a file that does nothing but define them and set variables."""
    names = []
    for statement in program.statements if isinstance(program, nodes.Block) else ():
        match statement:
            case nodes.Definition(name):
                names.append(name)
            case nodes.Simple(words=[]):
                pass
            case nodes.Simple(words=[[Text(text)], *_]) if text in (*DECLARING, "set"):
                pass
            case _:
                return []
    return names


def _is_plain(gap: Gap) -> bool:
    inner = (piece for option in gap.options for piece in option if isinstance(piece, Gap))
    return all(_PLAIN_CODE.fullmatch(spelled(option)) for option in gap.options) and all(map(_is_plain, inner))


def _is_setup(node: nodes.Simple) -> bool:
    """Whether `eval` is given nothing but the output of a tool that selects a toolchain, or a variable for that."""
    match [part for word in node.words[1:] for part in word if not isinstance(part, Text) or part.text]:
        case [nodes.Expansion(name=name)]:
            return SETUP.search(name) is not None
        case [nodes.Substitution(nodes.Block([nodes.Simple() as tool] | [nodes.Redirected(nodes.Simple() as tool)]))]:
            start = (part.text for word in tool.words[:2] for part in word if isinstance(part, Text))
            return _SETUP_TOOLS.search(" ".join(start)) is not None
    return False
