"""What the methods of dicts and lists do."""

from contextlib import suppress

from rl_sampling.read.python.objects import Objects, if_present
from rl_sampling.read.python.values import (
    ABSENT,
    NONE,
    REST,
    Known,
    NotPlain,
    Opaque,
    Passed,
    Thing,
    Value,
    blurred,
    either,
    holding,
    is_kind,
    may_be_absent,
    or_else,
    parts,
    plain,
    present,
)
from rl_sampling.read.shell.words import Place


def called(run: Objects, owner: Thing, name: str, passed: Passed) -> Value:
    """Give the result of a container's method. One that is not known may change the container in any way."""
    place, first, default = passed.place, passed.get(0) or NONE, passed.get(1) or NONE
    match name:
        case "copy":
            return copied(run, owner, place)
        case "index" | "count":
            return Opaque("a position in a list", place)
        case "append" | "add" if owner.kind == "list":
            run.append(owner, first, place)
        case "update" | "extend":
            update_from(run, owner, passed)
        case "keys" | "values" | "items":
            return _listing(run, owner, name, place)
        case "get":
            return or_else(run.lookup(owner, first, place), default)
        case "setdefault":
            found = run.lookup(owner, first, place)
            if may_be_absent(found):
                run.set_item(owner, first, or_else(found, default), place)
            return or_else(found, default)
        case "pop" if owner.kind != "list":
            found = run.lookup(owner, first, place)
            run.set_item(owner, first, ABSENT, place)
            return or_else(found, default) if passed.args[1:] or found is ABSENT else present(found)
        case _ if not hasattr(dict, name) and not hasattr(list, name) and not hasattr(set, name):
            return Opaque(f"the result of `{name}`, which only running can give", place)
        case _:
            cause = holding([*parts(owner), *passed.all()], f"changed by `{name}`, which is not followed", place)
            run.blur(owner, cause)
            return cause
    return NONE


def _listing(run: Objects, owner: Thing, name: str, place: Place) -> Thing:
    items = []
    for key, slot in owner.entries():
        pair = [Known(key, place), present(slot)]
        item = run.listed(pair, place) if name == "items" else pair[0] if name == "keys" else pair[1]
        items.append(if_present(slot, item))
    return run.listed(items, place, owner.rest)


def copied(run: Objects, original: Thing, place: Place) -> Thing:
    """Give a shallow copy."""
    rest = [(REST, original.rest)] if original.rest else []
    copy = run.new(original.kind, place, [*original.entries(), *rest])
    copy.lineage = original.lineage
    run.training.copied(original, copy)
    return copy


def update_from(run: Objects, owner: Thing, passed: Passed) -> None:
    """Follow `owner.update(...)`."""
    for other in filter(None, [*passed.args, passed.more, passed.rest]):
        update(run, owner, other, passed.place)
    _merge(run, owner, list(passed.keywords.items()), passed.place)


def update(run: Objects, owner: Thing, other: Value, place: Place) -> None:
    """Add another container's entries to a dict, or its items to a list."""
    other = joined(run, other)
    items, rest = run.members(other, place)
    if owner.kind == "list":
        for item in items:
            if may_be_absent(item):
                run.widen(owner, blurred(item))
            else:
                run.append(owner, item, place)
        if rest:
            run.widen(owner, rest)
    elif isinstance(other, Thing) and other.kind == "dict":
        if other.rest:
            run.blur(owner, other.rest)
        _merge(run, owner, other.entries(), place)
    elif not rest and all(is_kind(pair, "list") for pair in items):
        for pair in items:
            run.set_item(owner, run.item(pair, Known(0), place), run.item(pair, Known(1), place), place)
    else:
        run.blur(owner, any_item(run, other, place))


def joined(run: Objects, value: Value) -> Value:
    """Give a choice of dicts as one dict in which each entry is a choice. It is a copy, and only for reading."""
    if not isinstance(value, Opaque) or not value.closed:
        return value
    dicts = [each for each in value.options if isinstance(each, Thing) and each.kind == "dict" and not each.rest]
    if len(dicts) < len(value.options):
        return value
    keys = dict.fromkeys(key for each in dicts for key, _ in each.entries())
    choices = ((key, [each.slots.get(key, ABSENT) for each in dicts]) for key in keys)
    return run.new("dict", value.place, [(key, either(each, value.reason, value.place)) for key, each in choices])


def _merge(run: Objects, owner: Thing, entries: list[tuple[object, Value]], place: Place) -> None:
    for key, value in entries:
        run.write(owner, key, or_else(value, owner.slots.get(key, ABSENT)), place)


def any_item(run: Objects, container: Value, place: Place) -> Opaque:
    """Give what stands for any one item of something whose keys are not known."""
    cause = container if isinstance(container, Opaque) else Opaque("unpacked in a way that is not followed", place)
    held = [inner for part in parts(container) for inner in (parts(part) if is_kind(part, "dict", "list") else [part])]
    return holding(map(present, held), cause.reason, cause.place)


def sliced(run: Objects, owner: Value, bounds: list[Value], place: Place) -> Value:
    with suppress(NotPlain, TypeError, ValueError):
        part = slice(*map(plain, bounds))
        if isinstance(owner, Known):
            return Known(owner.value[part], place)
        if isinstance(owner, Thing) and owner.kind == "list" and owner.is_exact:
            return run.listed([item for _, item in owner.entries()][part], place)
    return any_item(run, owner, place)
