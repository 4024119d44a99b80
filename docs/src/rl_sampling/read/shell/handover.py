"""Which variables a wrapper hands to the command behind it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.read import document
from rl_sampling.read.kinds import start_of
from rl_sampling.read.shell import paths
from rl_sampling.read.shell.disk import Disk
from rl_sampling.read.shell.scope import UNSET, Binding, ShellScope
from rl_sampling.read.shell.words import (
    HOLE,
    OUTSIDE,
    Gap,
    Place,
    Text,
    Value,
    after_equals,
    either,
    fields,
    lines_of,
    rewritten,
    spelled,
)
from rl_sampling.read.shell.wrappers import Option, Wrapper, unwrap

_LINE = re.compile(r"\s*(?:export\s+)?(\w+)\s*(?:=(.*))?")
#: A value that every reader of such files takes as it stands.
_PLAIN = re.compile(r"[\w./:,+-]*")
#: A variable's name and its value, or None for the one that it has. A name with a hole may be any.
_Setting = tuple[str, Value | None]


def in_comments(wrapper: Wrapper, code: Value) -> list[Option]:
    """Give the options in a script's leading comments, such as `#SBATCH --export=ALL,A=1`."""
    options: list[Option] = []
    for line in lines_of(code) if wrapper.marker and wrapper.marker in spelled(code) else ():
        text, place = spelled(line), line[0].place if line[0] else OUTSIDE
        if text.strip() and not text.lstrip().startswith("#"):
            break
        with suppress(ValueError):
            texts = shlex.split(text.removeprefix(wrapper.marker), comments=True)
            own = [tuple(_with_gaps(each, place)) for each in texts]
            options += unwrap(wrapper, own, lambda _: False).options
    return options


def in_environment(wrapper: Wrapper, scope: ShellScope, place: Place) -> list[Option]:
    """Give the option that a variable such as `SBATCH_EXPORT` stands for."""
    value = _exported(scope, wrapper.variable, place) if wrapper.variable and not scope.others else ()
    return [Option("only_lists", value)] if value else []


def _with_gaps(text: str, place: Place) -> Iterator[Text | Gap]:
    for part in re.split(f"({HOLE})", text):
        yield _unread(place) if part == HOLE else Text(part, place)


def _unread(place: Place) -> Gap:
    return Gap("open to change by a wrapper's options, which are not all known", place)


def hand_over(scope: ShellScope, disk: Disk, wrapper: Wrapper, options: Sequence[Option], place: Place) -> None:
    """Make a scope that of the wrapped command."""
    unread, settings = _unread(place), list(_settings(scope, disk, options, place))
    for prefix in wrapper.prefixes.split():
        own = (name for name in {*scope.variables, *scope.inherited} if name.startswith(prefix))
        settings += [(name.removeprefix(prefix), _exported(scope, name, place)) for name in own]
    values = {name: _exported(scope, name, place) if value is None else value for name, value in settings}
    inherits = _inherits(wrapper, options)
    if inherits == "none":
        scope.clear()
    elif inherits == "maybe":
        scope.variables |= {
            name: each._replace(exported=None) for name, each in scope.variables.items() if each.exported
        }
    if any(HOLE in name for name in values):
        scope.forget(unread)
    for name in filter(str.isidentifier, values):
        scope.variables[name] = Binding(values[name], exported=True) if values[name] else UNSET
    for effect, value in options:
        if effect == "enters":
            folder = paths.joined(scope.folder, spelled(value))
            scope.variables["PWD"] = Binding((unread if HOLE in folder else Text(folder, OUTSIDE),))


def _exported(scope: ShellScope, name: str, place: Place) -> Value:
    variable = scope.variable(name, place)
    if variable.exported is None:
        return either(variable.value, (), _unread(place))
    return variable.value if variable.exported else ()


def _inherits(wrapper: Wrapper, options: Sequence[Option]) -> str:
    inherits = wrapper.inherits
    for effect, value in options:
        if effect in ("clears", "keeps"):
            inherits = "all" if effect == "keeps" else "none"
        elif effect == "only_lists":
            inherits = "all" if "ALL" in spelled(value).upper().split(",") else "none"
    return inherits


def _settings(scope: ShellScope, disk: Disk, options: Sequence[Option], place: Place) -> Iterator[_Setting]:
    last_list = next((option for option in reversed(options) if option.effect == "only_lists"), None)
    for option in sorted(options, key=lambda option: option.effect != "reads"):  # a file gives way to the others
        effect, value = option
        if effect == "unknown":
            yield HOLE, None
        elif effect == "may_set":
            yield spelled(value), (_unread(place),)
        elif effect == "unsets":
            yield spelled(value), ()
        elif effect == "sets":
            yield _setting(value, place)
        elif effect == "lists":
            yield from _listed(value, place)
        elif option is last_list:
            is_added = "ALL" in spelled(value).upper().split(",")
            yield from _or_kept(scope, _listed(value, place), place) if is_added else _listed(value, place)
        elif effect in ("reads", "may_read"):
            own = _in_file(_text(disk, value), place)
            yield from own if effect == "reads" else _or_kept(scope, own, place)
        elif effect == "runtime":
            text = spelled(value) if spelled(value).lstrip().startswith("{") else _text(disk, value)
            yield from ((name, (Text(own, place) if own else _unread(place),)) for name, own in _of_ray(text))


def _setting(word: Value, place: Place) -> _Setting:
    name, equals, _ = spelled(word).partition("=")
    return name.strip(), (after_equals(word) or (Text("", place),)) if equals else None


def _listed(value: Value, place: Place) -> Iterator[_Setting]:
    def at_commas(piece: Text | None) -> Value:
        texts = re.split("(,)", piece.text) if piece else ()
        return tuple(None if text == "," else Text(text, piece.place) for text in texts if text and piece)

    for item in fields(rewritten(value, at_commas)):
        name, own = _setting(item, place)
        if any(isinstance(piece, Gap) and piece.has_fields for piece in item):
            yield HOLE, None
        yield name, (_unread(place),) if re.search("['\"]", spelled(item)) else own


def _or_kept(scope: ShellScope, settings: Iterator[_Setting], place: Place) -> Iterator[_Setting]:
    """Where a variable is set already, releases of the wrapper differ in which value wins."""
    doubt = Gap("given to the wrapper and exported too, with two values", place)
    for name, value in settings:
        old = _exported(scope, name, place)
        yield name, either(value, old, doubt) if value and old else value


def _text(disk: Disk, name: Value) -> str:
    found = disk.read(name)
    if isinstance(found, Path):
        return start_of(found).decode("utf-8-sig", errors="replace")
    return spelled(found) if isinstance(found, tuple) else HOLE


def _in_file(text: str, place: Place) -> Iterator[_Setting]:
    for line in text.splitlines():
        if found := _LINE.fullmatch(line):
            is_plain = _PLAIN.fullmatch(found[2] or "") and line.startswith(f"{found[1]}=")
            yield found[1], None if found[2] is None else (Text(found[2], place) if is_plain else _unread(place),)
        elif line.strip() and not line.lstrip().startswith("#"):
            yield HOLE, None


@lru_cache(maxsize=16)
def _of_ray(text: str) -> list[tuple[str, str]]:
    """List the `env_vars` of a runtime environment. A value that is not known is empty."""
    with suppress(Unreadable):
        tree = document.parse(text.replace(HOLE, "<gap>").encode(errors="replace"), "")
        variables = tree.get("env_vars", {}) if isinstance(tree, dict) else None
        if isinstance(variables, dict):
            texts = ((name, leaf.text if isinstance(leaf, document.Leaf) else "") for name, leaf in variables.items())
            return [(name.replace("<gap>", HOLE), "" if re.search(r"<gap>|\$", own) else own) for name, own in texts]
    return [(HOLE, "")]
