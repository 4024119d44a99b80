"""What one Python statement does to sampling. Each keyword and each entry of a dict is an effect of its own, so that an
argument which has nothing to do with sampling changes none of them.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, Literal, NamedTuple

from rl_sampling.frameworks.trees.known import ANY, NAMES, OWN_NAME
from rl_sampling.frameworks.trees.syntax import one_line
from rl_sampling.model.parameters import PARAMETERS

#: `passes` hands a value on under its own name or only tests it, and `reads` is any other use that gives it no new
#: value. `drops` turns one off. `adds` gives a request a key that is no sampling value and is not known to be harmless.
Action = Literal["sets", "drops", "reads", "passes", "adds"]
_REQUEST = re.compile(r"(?i)sampling_?params|generation_?config|generation_kwargs")
#: Keys of a request that leave each token's distribution alone.
_HARMLESS = re.compile(
    r"n|best_of|num_return_sequences|max_\w+|stop\w*|\w+_token_ids?|ignore_eos|detokenize|\w+_special_tokens|"
    r"include_stop\w+|no_stop_trim|output_\w+|return_\w+|use_cache|cache_\w+|truncate_\w+|disable_compile|\w*lora\w*"
)
#: What holds the launch's own value. One that is taken from anywhere else may be another model's or another phase's.
_HOLDER = re.compile(
    r"self|cfg|(rollout_|generation_|gen_)?(config|cfg|args)|rollout|generation|kwargs|request|"
    r"meta_info|extra_info|(micro_)?batch|data|(training_)?sampling_params"
)
_CONVERSIONS = ("to", "float", "item", "squeeze", "unsqueeze")
_SCORES = ("logprobs_from_logits", "selective_log_softmax", "log_softmax")
#: Only a line with one of these patterns can have an effect. They are quicker to search for than a file is to parse.
WORDS = (
    *sorted(NAMES),
    *("sampling_params", "SamplingParams", "generation_config", "GenerationConfig", "generation_kwargs"),
    r"validate\W+True",
    *("log_softmax", "from_logits", r"logits\w*(\[| ?[/*]|\.(div|mul|masked_fill|index_fill|scatter))"),
)


class Effect(NamedTuple):
    action: Action
    #: The name of the value, or `ANY`.
    subject: str
    line: int
    #: The nodes and texts that make it the same effect as another.
    code: tuple[Any, ...]


class Context(NamedTuple):
    """What the code around a statement says of it."""

    #: Whether a name is one that the framework's rules ask for, beside the sampling values.
    is_listed: Callable[[str], bool]
    #: Whether it runs for validation alone, where the values rightly come from another section.
    validates: bool
    #: Whether it runs only for a request that is to be greedy.
    is_greedy: bool
    #: Whether its function has the temperature at all.
    has_temperature: Callable[[], bool]
    #: The names under which its file knows an engine's class of requests.
    request_classes: Collection[str]
    #: The names of its function's parameters.
    parameters: Collection[str]


def effects(statement: Any, context: Context) -> list[Effect]:
    """List the effects of a statement that is without its blocks."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        return list(_of_defaults(statement.args))
    return list(_Search(context).statement(statement))


def _of_defaults(arguments: ast.arguments) -> Iterator[Effect]:
    positional = zip(reversed([*arguments.posonlyargs, *arguments.args]), reversed(arguments.defaults), strict=False)
    for argument, default in (*positional, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)):
        if default and argument.arg in NAMES and not _is_off(argument.arg, default):
            yield Effect("sets", argument.arg, argument.lineno, (argument.arg, default))


class _Search:
    def __init__(self, context: Context) -> None:
        self.context = context

    def statement(self, node: Any) -> Iterator[Effect]:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    yield from self._assigned(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                yield from self._assigned(target, value)
            case ast.AugAssign(target=target, op=op, value=value):
                yield from self._assigned(target, ast.copy_location(ast.BinOp(target, op, value), node))
            case ast.Assert(test=test) | ast.If(test=test):  # what is done about it is a statement of its own
                for effect in self._used(test, (type(node).__name__, test)):
                    is_test = effect.action == "reads" and effect.subject in NAMES
                    yield effect._replace(action="passes") if is_test else effect
            case ast.AnnAssign() | ast.ClassDef():
                pass
            case _:
                for child in ast.iter_child_nodes(node):
                    yield from self._used(child, (type(node).__name__, child))

    def _assigned(self, target: ast.expr, value: ast.expr) -> Iterator[Effect]:
        name, holder = _name(target), _name(getattr(target, "value", None))
        if name and isinstance(target, ast.Subscript) and holder.endswith("config"):
            holder = "config"  # a section of a config, since a request of that name is no dict
        if isinstance(target, ast.Tuple | ast.List):
            names = [name for name in map(_name, target.elts) if name in NAMES]
            yield from (Effect("sets", name, target.lineno, (target, value)) for name in names)
        elif not name and (_REQUEST.search(holder) or _is_logits(holder)):  # as in `logits[:, ids] = 0`
            yield Effect("sets", ANY, target.lineno, (target, value))
        elif _REQUEST.search(name) and not _is_request(value):
            yield Effect("sets", ANY, target.lineno, (target, _without_keywords(value)))
        yield from self._bound(name, value, holder, target.lineno)

    def _bound(self, name: str, value: ast.expr, holder: str, line: int) -> Iterator[Effect]:
        """Give the effects of `name = value`, as a variable, a keyword or an entry of `holder`."""
        is_key = name and _REQUEST.search(holder) and not _HARMLESS.fullmatch(name) and not _REQUEST.search(name)
        if is_key and name not in NAMES and not self.context.is_listed(name) and name != "logprobs":
            yield Effect("adds", name, line, (holder, name, value))
        elif name == "validate" and not self.context.validates and one_line(value) == "True":
            yield Effect("sets", ANY, line, (name,))  # the request then has validation's values
        elif is_key or self._is_subject(name):
            yield Effect(self._action(name, value), name, line, (holder, name, value))
        else:
            yield from self._used(value, (name, value), holder=name)

    def _used(self, node: ast.AST, code: tuple[Any, ...], holder: str = "") -> Iterator[Effect]:
        """Give the effects inside an expression. A plain use of a value is an effect of all of `code`."""
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                yield from self._bound(_text(key), value, holder, value.lineno)
        elif self._is_subject(name := _name(node)):
            yield Effect("reads", name, getattr(node, "lineno", 0), code)
        elif isinstance(node, ast.Call):
            yield from self._called(node, code, holder)
        else:
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.Mult):
                yield from _scaled(node.left, node.right)
            for child in ast.iter_child_nodes(node):
                yield from self._used(child, code)

    def _called(self, call: ast.Call, code: tuple[Any, ...], holder: str) -> Iterator[Effect]:
        called, owner = _name(call.func), getattr(call.func, "value", None)
        yield from self._of_known_call(call, called, owner)
        match called, call.args:
            case "setattr", [target, key, value]:
                yield from self._bound(_text(key), value, _name(target), call.lineno)
                return
            case "setdefault", [key, value]:
                yield from self._bound(_text(key), value, _name(owner), call.lineno)
                return
        takes_keys = called in self.context.request_classes or called.startswith("update_")
        holder = {"dict": holder, "update": _name(owner)}.get(called, called if takes_keys else "")
        for keyword in call.keywords:
            if holder or keyword.arg != "validate":  # any function may take an argument of that name
                yield from self._bound(keyword.arg or "", keyword.value, holder, keyword.lineno)
        for argument in call.args:
            yield from self._used(argument, (call.func, argument), holder)
        if owner:
            yield from self._used(owner, code)

    def _of_known_call(self, call: ast.Call, called: str, owner: ast.expr | None) -> Iterator[Effect]:
        """Give the effect of a call that bears on sampling without naming a value."""
        unpacked = [keyword.value for keyword in call.keywords if not keyword.arg]
        if called in self.context.request_classes:
            is_given = unpacked and all(map(self._is_given_request, unpacked))
            yield Effect("passes" if is_given else "sets", ANY, call.lineno, (called, unpacked))
        elif called == "update" and _REQUEST.search(_name(owner)):
            unseen = [each for each in (*call.args, *unpacked) if not isinstance(each, ast.Dict)]
            for each in unseen:
                yield Effect("passes" if self._is_given_request(each) else "sets", ANY, call.lineno, (call.func, each))
        elif called == "setattr" and call.args[1:] and _REQUEST.search(_name(call.args[0])):
            yield from [] if _text(call.args[1]) else [Effect("sets", ANY, call.lineno, (call,))]
        elif called.rstrip("_") in ("div", "mul") and owner and call.args:
            yield from _scaled(owner, call.args[0])
        elif called.startswith(("masked_fill", "index_fill", "scatter")) and _is_logits(_name(owner)):
            yield Effect("sets", ANY, call.lineno, (call,))
        elif called in _SCORES and not self.context.has_temperature():
            yield Effect("reads", "temperature", call.lineno, (called,))

    def _is_given_request(self, value: ast.expr) -> bool:
        """Whether a value is the request that its function was called with, as in `kwargs["sampling_params"]`."""
        given = value.value if isinstance(value, ast.Subscript) else value
        return isinstance(given, ast.Name) and given.id in self.context.parameters and _is_request(value)

    def _is_subject(self, name: str) -> bool:
        if name in NAMES or OWN_NAME.search(name):
            return True
        return bool(name) and not _REQUEST.search(name) and self.context.is_listed(name)

    def _action(self, name: str, value: ast.expr) -> Action:
        """Say what `name = value` does."""
        match value:
            case _ if self._passes(name, value):
                return "passes"
            case ast.IfExp(body=body, orelse=orelse) if "sets" not in (
                self._action(name, body),
                self._action(name, orelse),
            ):
                return "drops"
            case ast.Call(func=ast.Name(id="float" | "int"), args=[inner]):
                return self._action(name, inner)
            case ast.Call(func=ast.Attribute(value=inner, attr=method)) if method in _CONVERSIONS:
                return self._action(name, inner)
        if self.context.is_greedy and (_is_off(name, value) or one_line(value) in ("0", "0.0")):
            return "passes"  # it does what was asked
        return "drops" if _is_off(name, value) else "sets"

    def _passes(self, name: str, value: ast.expr) -> bool:
        """Whether a value is the launch's own value of that name, taken as it is."""
        if _name(value) != name:
            return False
        if isinstance(value, ast.Call):  # `config.get(name, default)`
            if not all(_is_off(name, default) or self._passes(name, default) for default in value.args[1:]):
                return False
            value = value.func
        holder = _name(getattr(value, "value", None))
        if self.context.validates and holder.startswith("val"):
            return True
        return isinstance(value, ast.Name) or bool(_HOLDER.fullmatch(holder))


def _scaled(value: ast.expr, by: ast.expr) -> Iterator[Effect]:
    """Find logits that are scaled by something other than the temperature."""
    while not _name(value) and isinstance(value, ast.Subscript):
        value = value.value
    if _is_logits(_name(value)) and not any(_name(node).startswith("temperature") for node in ast.walk(by)):
        yield Effect("sets", "temperature", value.lineno, (value, by))


def _name(node: ast.AST | None) -> str:
    """Give the last name of `a`, `b.a`, `b["a"]` or `b.get("a")`, which is `a`. Anything else has none."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=key):
            return _text(key)
        case ast.Call(func=ast.Attribute(attr="get" | "pop"), args=[key, *_]):
            return _text(key)
        case ast.Call(func=ast.Name(id="getattr"), args=[_, key, *_]):
            return _text(key)
    return ""


def _text(node: ast.AST | None) -> str:
    """Give a constant that is a name. Any other text is the user's own, and is never shown."""
    value = node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, str) and re.fullmatch(r"[a-z_][a-z0-9_]{0,59}", value) else ""


def _is_logits(name: str) -> bool:
    return bool(re.fullmatch(r"((next_token|response|action|completion|shift(ed)?)_)?logits(_rmpad)?", name))


def _is_off(name: str, value: ast.expr) -> bool:
    neutral = PARAMETERS[name].neutral if name in PARAMETERS else None
    return isinstance(value, ast.Constant | ast.UnaryOp) and one_line(value) in (
        "None",
        "-1",
        repr(neutral),
        repr(neutral).removesuffix(".0"),
    )


def _is_request(value: ast.expr) -> bool:
    """Whether a value is a request whose keys are seen where they are set: one written out, built, or copied."""
    if isinstance(value, ast.Call) and _name(value.func) in ("dict", "copy", "deepcopy", "clone"):
        sources = [*value.args, *(keyword.value for keyword in value.keywords if not keyword.arg)]
        return all(map(_is_request, sources))
    if isinstance(value, ast.Dict):
        return all(key or _is_request(inner) for key, inner in zip(value.keys, value.values, strict=True))
    name = _name(value) or _name(getattr(value, "func", None))
    return isinstance(value, ast.Constant) or name == "generation" or bool(_REQUEST.search(name))


def _without_keywords(value: ast.expr) -> ast.expr:
    return value.func if isinstance(value, ast.Call) else value
