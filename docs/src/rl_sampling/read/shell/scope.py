"""What one shell holds at one point of a script: its variables, functions, options and streams."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rl_sampling.read.document import Unknown
from rl_sampling.read.environment import Environment
from rl_sampling.read.shell.nodes import Statement
from rl_sampling.read.shell.words import OUTSIDE, Gap, Place, Text, Value, either, first_gap, known, opaque, spelled

#: Variables that Bash sets only when the script runs, and those that a scheduler does.
_SET_BY_RUNNING = re.compile(
    r"[$!?_-]|S?RANDOM|SECONDS|EPOCH\w+|LINENO|HOSTNAME|E?UID|PPID|SHLVL|SHELLOPTS|(OS|HOST|MACH)TYPE"
    r"|(?P<array>FUNCNAME|PIPESTATUS|GROUPS|DIRSTACK|BASH_(?!ENV|VERSION)\w+)|BASH(?!_ENV)\w*"
    r"|(?P<scheduler>SLURMD?|PBS|LSB|SGE|OMPI_COMM_WORLD|PMI)_\w+"
)
#: The shell's own variables. "@" holds the positional arguments.
_OWN = ("0", "@", "PWD", "IFS", "BASH_SOURCE")
BLANKS = " \t\n"

#: How an assignment is kept. That of an `unfollowed` variable is never known.
Storage = Literal["plain", "mapping", "integer", "reference", "readonly", "unfollowed"]


class Binding(NamedTuple):
    value: Value = ()
    #: None if only running could tell.
    exported: bool | None = False
    storage: Storage = "plain"
    #: A mapping's keys, one for each element of `value`.
    keys: tuple[str, ...] = ()


UNSET = Binding()


class ShellFunction(NamedTuple):
    body: Statement
    exported: bool = False


class EitherFunction(NamedTuple):
    """A name's two meanings after an undecided branch. None is no function."""

    doubt: Gap
    one: "ShellFunction | EitherFunction | None"
    other: "ShellFunction | EitherFunction | None"


@dataclass(slots=True)
class ShellScope:
    #: The checker's own environment, unless a wrapper has cleared it.
    inherited: Mapping[str, str]
    variables: dict[str, Binding] = field(default_factory=dict)
    #: What each local variable hides, by its name and the depth of its function.
    hidden: dict[tuple[str, int], Binding] = field(default_factory=dict)
    functions: Mapping[str, ShellFunction | EitherFunction] = field(default_factory=dict)
    #: Those of `set` and `shopt`. One that only running could tell is None.
    options: Mapping[str, bool | None] = field(default_factory=dict)
    #: What any other variable may hold, after code that could not be read.
    others: Gap | None = None
    #: What is left of the standard input, and what has been printed. Each is None for a terminal or a log.
    input: Value | None = None
    output: Value | None = None

    def copy(self) -> "ShellScope":
        variables, hidden = dict(self.variables), dict(self.hidden)
        return ShellScope(
            self.inherited, variables, hidden, self.functions, self.options, self.others, self.input, self.output
        )

    def variable(self, name: str, place: Place = OUTSIDE) -> Binding:
        if name in self.variables:
            return self.variables[name]
        if self.others:
            return Binding((self.others,), exported=None)
        by_running = _SET_BY_RUNNING.fullmatch(name)
        if name in self.inherited and (not by_running or by_running["scheduler"]):
            return Binding((Text(self.inherited[name], OUTSIDE),), exported=True)
        if by_running:
            gap = Gap(f"${name}, which is set only when the script runs", place, is_word=not by_running["array"])
            return Binding((gap,), exported=bool(by_running["scheduler"]))
        return UNSET

    @property
    def folder(self) -> str | None:
        """The working directory, if it is known."""
        return known(self.variables["PWD"].value)

    def option(self, name: str) -> bool | None:
        return self.options.get(name, False)

    def write(self, value: Value) -> None:
        if self.output is not None:
            self.output += value

    def forget(self, gap: Gap) -> None:
        """Take it that any variable may have been set."""
        exported = {name: Binding((gap,), True) for name, each in self.variables.items() if each.exported}
        self.variables = exported | {name: self.variables[name] for name in _OWN}
        self.others = gap

    def join(self, other: "ShellScope", doubt: Gap) -> None:
        """Keep what holds both here and on another way to this point."""
        for key in self.hidden.keys() | other.hidden.keys():
            one, another = (scope.hidden.get(key) or scope.variable(key[0], doubt.place) for scope in (other, self))
            self.hidden[key] = _either(one, another, doubt)
        for name in self.variables.keys() | other.variables.keys():
            if self.variables.get(name) is not other.variables.get(name):
                one, another = other.variable(name, doubt.place), self.variable(name, doubt.place)
                self.variables[name] = _either(one, another, doubt)
        if self.functions is not other.functions:
            names = {*other.functions, *self.functions}
            pairs = ((name, other.functions.get(name), self.functions.get(name)) for name in names)
            self.functions = {name: a if a and a is b else EitherFunction(doubt, a, b) for name, a, b in pairs}
        differing = (name for name in {*self.options, *other.options} if self.option(name) != other.option(name))
        self.options = {**self.options, **dict.fromkeys(differing)}
        self.others = self.others or other.others
        if self.input != other.input:
            self.input = (opaque(doubt),)
        if self.output is not None and other.output is not None:
            self.output = either(other.output, self.output, doubt)

    def become_child(self, doubt: Gap) -> None:
        """Keep what a new shell is handed. `doubt` stands for whether a variable is exported, where that is open."""
        folder = Binding(self.variables["PWD"].value, exported=True)
        handed = {name: self._handed(each, doubt) for name, each in self.variables.items()}
        self.variables = {name: each for name, each in handed.items() if each is not UNSET or self._shows(name)}
        self.variables |= {"0": UNSET, "@": UNSET, "BASH_SOURCE": UNSET, "PWD": folder}
        self.variables |= {"IFS": Binding((Text(BLANKS, OUTSIDE),)), "OPTIND": Binding((Text("1", OUTSIDE),))}
        exported = ((name, each) for name, each in self.functions.items() if _may_be_exported(each))
        self.functions, self.options, self.hidden = dict(exported), {}, {}

    def clear(self) -> None:
        """Hand nothing on, as `env -i` does."""
        self.variables = {name: self.variables[name]._replace(exported=name == "PWD") for name in _OWN}
        self.inherited, self.others, self.functions = {}, None, {}

    def environment(self) -> Environment:
        """Give what a program that is started here finds in its environment."""
        own = ((name, each) for name, each in self.variables.items() if each.exported is not False or self._shows(name))
        exported = {name: _as_exported(each) for name, each in own if name != "PWD"}
        return Environment(exported, Unknown(self.others.reason) if self.others else None, bool(self.inherited))

    def _shows(self, name: str) -> bool:
        """Whether a variable would seem to be set if nothing were said of it."""
        return name in self.inherited or self.others is not None

    @staticmethod
    def _handed(variable: Binding, doubt: Gap) -> Binding:
        if variable.exported is False or variable.value[-1:] in ((), (None,)):  # no array is ever exported
            return UNSET
        return Binding(variable.value if variable.exported else either(variable.value, (), doubt), exported=True)


def _may_be_exported(function: ShellFunction | EitherFunction | None) -> bool:
    if isinstance(function, EitherFunction):
        return _may_be_exported(function.one) or _may_be_exported(function.other)
    return function is not None and function.exported


def _either(one: Binding, other: Binding, doubt: Gap) -> Binding:
    exported = one.exported if one.exported == other.exported else None
    if one.storage != other.storage:
        storage: Storage = "reference" if "reference" in (one.storage, other.storage) else "unfollowed"
        return Binding((opaque(doubt),), exported, storage)
    if one.storage == "mapping":
        return one if one == other else Binding((opaque(doubt), None), storage="mapping")
    return Binding(either(one.value, other.value, doubt), exported, one.storage)


def _as_exported(variable: Binding) -> str | Unknown | None:
    if variable.exported is False or variable.value[-1:] in ((), (None,)):
        return None
    if gap := first_gap(variable.value):
        return Unknown(gap.reason)
    return spelled(variable.value) if variable.exported else Unknown("exported or not, as only running can tell")
