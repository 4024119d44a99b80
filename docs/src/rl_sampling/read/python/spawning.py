"""Python code that starts other programs. Their commands are not followed, but its strings show what they may be."""

import ast
import re
from collections.abc import Iterator

#: Such code has one of these in its text.
SIGNS = ("subprocess", "os.system", "os.exec", "os.spawn", "os.popen", "submitit", "runpy")
_STARTS = re.compile(
    r"((subprocess|sp)\.)?(run|call|check_call|check_output|Popen)|os\.(system|popen|exec\w+|spawn\w+)"
    r"|(asyncio\.)?create_subprocess_\w+|runpy\.\w+|.*CommandFunction"
)
#: The strings in these calls are help or messages.
_SAYS = re.compile(r"print|add_argument|option|field|ArgumentParser|debug|info|warning|error|\w*(Error|Exception)")


def commands(module: ast.Module) -> tuple[int | None, str]:
    """Give the line of the last call that starts a program, if any, and all the strings that may be part of one."""
    calls = (node for node in ast.walk(module) if isinstance(node, ast.Call))
    line = max((call.lineno for call in calls if _STARTS.fullmatch(_name(call.func))), default=None)
    return line, " ".join(_strings(module)) if line else ""


def _name(callee: ast.expr) -> str:
    if isinstance(callee, ast.Attribute):
        return f"{getattr(callee.value, 'id', '')}.{callee.attr}"
    return getattr(callee, "id", "")


def _strings(module: ast.Module) -> Iterator[str]:
    rest: list[ast.AST] = [module]
    while rest:
        match node := rest.pop():
            case ast.Constant(value=str(text)):
                yield text
            case ast.Expr(value=ast.Constant()):  # a docstring
                pass
            case ast.Call(func=callee) if _SAYS.fullmatch(_name(callee).rpartition(".")[2]):
                pass
            case _:
                rest += reversed([*ast.iter_child_nodes(node)])
