"""Follow builtins, functions and the code that a script hands on, and collect every other command."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import read_bytes
from rl_sampling.read.shell import arithmetic, assignments, children, paths
from rl_sampling.read.shell.command import MENTIONING, Command
from rl_sampling.read.shell.expansion import UNREAD, Expander
from rl_sampling.read.shell.state import State, Status, Variables
from rl_sampling.read.shell.statements import Statements
from rl_sampling.read.shell.syntax import Script, field, parts
from rl_sampling.read.shell.words import (
    HOLE,
    OUTSIDE,
    Gap,
    Place,
    Text,
    Value,
    array,
    fields,
    known,
    spelled,
    uncounted,
    words,
)

#: Code that selects a toolchain. Like the rest of the machine's setup, it is taken to set no value of a launch.
_SETUP = re.compile(
    r"activate\b|(conda|mamba|nvm)(\.sh|_setup| shell)|bash(rc|_completion|_profile)|[/.]profile(\.d/| |$)"
    r"|(?i:ascend|cann)\S*set_?env|setvars\.sh|(bin|cargo)/env\b"
)


class _Function(NamedTuple):
    source: Script
    body: Node
    #: The undecided branch that defines it, and the definition that holds if that is not taken.
    doubt: Gap | None
    earlier: "_Function | None"


def commands(
    script: Path,
    arguments: Sequence[Text],
    environment: Mapping[str, str],
    *,
    persist: bool = True,
    job_scripts: Mapping[str, str] | None = None,
    code: bytes | None = None,
) -> list[Command]:
    """List the commands that a script would run.

    :param persist: Whether reading goes on where the script gives up.
    :param job_scripts: Scripts that are not read, each with the variable whose code it runs.
    """
    shell = _Shell(script, State(str(script), environment, persist), job_scripts or {})
    try:
        shell.start(script, [(argument,) for argument in arguments], code)
    except RecursionError:
        raise Unreadable(script, "nested too deeply, or it calls itself without end") from None
    return shell.commands


class _Shell(Statements):
    def __init__(self, script: Path, state: State, job_scripts: Mapping[str, str]) -> None:
        self.script, self.state, self._job_scripts = script, state, job_scripts
        self.words = Expander(Script(()), self.state, self._output)
        self.commands: list[Command] = []
        self._line: int | None = None
        self._functions: dict[str, _Function] = {}
        #: For each function that is being followed, the values that its local variables hide.
        self._hidden: list[Variables] = []

    def start(self, script: Path, arguments: list[Value], code: bytes | None = None) -> None:
        self.state.variables |= {"0": (Text(str(script.absolute()), OUTSIDE),), "@": array(arguments)}
        self._read(script, code)

    def _read(self, script: Path, code: bytes | None = None) -> Status:
        data = read_bytes(script) if code is None else code
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="replace"))
        if HOLE in text:
            raise Unreadable(script, "not UTF-8 text")
        lines = (Text(f"{line}\n", Place(str(script), number)) for number, line in enumerate(text.split("\n"), 1))
        with self.state.temporarily(["BASH_SOURCE"]) as outer, self.state.landing("return"):
            self.state.set("BASH_SOURCE", (Text(str(script.absolute()), OUTSIDE), None, *outer["BASH_SOURCE"]))
            return self._evaluate(tuple(lines))

    def _evaluate(self, code: Value) -> Status:
        source = Script(self.state.charged(code))
        return self._run_in(source, source.root)

    def _run_in(self, source: Script, node: Node) -> Status:
        outer, self.words = self.words, Expander(source, self.state, self._output)
        status = self.run(node)
        self.words = outer
        return status

    def _output(self, node: Node) -> Value:
        """What `$(...)` gives."""
        if re.match(r"\$\(\s*cat\s*<<\S+\n", self.words.source.text(node)) and not node.has_error:
            return self.words.here_document(field(parts(node)[0], "redirect"))
        before = len(self.commands)
        with self.state.subshell():
            self.block([] if node.has_error else parts(node))
        ran = self.commands[before:]
        sure = all(each.doubt is self.state.doubt and not any(word.gap for word in each.words) for each in ran)
        texts = [[word.text for word in each.words] for each in ran]
        text = paths.printed(texts, ran[-1].folder) if sure and ran and ran[-1].folder else None
        if not text:
            return (self.words.gap(node, "the output of `{}`"),)
        del self.commands[before:]
        return (Text(text, self.words.source.place(node)),)

    def simple(self, node: Node, trailing: Sequence[Node]) -> Status:
        match node.type:
            case "command":
                return self._command(node, trailing)
            case "variable_assignment":
                self.state.set(assignments.name_of(self.words, node), assignments.value_of(self.words, node))
                return None if re.search(r"\$\(|`", self.words.source.text(node)) else True
            case "declaration_command" | "unset_command":
                assignments.declare(self.words, node, self._hidden[-1] if self._hidden else None)
            case "function_definition":
                self._define(node)
            case _:
                return None
        return True

    def _define(self, node: Node) -> None:
        name = self.words.source.text(field(node, "name"))
        earlier = self._functions.get(name)
        self._functions[name] = _Function(self.words.source, field(node, "body"), self.state.doubt, earlier)

    def _command(self, node: Node, trailing: Sequence[Node]) -> Status:
        written = [*parts(field(node, "name")), *node.children_by_field_name("argument"), *trailing]
        arguments = self.words.arguments(written)
        prefixes = [child for child in node.children if child.type == "variable_assignment"]
        names = {assignments.name_of(self.words, prefix) for prefix in prefixes}
        unexported = names - self.state.exported
        with self.state.temporarily(names if arguments else ()):
            self.block(prefixes)
            self.state.exported |= names
            status = self._call(node, arguments) if arguments else True
        self.state.exported -= unexported
        return status

    def _call(self, node: Node, arguments: list[Value]) -> Status:
        name, *texts = map(spelled, arguments)
        rest, unfollowed = arguments[1:], self.words.gap(node)
        if unfollowed.place.file == str(self.script):
            self._line = unfollowed.place.line
        match name:
            case _ if name in self._functions:
                return self._function(self._functions[name], rest)
            case ":" | "true" | "false":
                return name != "false"
            case "exit" if texts not in ([], ["0"]) and self.state.refuse(unfollowed.place):
                pass
            case "break" | "continue" if texts:
                self.state.forget(unfollowed)
            case "exit" | "return" | "break" | "continue":
                self.state.jump(name)
            case "cd" | "pushd" | "popd":
                folder = paths.entered(known(self.state.get("PWD")), known(rest[-1]) if rest else None)
                self.state.set("PWD", (Text(folder, OUTSIDE) if folder else unfollowed,))
                return True
            case "shift":
                held, count = fields(self.state.get("@")), arithmetic.integer("".join(texts) or "1")
                self.state.set("@", (unfollowed,) if count is None or uncounted(held[:count]) else array(held[count:]))
                return True
            case "set":
                self._set(texts, rest)
                return True
            case "getopts" if not spelled(self.state.get("@")).startswith(("-", HOLE)):
                self.state.set("OPTIND", (Text("1", OUTSIDE),))
                return False
            case "let":
                arithmetic.forget_assigned(" ".join(texts), self.state, unfollowed)
            case "read" if self.input and texts[-3:-1] == ["-d", ""]:
                self.state.set(texts[-1], self.input)
            case "read" | "mapfile" | "readarray" | "getopts" | "printf" if name != "printf" or "-v" in texts:
                for target in filter(assignments.NAME.fullmatch, [*texts, "OPTARG", "OPTIND", "REPLY"]):
                    self.state.set(target, (self.words.gap(node, "set by `{}`"),))
            case "source" | "." | "eval" if rest:
                return self._include(node, name, rest)
            case _:
                self._start(name, arguments)
                if name == "exec" and rest:
                    self.state.jump("exit")
                return True if name in ("echo", "mkdir") else None
        return None

    def _start(self, name: str, arguments: list[Value]) -> None:
        """Follow the shell code that a command starts, or else record the command."""
        child = None
        if name not in MENTIONING:
            child = children.find(arguments, self.state, self.input, self._file, self._job_scripts)
        if child:
            self._child(child)
        else:
            self._record(arguments)

    def _function(self, function: _Function | None, arguments: list[Value]) -> Status:
        if function is None:
            return None
        if function.doubt and function.doubt is not self.state.doubt:
            own = partial(self._function, function._replace(doubt=None), arguments)
            earlier = partial(self._function, function.earlier, arguments)
            return self.state.fork(function.doubt, own, earlier)
        with self.state.temporarily(["@"]) as hidden, self.state.landing("return"):
            self._hidden.append(hidden)
            self.state.set("@", array(arguments))
            status = self._run_in(function.source, function.body)
            self._hidden.pop()
            return None if self.state.jumps else status

    def _set(self, texts: list[str], arguments: list[Value]) -> None:
        if texts[:1] == ["--"]:
            self.state.set("@", array(arguments[1:]))
        elif texts and not texts[0].startswith(("-", "+")):
            self.state.set("@", array(arguments))
        elif switch := re.search(r"(?:^| )([-+])(?:[a-z]*a|o allexport)", " ".join(texts)):
            self.state.exports_all = switch[1] == "-"

    def _include(self, node: Node, name: str, arguments: list[Value]) -> Status:
        """`source` and `eval`, which run code in this shell."""
        if name == "eval" and not spelled(arguments[0]).startswith(HOLE):
            return self._evaluate(array(arguments))
        if _SETUP.search(f"{self.words.source.text(node)} {spelled(arguments[0])}"):
            return True
        file = None if name == "eval" else self._file(arguments[0])
        if not file:
            self.state.forget(self.words.gap(node, UNREAD))
            return None
        with self.state.temporarily(["@"] if arguments[1:] else []) as outer:
            self.state.variables |= dict.fromkeys(outer, array(arguments[1:]))
            return self._read(file)

    def _file(self, name: Value) -> Path | None:
        text = known(name)
        return paths.located(text, known(self.state.get("PWD")), self.script) if text else None

    def _child(self, child: children.Child) -> None:
        outer = self._functions, self._hidden
        self._functions, self._hidden, self.input = dict(self._functions), [], None
        with self.state.subshell():
            self.state.variables |= child.variables
            self.state.exported |= child.variables.keys()
            self.state.keep_exported()
            if isinstance(child.code, Path):
                self.start(child.code, child.arguments)
            else:
                self.state.set("@", array(child.arguments))
                self._evaluate(child.code)
        self._functions, self._hidden = outer

    def _record(self, arguments: list[Value]) -> None:
        found, folder = words(array(arguments), self.state.charged), known(self.state.get("PWD"))
        state = self.state
        self.commands.append(
            Command(found, self._line, folder, state.doubt, state.refusal, state.exports(), state.written)
        )
        for name in paths.written_by([word.text for word in found]):
            state.write(name, found[0].place)
