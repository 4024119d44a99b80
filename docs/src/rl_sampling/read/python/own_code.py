"""Find the statements with which a repository's own code samples or scores in a library's place."""

import ast
import re
from collections.abc import Iterator, Sequence

from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.packages import is_trusted
from rl_sampling.read.python.values import Function, Opaque, OwnClass, Partial, Value, without_arguments
from rl_sampling.read.shell.words import OUTSIDE, Place
from rl_sampling.read.strays import TELLING

#: The most statements that are listed for one trainer or function.
MAX_LISTED = 6
#: The calls by which code samples, and those by which it scores.
SAMPLES = re.compile(r"(fast_)?generate(_batch|_rollout_completions)?|SamplingParams|GenerationConfig|multinomial")
_SCORES = re.compile(r"\w*log_softmax|logsumexp|cross_entropy")
#: The names under which tokens and their logprobs are kept.
_TOKENS = re.compile(r"completion\w*_ids\w*|\w*log_?p(rob)?s\w*")


def of_trainer(lineage: Sequence[Value], library: Library, *, from_scratch: bool) -> list[Leaf]:
    """List what a trainer's own classes do about sampling. One from scratch inherits none of the library's."""
    methods: dict[str, Function] = {}
    for own in (each for each in reversed(lineage) if isinstance(each, OwnClass)):
        methods |= {f"{own.node.name}.{name}": each for name, each in own.entries() if isinstance(each, Function)}
    found = [(2, leaf) for leaf in _unread_parts(lineage, library)]
    for title in methods if from_scratch else _reached(methods, library):
        function, name = methods[title], title.partition(".")[2]
        own_statements = list(_statements(function, title))
        replaces = name in TELLING or (name.startswith(library.sampling_methods) and not _hands_on(function.node, name))
        if replaces and not own_statements and not from_scratch:
            reason = f"`{title}`, which takes the place of {library.title}'s own"
            own_statements = [(2, _leaf(reason, function.scope.source.place(function.node.lineno)))]
        found += own_statements
    return _first(found)


def _unread_parts(lineage: Sequence[Value], library: Library) -> Iterator[Leaf]:
    """Find the mixins, and the sampling methods, that a trainer takes from code which is not read."""
    for each in lineage:
        if isinstance(each, Opaque) and not is_trusted(each.name, library):
            yield _leaf(f"the base class `{each.last}`, whose code is not read", each.place)
        for name, member in each.entries() if isinstance(each, OwnClass) else ():
            if name.startswith(library.sampling_methods) and isinstance(member, Opaque | Partial):
                place = getattr(member, "used", None) or getattr(each, "place", OUTSIDE)
                yield _leaf(f"`{name}`, which takes the place of {library.title}'s own", place)


def of_function(value: Value, role: str, place: Place) -> list[Leaf]:
    """List where a function is put in the library's place, then what it does about sampling."""
    value = without_arguments(value)
    statements = _statements(value, getattr(value.node, "name", "lambda")) if isinstance(value, Function) else ()
    return [_leaf(role, place), *_first(list(statements))]


def _first(ranked: list[tuple[int, Leaf]]) -> list[Leaf]:
    leaves = (leaf for _, leaf in sorted(ranked, key=lambda each: each[0]))
    return list({(leaf.file, leaf.line): leaf for leaf in leaves}.values())[:MAX_LISTED]


def _leaf(reason: str, place: Place) -> Leaf:
    return Leaf(Unknown(reason), *place)


def _reached(methods: dict[str, Function], library: Library) -> list[str]:
    """List the methods that the library calls in order to sample or to score, and those that they call."""
    names = {title: title.partition(".")[2] for title in methods}
    roots = (*library.mixed_methods, *TELLING)
    found = [title for title, name in names.items() if name in roots or name.startswith(library.sampling_methods)]
    for title in found:
        called = {_name(node.func) for node in ast.walk(methods[title].node) if isinstance(node, ast.Call)}
        found += [other for other, name in names.items() if name in called and other not in found]
    return found


def _statements(function: Function, title: str) -> Iterator[tuple[int, Leaf]]:
    """Give each statement that bears on sampling, with its rank: the lowest matters most."""
    for node in ast.walk(function.node):
        if found := _bearing(node):
            assert isinstance(node, ast.expr)
            yield found[0], _leaf(f"{found[1]} in `{title}`", function.scope.source.place(node.lineno))


def _bearing(node: ast.AST) -> tuple[int, str] | None:
    match node:
        case ast.BinOp(op=ast.Div(), right=divisor) if "temperature" in _name(divisor):
            return 0, "a division by the temperature"
        case ast.Call(func=callee) if SAMPLES.fullmatch(_name(callee)):
            return (0 if _name(callee)[0].isupper() else 1), f"a call of `{_name(callee)}`"
        case ast.Call(func=callee) if _SCORES.fullmatch(_name(callee)):
            return 1, f"a call of `{_name(callee)}`"
        case ast.Subscript(ctx=ast.Store(), value=owner, slice=key) if _is_tokens(key) or _is_tokens(owner):
            return 2, "a change to tokens or logprobs"
    return None


def _is_tokens(node: ast.expr) -> bool:
    """Whether an expression names tokens or logprobs, and is no metric of them."""
    name = node.value if isinstance(node, ast.Constant) else _name(node)
    return isinstance(name, str) and _TOKENS.fullmatch(name) is not None


def _name(node: ast.AST) -> str:
    if isinstance(node, ast.Subscript):
        return str(node.slice.value) if isinstance(node.slice, ast.Constant) else _name(node.value)
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _hands_on(method: ast.AST, name: str) -> bool:
    """Whether an override returns what its base class's method gave, with no tokens or logprobs replaced."""

    def is_inherited(node: ast.expr | None) -> bool:
        return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and _is_base(node.func, name)

    nodes = list(ast.walk(method))
    assignments = (node for node in nodes if isinstance(node, ast.Assign) and is_inherited(node.value))
    targets = [target for node in assignments for target in node.targets]
    bindings = {node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}
    kept = {node.id for node in bindings}
    if any(_changes(node, kept) for node in nodes if node not in bindings):
        return False
    unchanged = {ast.unparse(target) for target in targets}
    returned = [node.value for node in _own_nodes(method) if isinstance(node, ast.Return)]
    return bool(returned) and all(is_inherited(each) or (each and ast.unparse(each) in unchanged) for each in returned)


def _own_nodes(function: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(function):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node
            yield from _own_nodes(node)


def _is_base(callee: ast.Attribute, name: str) -> bool:
    owner = _name(callee.value.func) if isinstance(callee.value, ast.Call) else _name(callee.value)
    return callee.attr == name and (owner == "super" or owner.endswith("Trainer"))


def _changes(node: ast.AST, kept: set[str]) -> bool:
    """Whether a node binds one of these names anew, or changes one under a key that could be the tokens'."""
    match node:
        case ast.Name(id=name, ctx=ast.Store()):
            return name in kept
        case ast.Subscript(ctx=ast.Store() | ast.Del(), value=ast.Name(id=name), slice=key) if name in kept:
            return not isinstance(getattr(key, "value", None), str) or _is_tokens(key)
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if _name(owner) in kept or _is_tokens(owner):
            return method in ("update", "pop", "append", "extend", "insert", "clear") or method.endswith("_")
    return False
