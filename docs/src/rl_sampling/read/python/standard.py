"""The built-in functions, and those of the standard library, that are followed."""

import ast
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from rl_sampling.read.kinds import start_of
from rl_sampling.read.python import classes, containers, files, operators
from rl_sampling.read.python.blocks import Blocks
from rl_sampling.read.python.invocation import ABOUT_SAMPLING
from rl_sampling.read.python.packages import passes_on
from rl_sampling.read.python.values import (
    ABSENT,
    NONE,
    Function,
    Known,
    Method,
    NotPlain,
    Opaque,
    OwnClass,
    Partial,
    Passed,
    Thing,
    Value,
    holding,
    is_kind,
    may_be_absent,
    or_else,
    plain,
    text_of,
    truth,
)
from rl_sampling.read.shell.words import Place

#: Functions of constants alone, which are worked out.
_PURE: dict[str, Callable[..., Any]] = {
    **{f"builtins.{each.__name__}": each for each in (float, int, str, abs, min, max)},
    **{f"os.path.{name}": getattr(os.path, name) for name in ("join", "dirname", "basename", "normpath")},
    **dict.fromkeys(("os.path.abspath", "os.path.realpath", "os.fspath"), str),
    "pathlib.Path": PurePosixPath,
}
_TYPES = {f"builtins.{each.__name__}": each for each in (str, int, float, bool, dict)}


def called(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    """Give a call's result, or None to leave it to the rule for code that is not followed."""
    return _FOLLOWED.get(callee.name, _pure)(run, callee, passed)


def _pure(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    if callee.name not in _PURE:
        return None
    result = worked_out(run, _PURE[callee.name], passed)
    return result or (None if passes_on(callee.name) else operators.computed(passed.all(), passed.place))


def worked_out(run: Blocks, function: Callable[..., Any], passed: Passed, *more: Value) -> Value | None:
    is_plain = not (passed.keywords or passed.more or passed.rest)
    if is_plain and (function is not str or [type(each) for each in passed.args] == [Known]):
        with suppress(NotPlain, TypeError, ValueError, ArithmeticError):
            result = function(*map(plain, passed.args))
            if isinstance(result, list):
                return run.lift(result, passed.place)
            return operators.bounded(result, [*more, *passed.args], passed.place)
    return None


def _container(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    result = run.new("dict" if callee.last in ("dict", "OrderedDict") else "list", passed.place)
    containers.update_from(run, result, passed)
    return run.as_made(result)


def _namespace(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    result = run.new("object", passed.place)
    containers.update_from(run, result, passed)
    return run.as_made(result)


def _getattr(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    owner, name, default = passed.get(0), text_of(passed.get(1)), passed.get(2)
    if not owner:
        return None
    if not name:
        held = [owner, *(value for _, value in owner.entries())] if isinstance(owner, Thing) else [owner]
        unknown = Opaque("an attribute whose name only running can give", passed.place)
        return holding([*held, default or NONE], unknown.reason, unknown.place) if isinstance(owner, Thing) else None
    has = _has(run, owner, name)
    if default and has is False:
        return default
    value = run.attribute(owner, name, passed.place)
    if default and has is None and not isinstance(value, Opaque):
        return holding([value, default], "an attribute that may be missing", passed.place)
    return value


def _has(run: Blocks, owner: Value, name: str) -> bool | None:
    """Decide whether something has an attribute, or give None."""
    if name in run.library.lasting and (is_kind(owner, "config") or run.training.config_class(owner)):
        return True
    if not isinstance(owner, Thing):
        return None
    holders = [owner, *(each for each in owner.lineage if isinstance(each, OwnClass))]
    if any(not may_be_absent(each.slots.get(name, ABSENT)) for each in holders):
        return True
    is_all_known = owner.kind == "object" and owner.is_exact and len(holders) > len(owner.lineage)
    return False if is_all_known and not any("__getattr__" in each.slots for each in holders) else None


def _hasattr(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    name = text_of(passed.get(1))
    has = _has(run, passed.get(0) or NONE, name) if name else None
    return None if has is None else Known(has, passed.place)


def _setattr(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    owner, key, place = passed.get(0) or NONE, passed.get(1) or NONE, passed.place
    value = passed.get(2) or ABSENT
    if text_of(key) and not (callee.last == "__setattr__" and isinstance(owner, Thing)):
        run.set_attribute(owner, text_of(key), value, place)
        return NONE
    if isinstance(owner, Opaque | Thing):
        run.set_item(run.attribute(owner, "__dict__", place), key, value, place)
    if isinstance(owner, Opaque):
        run.training.class_escaped(owner, Opaque("changed under a name that only running can give", place))
        run.training.patched(owner, "", value, place)
    return NONE


def _vars(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    owner = passed.get(0)
    scope = run.frame.scope.module if callee.last == "globals" else run.frame.scope
    return run.attribute(owner, "__dict__", passed.place) if owner else run.view(scope, passed.place)


def _exec(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    """Follow `exec` or `eval`. While a trainer runs they are how a reward is worked out, and reach no config."""
    cause = Opaque(f"open to change by `{callee.last}`", passed.place)
    if passed.args[1:]:
        run.escape(passed.args[1:], cause)
    elif callee.last == "exec" and not run.is_training:
        scope = run.frame.scope
        run.escape([value for _, value in scope.entries() if not isinstance(value, Function | OwnClass)], cause)
        for name, value in scope.entries():
            if isinstance(value, Known) and not name.startswith("__"):
                run.write(scope, name, cause, passed.place)
    return Opaque(f"the result of `{callee.last}`", passed.place)


def _super(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    frame = run.frame
    after, instance = passed.get(0) or (frame.function and frame.function.scope), passed.get(1) or frame.receiver
    if not isinstance(instance, Thing):
        return None
    at = next((at for at, each in enumerate(instance.lineage) if each is after), None)
    if at is None:  # it names one of the library's classes, in order to skip it
        return Method(instance, "", [Opaque("", passed.place, "transformers.Trainer")])
    return Method(instance, "", instance.lineage[at + 1 :] or [Opaque("", passed.place, "abc.ABC")])


def _isinstance(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    value, wanted = passed.get(0), passed.get(1) or NONE
    kinds = run.members(wanted, passed.place)[0] if is_kind(wanted, "list") else [wanted]
    types = [_TYPES.get(getattr(each, "name", "")) for each in kinds]
    sample = value.value if isinstance(value, Known) else {} if is_kind(value, "dict") else NotImplemented
    if sample is NotImplemented or not types or None in types:
        return None
    return Known(isinstance(sample, tuple(filter(None, types))), passed.place)


def _type(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    first = passed.get(0)
    if passed.args[1:]:  # it makes a class
        return run.call(Opaque("", passed.place, ".type"), passed)
    return first.lineage[0] if isinstance(first, Thing) and first.lineage else None


def _bool(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    holds = truth(passed.get(0) or NONE)
    return (
        operators.computed(passed.args, passed.place)
        if holds is None
        else operators.bounded(holds, passed.args, passed.place)
    )


def _len(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    first = passed.get(0)
    is_counted = isinstance(first, Thing) and first.kind in ("dict", "list") and first.is_exact
    return Known(len(first.entries()), passed.place) if isinstance(first, Thing) and is_counted else None


def _paired(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    """Follow `zip` and `enumerate` over lists that are known."""
    lists = [each for each in passed.args if isinstance(each, Thing) and each.kind == "list" and each.is_exact]
    if len(lists) != len(passed.all()) or not lists:
        return None
    columns = [[item for _, item in each.entries()] for each in lists]
    if callee.last == "enumerate":
        columns.insert(0, [Known(at, passed.place) for at in range(len(columns[0]))])
    return run.listed([run.listed(row, passed.place) for row in zip(*columns, strict=False)], passed.place)


def _copy(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    first = passed.get(0)
    if isinstance(first, Opaque) and first.options and passed.args:
        rest = [] if first.closed else [Opaque(first.reason, first.place)]
        each_copy = (partial(run.call, callee, passed._replace(args=[each])) for each in [*first.options, *rest])
        return run.choose(list(each_copy), passed.place)
    if not isinstance(first, Thing) or first.kind not in ("dict", "list", "object", "config"):
        return first if isinstance(first, Known) else None
    source = run.view(first, passed.place) if callee.last == "asdict" else first
    copy = containers.copied(run, source, passed.place)
    for key, value in copy.entries() if callee.last in ("deepcopy", "asdict") else ():
        if is_kind(value, "dict", "list", "object", "config"):
            inner = callee if is_kind(value, "object") else Opaque("", passed.place, "copy.deepcopy")
            copy.slots[key] = _copy(run, inner, Passed(passed.place, [value])) or value
    if callee.last == "replace":
        containers.update_from(run, copy, passed._replace(args=()))
        if facts := run.training.configs.get(copy):
            facts.keywords.update(passed.keywords)
        classes.finish(run, copy, passed)
    return copy


def _field(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    if factory := passed.keywords.get("default_factory"):
        return Partial(factory, Passed(passed.place))
    return passed.keywords.get("default") or Opaque("a field that has no default", passed.place)


def _fields(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    """Follow the ways of asking a dataclass for its fields."""
    first, place = passed.get(0) or NONE, passed.place
    if isinstance(first, Opaque) and first.last == "__init__":
        first = Opaque(first.reason, first.place, first.name.removesuffix(".__init__"))
    if is_kind(first, "config") or run.training.config_class(first):
        names = run.training.field_names(place)
    elif isinstance(first, Thing) and first.lineage and all(isinstance(each, OwnClass) for each in first.lineage):
        own = classes.fields(first.lineage).items()
        return run.listed([_described(run, *each, place) for each in own], place) if callee.last == "fields" else None
    else:
        return None
    if callee.last == "signature":
        return run.new("object", place, [("parameters", names)])
    described = (run.new("object", place, [("name", Known(name, place))]) for name, _ in names.entries())
    return run.listed(list(described), place, names.rest)


def _described(run: Blocks, name: str, field: classes.Field, place: Place) -> Thing:
    """Give what `dataclasses.fields` says of one field."""
    annotation = f"builtins.{ast.unparse(field.node.annotation)}"
    kind = Opaque("a field's type", place, annotation if annotation in _TYPES else "")
    is_constant = isinstance(field.default, Known) and field.default is not ABSENT
    default = field.default if is_constant else Opaque("a field's default, which is no constant", place)
    return run.new("object", place, [("name", Known(name, place)), ("type", kind), ("default", default)])


def _partial(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    return Partial(passed.args[0], passed._replace(args=passed.args[1:])) if passed.args else None


def _method(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    return _partial(run, callee, Passed(passed.place, passed.args[:2]))


def _getenv(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    environment = run.outside.slots["os.environ"]
    if not isinstance(environment, Thing):
        return environment
    return or_else(run.lookup(environment, passed.get(0) or NONE, passed.place), passed.get(1, "default") or NONE)


def _load_dotenv(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    file = None if passed.args or passed.keywords.keys() - {"override"} else run.invocation.locate(".env")
    if not file or ABOUT_SAMPLING.search(start_of(file).decode(errors="replace")):
        run.escape([run.outside.slots["os.environ"]], Opaque("a variable that a .env file may set", passed.place))
    return Opaque("the result of `load_dotenv`", passed.place)


def _extend_path(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    if folder := text_of(passed.args[-1] if passed.args else None):
        run.repository.add(folder, first=callee.last == "insert")
    return NONE


def _open(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    return files.opened(run, passed.get(0, "file") or NONE, passed.get(1, "mode"), passed.place)


def _load(run: Blocks, callee: Opaque, passed: Passed) -> Value | None:
    return files.loaded(run, passed.get(0) or NONE, passed.place, as_yaml=callee.package == "yaml")


_FOLLOWED: dict[str, Callable[[Blocks, Opaque, Passed], Value | None]] = {
    name: function
    for function, names in {
        _container: "dict list tuple set frozenset collections.OrderedDict",
        _namespace: "argparse.Namespace types.SimpleNamespace",
        _getattr: "getattr",
        _hasattr: "hasattr",
        _setattr: "setattr delattr builtins.object.__setattr__",
        _vars: "vars globals locals",
        _exec: "exec eval",
        _super: "super",
        _isinstance: "isinstance",
        _type: "type",
        _bool: "bool",
        _len: "len",
        _paired: "zip enumerate",
        _copy: "copy.copy copy.deepcopy dataclasses.replace copy.replace dataclasses.asdict",
        _field: "dataclasses.field",
        _fields: "dataclasses.fields inspect.signature",
        _partial: "functools.partial",
        _method: "types.MethodType",
        _getenv: "os.getenv",
        _load_dotenv: "dotenv.load_dotenv",
        _extend_path: "sys.path.insert sys.path.append",
        _open: "open",
        _load: "yaml.safe_load yaml.load yaml.full_load json.load json.loads tomllib.load tomllib.loads",
    }.items()
    for name in (each if "." in each else f"builtins.{each}" for each in names.split())
}
