"""Follow `name=value`, and the builtins that declare variables."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rl_sampling.read.shell import arithmetic
from rl_sampling.read.shell.expansion import Expander
from rl_sampling.read.shell.nodes import Assignment, Parts
from rl_sampling.read.shell.scope import UNSET, Binding, ShellFunction, Storage
from rl_sampling.read.shell.state import State
from rl_sampling.read.shell.words import (
    HOLE,
    Gap,
    Place,
    Text,
    Value,
    after_equals,
    array,
    fields,
    first_gap,
    has_fields,
    known,
    not_followed,
    spelled,
    uncounted,
)

NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_STORAGES: dict[str, Storage] = {"A": "mapping", "i": "integer", "n": "reference", "l": "unfollowed", "u": "unfollowed"}
_AS_WORD = re.compile(r"([A-Za-z_]\w*)(?:\[([^\]]*)\])?(?:(\+?)=|$)", re.ASCII)


class Assigned(NamedTuple):
    """An assignment after expansion. An array's value is a list of its elements, each with its key if it has one."""

    name: str
    value: Value | list[tuple[str | None, Value]] | None
    place: Place
    key: str | None = None
    appends: bool = False


def expanded(words: Expander, node: Assignment) -> Assigned:
    key = None if node.subscript is None else spelled(words.string(node.subscript))
    value = list(_elements(words, node.value)) if isinstance(node.value, list) else words.string(node.value)
    return Assigned(node.name, value, node.place, key, node.appends)


def _elements(words: Expander, written: Sequence[Parts | Assignment]) -> Iterator[tuple[str | None, Value]]:
    for element in written:
        if isinstance(element, Assignment):
            own = expanded(words, element)
            yield own.key, own.value if isinstance(own.value, tuple) and not own.appends else (_unfollowed(own),)
        else:
            yield from ((None, field) for field in words.arguments([element]))


def _unfollowed(assigned: Assigned) -> Gap:
    return not_followed("an assignment", assigned.place)


def assign(state: State, assigned: Assigned) -> None:
    name, value, place, key, appends = assigned
    old = state.variable(name, place)
    if isinstance(value, list):
        _assign_array(state, assigned, value, old)
    elif key is not None or old.storage == "mapping" or has_fields(old.value):
        _assign_element(state, assigned, key or "0", value or ())
    elif old.storage == "integer":
        expression = f"{name} + ({spelled(value or ())})" if appends else spelled(value or ())
        number = arithmetic.calculate(expression, state, place)
        state.set(name, (arithmetic.as_piece(number, place),))
        if number is None and HOLE not in expression:  # an error here makes Bash skip the rest of the statement
            _distrust(state, name, _unfollowed(assigned))
    else:
        state.set(name, ((*old.value, *(value or ())) if appends else value) or (Text("", place),))


def _assign_array(state: State, assigned: Assigned, elements: list[tuple[str | None, Value]], old: Binding) -> None:
    keys = [key for key, _ in elements if key is not None]
    if old.storage == "mapping" and len(keys) == len(elements):
        if not assigned.appends:
            state.set(assigned.name, ())
        for key, (_, value) in zip(keys, elements, strict=True):
            _assign_element(state, assigned._replace(appends=False), key, value)
    elif keys or old.storage in ("mapping", "integer"):
        state.set(assigned.name, (_unfollowed(assigned), None))
    else:
        start = array(fields(old.value)) if assigned.appends else ()
        state.set(assigned.name, (*start, *array([value for _, value in elements])))


def _assign_element(state: State, assigned: Assigned, key: str, value: Value) -> None:
    old = state.variable(assigned.name)
    elements, keys = fields(old.value), old.keys
    if old.storage == "mapping":
        keys = keys if key in keys else (*keys, key)
        at = None if HOLE in key else keys.index(key)
    else:
        at = arithmetic.calculate(key, state, assigned.place)
    if at is None or not 0 <= at <= len(elements) or uncounted(elements) or old.storage == "integer":
        state.set(assigned.name, (_unfollowed(assigned), None))
        return
    start = elements[at] if assigned.appends and at < len(elements) else (Text("", assigned.place),)
    elements[at : at + 1] = [(*start, *value)]
    state.set(assigned.name, array(elements), keys)


def of_word(word: Value, place: Place) -> Assigned | None:
    """Read an argument of `export` and its kin that became `name=value` or `name` only by expansion."""
    found = _AS_WORD.match(spelled(word))
    if not found:
        return None
    value = None if found[3] is None else after_equals(word)
    return Assigned(found[1], value, place, found[2], appends=bool(found[3]))


def declare(state: State, keyword: str, arguments: Sequence[Value | Assigned], place: Place) -> bool:
    """Follow `export`, `local`, `declare` or `readonly`, and say whether every name was known."""
    texts = [spelled(each) for each in arguments if not isinstance(each, Assigned)]
    on, off = ("".join(text[1:] for text in texts if text.startswith(sign)) for sign in "-+")
    if HOLE in on + off:
        return False
    if keyword == "export" and "n" in on:
        on, off = on.replace("n", ""), "x"
    else:
        on += {"export": "x", "readonly": "r"}.get(keyword, "")
    if set(on) & set("fFp"):
        _export_functions(state, texts if "x" in on else [])
        return True
    is_local = keyword in ("local", "declare", "typeset") and "g" not in on and state.functions > 0
    for argument in arguments:
        assigned = argument if isinstance(argument, Assigned) else of_word(argument, place)
        if assigned:
            _declare_one(state, assigned, on, off, is_local=is_local)
        elif not isinstance(argument, Assigned) and first_gap(argument):
            return False
    return True


def _export_functions(state: State, names: Sequence[str]) -> None:
    scope = state.scope
    for name in names:
        if isinstance(function := scope.functions.get(name), ShellFunction):
            scope.functions = {**scope.functions, name: function._replace(exported=True)}


def _declare_one(state: State, assigned: Assigned, on: str, off: str, *, is_local: bool) -> None:
    name, scope = assigned.name, state.scope
    old = scope.variable(name, assigned.place)
    if old.storage == "readonly":
        scope.variables[name] = old._replace(exported="x" in on or old.exported)
        return
    if is_local and (name, state.functions) not in scope.hidden:
        scope.hidden[name, state.functions] = old
        scope.variables[name] = old = Binding(exported=old.exported)
    storage = next((_STORAGES[letter] for letter in on if letter in _STORAGES), None)
    is_code = set(on) & set("aA") and isinstance(assigned.value, tuple) and assigned.value
    is_hidden = "g" in on and any(key[0] == name for key in scope.hidden)
    if storage == "unfollowed" or set(off) & set(_STORAGES) or is_code or is_hidden:
        _distrust(state, name, _unfollowed(assigned))
    elif storage == "reference":
        target = assigned.value if isinstance(assigned.value, tuple) else (_unfollowed(assigned),)
        scope.variables[name] = Binding(target, storage=storage)
        return
    elif storage and storage != old.storage:
        start = (_unfollowed(assigned), None) if storage == "mapping" and old.value else old.value
        scope.variables[name] = Binding(start, old.exported, storage)
    if assigned.value is not None:
        assign(state, assigned)
    referent = state.referent(name) or name
    new = state.scope.variable(referent)
    exported = "x" in on or ("x" not in off and new.exported)
    is_fixed = "r" in on and new.storage in ("plain", "integer")
    state.scope.variables[referent] = new._replace(exported=exported, storage="readonly" if is_fixed else new.storage)


def _distrust(state: State, name: str, gap: Gap) -> None:
    """Make a variable unknown for good, along with any that it hides."""
    scope = state.scope
    scope.variables[name] = unknown = Binding((gap,), scope.variable(name).exported, "unfollowed")
    outer = (key for key in scope.hidden if key[0] == name and key[1] < state.functions)
    scope.hidden |= dict.fromkeys(outer, unknown)


def unset(state: State, arguments: Sequence[Value], place: Place) -> bool:
    """Follow `unset`, and say whether every name was known."""
    texts, scope = [known(argument) for argument in arguments], state.scope
    for text in filter(None, texts):
        name = text.partition("[")[0]
        referent = name if "-n" in texts else state.referent(name)
        if referent is None:
            return False
        if "-f" in texts or ("-v" not in texts and not scope.variable(referent).value):
            scope.functions = {each: body for each, body in scope.functions.items() if each != name}
        if "-f" in texts or not NAME.fullmatch(name) or scope.variable(referent).storage == "readonly":
            continue
        depths = [depth for each, depth in scope.hidden if each == referent]
        if name != text or (depths and state.functions not in depths):  # a caller's local gives way to what it hides
            _distrust(state, referent, not_followed("a use of `unset`", place))
        elif referent != "PWD":
            scope.variables[referent] = UNSET
    return None not in texts
