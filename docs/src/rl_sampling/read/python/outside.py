"""What a call does when its code is not the repository's: the few that are followed, and the rule for all others."""

import re
from pathlib import PurePosixPath

from rl_sampling.read.python import classes, containers, dataclass_parsers, files, operators, parsers, standard
from rl_sampling.read.python.blocks import Blocks
from rl_sampling.read.python.own_code import SAMPLES
from rl_sampling.read.python.packages import is_trusted, passes_on
from rl_sampling.read.python.values import (
    NONE,
    Function,
    Known,
    Method,
    Opaque,
    Partial,
    Passed,
    Thing,
    Value,
    holding,
    is_kind,
)

_OF_TEXT = ("lower", "upper", "strip", "lstrip", "rstrip", "startswith", "endswith", "split")
#: Calls that give back the model that they are given, with adapters or the like.
_WRAP_A_MODEL = ("get_peft_model", "prepare_model_for_kbit_training", "from_pretrained", "compile")


def called(run: Blocks, callee: Opaque, passed: Passed) -> Value:
    """Follow a call of something that is imported from outside the repository, or is not known at all."""
    library, first = run.library, passed.get(0)
    if result := standard.called(run, callee, passed):
        return result
    if run.training.config_class(callee):
        return classes.instantiate(run, callee, passed)
    run.training.learns |= callee.last in ("backward", "step", "train", "fit")
    if SAMPLES.fullmatch(callee.last):
        run.training.generations.append((callee.last, passed.place))
    if not is_trusted(callee.name, library):
        return unread(run, callee, passed)
    if callee.last in (*library.parsers, "ArgumentParser"):
        return parsers.made(run, callee, passed)
    if callee.last.endswith("Trainer"):
        return classes.instantiate(run, callee, passed)
    if callee.last == "__init__" and isinstance(first, Thing):
        base = Opaque(callee.reason, callee.place, callee.name.rpartition(".")[0])
        classes.initialise(run, first, [base], passed._replace(args=passed.args[1:]))
        return NONE
    if callee.last.endswith("SamplingParams"):
        return _request(run, callee, passed)
    if callee.last in _WRAP_A_MODEL and first and any(is_kind(each, "model") for each in run.reachable([first])):
        return first
    if re.search(r"(Model|For[A-Z])\w*\.from_pretrained$", callee.name):
        return run.training.load_model(passed)
    return unread(run, callee, passed)


def unread(run: Blocks, callee: Opaque, passed: Passed) -> Opaque:
    """Apply the rule for code that is not followed: unless it is trusted, it may change all that it is given."""
    place, name = passed.place, next((part for part in reversed(callee.name.split(".")) if part.isidentifier()), "")
    title = f"`{name}`" if name else "a call"
    reason = f"the result of {title}, which only running can give"
    given = run.reachable(passed.all())
    if not is_trusted(callee.name, run.library):
        run.escape(passed.all(), Opaque(f"open to change by {title}, whose code is not read", place))
    may_call = callee.package not in ("builtins", "inspect") or passes_on(callee.name)
    functions = [each for each in passed.all() if may_call and isinstance(each, Function | Partial)]
    data = [each for each in given if each not in functions]
    results = []
    for function in functions:
        results.append(run.call_now(function, holding(data, f"an argument that {title} gives", place)))
        run.call_later(function)
    if passes_on(callee.name) and (given or results):
        return holding([*given, *results], reason, place)
    return Opaque(reason, place, f"{callee.package}.()" if callee.package else "")


def method_called(run: Blocks, method: Method, passed: Passed) -> Value:
    """Follow a call of a method that the repository does not define."""
    owner, name, place = method.receiver, method.name, passed.place
    if isinstance(owner, Known):
        return _of_constant(run, owner, name, passed)
    if owner.kind == "parser" and name in dataclass_parsers.METHODS:
        return dataclass_parsers.called(run, owner, name, passed)
    if owner.kind == "parser":
        return parsers.called(run, owner, name, passed)
    if owner.kind in ("model", "file"):
        return owner
    if name == "__init__":
        classes.initialise(run, owner, method.after, passed)
    elif name == "__setattr__":
        run.set_item(run.view(owner, place), passed.get(0) or NONE, passed.get(1) or NONE, place)
    elif name == "train" and owner.kind == "trainer":
        run.train(owner)
    elif name == "add_callback" and owner.kind == "trainer":
        for callback in passed.all():
            run.call_later(callback, owner)
            classes.hand_callback(run, owner, callback, passed)
    elif owner.kind in ("dict", "list", "environment", "copy"):
        return containers.called(run, owner, name, passed)
    else:
        base = next((each.name for each in method.after or owner.lineage if isinstance(each, Opaque)), "")
        if owner.kind == "object" and name in ("update", "pop", "setdefault"):
            run.blur(owner, holding(passed.all(), f"changed by `{name}`, which is not followed", place))
        return unread(run, Opaque("", place, f"{base}.().{name}"), passed)
    return Opaque(f"the result of `{name}`", place, f"{run.library.package}.()")


def _of_constant(run: Blocks, owner: Known, name: str, passed: Passed) -> Value:
    if isinstance(owner.value, PurePosixPath) and name in ("resolve", "absolute"):
        return owner
    if isinstance(owner.value, PurePosixPath) and name in ("open", "read_text", "write_text"):
        mode = Known("w") if name == "write_text" else passed.get(0, "mode") if name == "open" else None
        return files.opened(run, owner, mode, passed.place)
    if isinstance(owner.value, str) and name in _OF_TEXT:
        return standard.worked_out(run, getattr(owner.value, name), passed, owner) or operators.computed(
            passed.all(), passed.place
        )
    return operators.computed(passed.all(), passed.place)


def _request(run: Blocks, callee: Opaque, passed: Passed) -> Thing:
    """Give an engine's object of sampling values, with its class's name under `__class__`."""
    request = run.new("dict", passed.place, [("__class__", Known(callee.last, passed.place))])
    request.lineage = [callee]
    containers.update_from(run, request, passed)
    return request
