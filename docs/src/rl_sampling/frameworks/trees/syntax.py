"""Walk the statements of a Python file, and give code a digest that is the same on every Python."""

import ast
import copy
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rl_sampling.frameworks.trees.files import digest_of_bytes

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
#: Fields that say nothing of what code does.
_IDLE = {"ctx", "kind", "type_comment", "annotation", "returns"}
_FUNCTION = re.compile(r"\n( *)(?:async )?def .*+(?:\n(?:\1[ \t)].*+|[ \t]*+(?:#.*+)?$))*+", re.MULTILINE)


class Enclosing(NamedTuple):
    """A definition, condition or loop around a statement."""

    node: Any
    #: Which of its blocks holds the statement.
    block: str


class Located(NamedTuple):
    node: Any
    #: The outermost first.
    around: tuple[Enclosing, ...]

    @property
    def scope(self) -> str:
        """The dotted name of the definition that it is or lies in."""
        nodes = (*(each.node for each in self.around), self.node)
        return ".".join(node.name for node in nodes if isinstance(node, DEFINITIONS))


def walk(block: Sequence[Any], enters: Callable[[Any], bool], around: tuple[Enclosing, ...] = ()) -> Iterator[Located]:
    """Go through the statements that `enters` accepts, and those that they hold. Docstrings are left out."""
    for node in block:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or not enters(node):
            continue
        yield Located(node, around)
        for name in BLOCKS:
            if inner := getattr(node, name, None):
                yield from walk(inner, enters, (*around, Enclosing(node, name)))


def hollowed(text: str, lines: Sequence[int]) -> str:
    """Empty each function that has none of these lines, since parsing is slow. Every other line keeps its number."""
    pieces, at, before = [], 0, 1
    for function in _FUNCTION.finditer(text):
        before += text.count("\n", at, function.start())
        code, length = function[0], function[0].count("\n")
        is_wanted = bisect_right(lines, before) < bisect_right(lines, before + length)
        if not is_wanted and code.count('"""') % 2 == code.count("'''") % 2 == 0:
            code = f"\n{function[1]}def _(): pass" + "\n" * (length - 1)
        pieces += [text[at : function.start()], code]
        at, before = function.end(), before + length
    return "".join([*pieces, text[at:]])


def bare(statement: Any) -> Any:
    """Copy a statement without the blocks that it holds, and a dataclass's field without its help."""
    own = copy.copy(statement)
    for name in BLOCKS:
        if hasattr(own, name):
            setattr(own, name, [])
    match own:
        case ast.AnnAssign(value=ast.Call(func=ast.Name(id="field")) as field):
            kept = [each for each in field.keywords if each.arg != "metadata"]
            own.value = ast.copy_location(ast.Call(field.func, field.args, kept), field)
    return own


def one_line(node: ast.AST) -> str:
    """Spell code for a pattern or a reader. Quotes and brackets vary with the Python, so take no digest of this."""
    return ast.unparse(node).strip().replace("\n", " ")


def digest(*values: Any) -> str:
    """Give a short digest of nodes, texts and lists of them."""
    return digest_of_bytes(ascii(_shape(values)).encode())


def _shape(value: Any) -> Any:
    """Turn a node into lists. Empty fields are left out, since each Python adds some."""
    if isinstance(value, list | tuple):
        return [_shape(each) for each in value]
    if isinstance(value, ast.Constant):
        return ascii(value.value)
    if isinstance(value, ast.JoinedStr):  # 3.12 splits an f-string's text in other places than 3.11
        text = "".join(str(part.value) for part in value.values if isinstance(part, ast.Constant))
        return [text, _shape([part for part in value.values if not isinstance(part, ast.Constant)])]
    if isinstance(value, ast.AST):
        fields = ((name, getattr(value, name, None)) for name in value._fields if name not in _IDLE)
        return [type(value).__name__, *([name, _shape(own)] for name, own in fields if own)]
    return value
