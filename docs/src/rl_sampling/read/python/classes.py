"""Make instances: of the repository's classes, of dataclasses, and of the library's configs and trainers."""

import ast
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from rl_sampling.read.python.objects import Objects
from rl_sampling.read.python.packages import is_trusted
from rl_sampling.read.python.values import (
    ABSENT,
    Function,
    Opaque,
    OwnClass,
    Partial,
    Passed,
    Thing,
    Value,
    holding,
    is_kind,
    or_else,
)


class Field(NamedTuple):
    node: ast.AnnAssign
    #: A `Partial` stands for a default factory.
    default: Value


def lineage(own: OwnClass, bases: Sequence[Value]) -> list[Value]:
    """Order a class and its bases as Python searches them: a base that several share comes after them all."""
    found = [each for base in bases for each in (base.lineage if isinstance(base, OwnClass) else [base])]
    found = [each for each in found if not (isinstance(each, Opaque) and each.last in ("object", "[]"))]
    return [own, *reversed(dict.fromkeys(reversed(found)))]


def fields(classes: Sequence[Value]) -> dict[str, Field]:
    """List the dataclass fields that the repository's classes declare, those of the bases first."""
    found = {}
    for own in (each for each in reversed(classes) if isinstance(each, OwnClass) and each.is_dataclass):
        for node in own.node.body:
            if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                defaults = (each.slots.get(node.target.id) for each in own.lineage if isinstance(each, OwnClass))
                if "ClassVar" not in ast.unparse(node.annotation):
                    found[node.target.id] = Field(node, next(filter(None, defaults), ABSENT))
    return found


def instantiate(run: Objects, cls: Value, passed: Passed, instance: Thing | None = None) -> Thing:
    """Call a class of the repository's, or one of the library's configs or trainers."""
    instance = instance or Thing("object", passed.place)
    region, start, trainings = run.region(), len(run.history), (len(run.training.takings), run.training.runs)
    instance.lineage = cls.lineage if isinstance(cls, OwnClass) else [cls]
    if name := run.training.config_class(cls):
        run.training.register(instance, name).declared.update(fields(instance.lineage))
    own = [each for each in instance.lineage if isinstance(each, OwnClass)]
    if any("__new__" in each.slots or "__getattribute__" in each.slots or each.node.keywords for each in own):
        run.blur(instance, Opaque("made by a class that controls its own attributes", passed.place))
    initialise(run, instance, instance.lineage, passed)
    for key, member in (entry for each in own for entry in each.entries()):
        if instance.kind == "config" and key in run.library.deciding and isinstance(member, Function):
            run.write(instance, key, Opaque("a property", passed.place), passed.place)
    if trainings == (len(run.training.takings), run.training.runs):  # nothing sees an instance that is half made
        run.forget(region, start, instance)
    run.made(instance)
    # A base that is not read may call any of its methods. A callback's is called only by the trainer that gets it.
    bases = [each.last for each in instance.lineage if isinstance(each, Opaque)]
    if own and bases and instance.kind != "config" and not bases[0].endswith("Callback"):
        run.call_later(instance, instance if instance.kind == "trainer" else None)
    return instance


def initialise(run: Objects, instance: Thing, classes: Sequence[Value], passed: Passed) -> None:
    """Follow the `__init__` of the first of these classes that has one."""
    for at, cls in enumerate(classes):
        if isinstance(cls, OwnClass) and "__init__" in cls.slots:
            run.call(cls.slots["__init__"], passed._replace(args=[instance, *passed.args]))
        elif (isinstance(cls, OwnClass) and cls.is_dataclass) or (run.training.config_class(cls) and _is_outside(cls)):
            _fill(run, instance, classes[at:], passed)
        elif isinstance(cls, Opaque) and cls.last != "ABC":
            _initialise_outside(run, instance, cls, passed)
        else:
            continue
        return


def _is_outside(cls: Value) -> bool:
    return isinstance(cls, Opaque)


def _initialise_outside(run: Objects, instance: Thing, base: Opaque, passed: Passed) -> None:
    trusted = is_trusted(base.name, run.library)
    if trusted and base.last.endswith("Trainer") and run.training.take(instance, base, passed):
        _hand_to_trainer(run, instance, passed)
    elif not trusted or passed.all() or base.package in ("builtins", "collections"):
        cause = Opaque(f"open to change by `{base.last}`, whose code is not read", passed.place)
        run.blur(instance, holding(passed.all(), cause.reason, cause.place))
        if not trusted:
            run.escape(passed.all(), cause)


def _hand_to_trainer(run: Objects, trainer: Thing, passed: Passed) -> None:
    """Record what a trainer will call: reward functions, callbacks and the like."""
    for name, argument in [*enumerate(passed.args), *passed.keywords.items()]:
        for value in run.reachable([argument]):
            if isinstance(value, Function | Partial | OwnClass) or is_kind(value, "object"):
                run.call_later(value, trainer)
            elif name == "callbacks":
                hand_callback(run, trainer, value, passed)


def hand_callback(run: Objects, trainer: Thing, callback: Value, passed: Passed) -> None:
    """Record that a callback gets the config, if its class is from a package that is not read."""
    if isinstance(callback, Opaque) and callback.package and not is_trusted(callback.name, run.library):
        run.widen(trainer, Opaque(f"a callback from `{callback.package}`, whose code is not read", passed.place))


def _fill(run: Objects, instance: Thing, classes: Sequence[Value], passed: Passed) -> None:
    """Follow a dataclass's own `__init__`."""
    facts, place = run.training.configs.get(instance), passed.place
    own = fields(classes)
    if facts:  # the library's class has the last word on its own fields against any class behind it
        ahead = fields(list(takewhile(lambda each: not _is_outside(each), classes)))
        own = {name: each for name, each in own.items() if name in ahead or name not in run.library.fields}
        facts.keywords.update(passed.keywords)
    defaults = dict(_defaults(run, own, passed))
    if facts and facts.parsing:
        facts.defaults |= defaults
        defaults = {}
    is_in_order = all(each.last in ("NamedTuple", "ABC") for each in classes if isinstance(each, Opaque))
    is_in_order = is_in_order and not any(_has_keyword(each.node, "init", "kw_only") for each in own.values())
    given = dict(zip(own, passed.args, strict=False)) if is_in_order else {}
    unknown = passed.rest or passed.more
    if not is_in_order and passed.args[1 if facts else 0 :]:  # a config's first field is its output folder
        unknown = Opaque("given by position", place)
    for name, value in defaults.items():
        run.write(instance, name, value, place)
    if unknown:
        run.blur(instance, unknown)
    for name, value in (given | dict(passed.keywords)).items():
        run.write(instance, name, or_else(value, instance.slots.get(name, ABSENT)), place)
    unread = next(
        (each for each in classes if isinstance(each, Opaque) and not is_trusted(each.name, run.library)), None
    )
    if unread:
        run.blur(instance, Opaque(f"`{unread.name}`, a class whose code is not read", place))
    finish(run, instance, passed)


def finish(run: Objects, instance: Thing, passed: Passed) -> None:
    """Follow a dataclass's `__post_init__`. A config's base has one that calls no other."""
    is_config = instance.kind == "config"
    classes = list(takewhile(lambda each: not (is_config and _is_outside(each)), instance.lineage))
    if method := run.inherited(instance, classes, "__post_init__", passed.place):
        run.call(method, Passed(passed.place, more=Opaque("an `InitVar`", passed.place)))


def _defaults(run: Objects, own: dict[str, Field], passed: Passed) -> Iterator[tuple[str, Value]]:
    for name, (_, default) in own.items():
        if isinstance(default, Partial):
            yield name, run.call(default, Passed(passed.place))
        elif default is not ABSENT:
            yield name, default


def _has_keyword(node: ast.AnnAssign, *names: str) -> bool:
    return isinstance(node.value, ast.Call) and any(keyword.arg in names for keyword in node.value.keywords)
