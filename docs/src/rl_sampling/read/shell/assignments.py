"""Follow `name=value`, and the builtins that declare variables."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from rl_sampling.read.shell.expansion import UNREAD, Expander
from rl_sampling.read.shell.state import Variables
from rl_sampling.read.shell.syntax import field, parts
from rl_sampling.read.shell.words import Text, Value, after_equals, array, spelled

NAME = re.compile(r"[A-Za-z_]\w*")
#: Options of `declare` that change how a value is kept: as a mapping, a number, a reference or in one case.
_UNFOLLOWED_OPTIONS = frozenset("Ainlu")


def name_of(words: Expander, assignment: Node) -> str:
    return re.split(r"[=+\[]", words.source.text(assignment), maxsplit=1)[0]


def value_of(words: Expander, assignment: Node) -> Value:
    old = words.state.get(name_of(words, assignment)) if assignment.children[1].type == "+=" else ()
    value = assignment.child_by_field_name("value")
    has_indices = value and re.match(r"\(\s*\[\S*\]=", words.source.text(value))
    if has_indices or field(assignment, "name").type == "subscript":
        return (words.gap(assignment),)
    if value and value.type == "array":
        return (*old, *([None] if old and old[-1] else []), *array(words.arguments(parts(value))))
    return (*old, *(words.string(value) if value else ())) or (Text("", words.source.place(assignment)),)


def declare(words: Expander, node: Node, hidden: Variables | None) -> None:
    """`export`, `local`, `declare`, `readonly` and `unset`. In a function, `hidden` takes what a local hides."""
    state, keyword = words.state, node.children[0].type
    options = "".join(text for text in map(words.source.text, parts(node)) if text.startswith("-"))
    is_local = keyword in ("local", "declare", "typeset") and hidden is not None and "g" not in options
    for name, value in [] if "f" in options else list(_declared(words, node)):
        if not NAME.fullmatch(name):
            state.forget(words.gap(node, UNREAD))
            continue
        if is_local and hidden is not None:
            hidden.setdefault(name, state.get(name))
        may_be_exported = keyword == "export" and value is None and state.doubt and name not in state.exported
        if may_be_exported or _UNFOLLOWED_OPTIONS.intersection(options):
            state.set(name, (words.gap(node),))
        elif value is not None or is_local or keyword == "unset":
            state.set(name, value or ())
        if keyword == "export" or "x" in options:
            state.exported.add(name)


def _declared(words: Expander, node: Node) -> Iterator[tuple[str, Value | None]]:
    for part in parts(node):
        if part.type == "variable_assignment":
            yield name_of(words, part), value_of(words, part)
            continue
        for word in words.arguments([part]):
            name, equals, _ = spelled(word).partition("=")
            if not name.startswith("-"):
                yield name, after_equals(word) if equals else None
