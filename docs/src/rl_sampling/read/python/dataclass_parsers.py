"""What the parsers that fill dataclasses make of a launch's flags, a config file or a mapping."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from rl_sampling.read.launch import Lenience
from rl_sampling.read.python import classes, containers, files
from rl_sampling.read.python.construction import Parsing
from rl_sampling.read.python.objects import Objects
from rl_sampling.read.python.parsers import TYPES, GivenFlag, flags_in, namespace_of, value_of, words_in
from rl_sampling.read.python.values import (
    NONE,
    Known,
    Opaque,
    OwnClass,
    Passed,
    Thing,
    Value,
    present,
    text_of,
    truth,
)
from rl_sampling.read.shell.words import Place

METHODS = ("parse_args_into_dataclasses", "parse_args_and_config", "parse_dict", "parse_yaml_file", "parse_json_file")
_TRUTHS = dict.fromkeys(["yes", "true", "t", "y", "1"], True) | dict.fromkeys(["no", "false", "f", "n", "0"], False)


def called(run: Objects, parser: Thing, name: str, passed: Passed) -> Value:
    if name.startswith("parse_args"):
        return _from_flags(run, parser, passed, takes_file=name == "parse_args_and_config")
    given = next(iter(passed.all()), NONE)
    if name != "parse_dict":
        file = files.opened(run, given, None, passed.place)
        given = files.loaded(run, file, passed.place, as_yaml=name == "parse_yaml_file") or NONE
    return _from_mapping(run, parser, given, passed.place)


def _from_flags(run: Objects, parser: Thing, passed: Passed, *, takes_file: bool) -> Value:
    """Follow a parser that fills dataclasses from the flags and, if it takes one, from the file in `--config`."""
    place, argument = passed.place, passed.get(0, "args")
    flags, words = flags_in(run, argument, place), words_in(run, argument, place)
    is_launchs = words == list(run.invocation.words or ()) and run.invocation.words is not None
    unknown = parser.rest or (flags if isinstance(flags, Opaque) else None)
    named = [] if isinstance(flags, Opaque) else [each for each in flags if each.name == "--config" and each.values]
    tree = files.tree_of(run, value_of(named[-1].values[0], place)) if named and takes_file else None
    if named and takes_file and tree is None:
        unknown = unknown or Opaque("from a config file that is not at hand", named[-1].words[0].place)

    def given(name: str, kind: str = "") -> Value | None:
        if unknown or isinstance(flags, Opaque):
            return unknown
        from_file = files.as_value(run, tree[name], place) if tree and name in tree else None
        if from_file and text_of(from_file):
            from_file = _converted(from_file, kind)
        return _field_flag(flags, name, kind) or from_file or parser.slots.get(name)

    keeps_rest = truth(passed.get(1, "return_remaining_strings") or NONE)
    refuses = truth(passed.keywords.get("fail_with_unknown_args", Known(True)))
    lenience = Lenience.ANY if keeps_rest is not False else Lenience.STRICT if refuses else Lenience.FILE
    parsing = Parsing(lenience) if is_launchs or isinstance(words, Opaque) else Parsing(lenience, words, tree)
    types, more = run.members(parser.slots.get(TYPES, NONE), place)
    own_options = [key for key, _ in parser.entries() if isinstance(key, tuple) and key != TYPES]
    declared = {name for each in types if isinstance(each, OwnClass) for name in classes.fields(each.lineage)}
    declared |= {name.lstrip("-").replace("-", "_") for names in own_options for name in names}

    def filled(cls: Value) -> Value:
        name = run.training.config_class(cls)
        if not name:
            return _own_arguments(run, cls, given, place)
        config = Thing("object", parser.place)
        facts = run.training.register(config, name)
        facts.parsing, facts.given = parsing, given
        facts.declared |= declared
        has_init = any(isinstance(each, OwnClass) and "__init__" in each.slots for each in getattr(cls, "lineage", ()))
        # The launch itself accounts for what is not known of its own flags.
        loose = parser.rest or (None if is_launchs else unknown)
        loose = loose or (Opaque("a flag that the class's own `__init__` handles", place) if has_init else None)
        classes.instantiate(run, cls, Passed(parser.place, rest=loose), config)
        facts.defaults |= {key: value for key, value in parser.entries() if isinstance(key, str)}
        return config

    results = _each_type(run, types, filled, place)
    if own_options:
        results.append(namespace_of(run, parser, flags, Passed(place))[0])
    if keeps_rest is not False:
        results.append(Opaque("the flags that are left over", place))
    if more:
        run.escape([more], Opaque("filled by a parser whose classes only running can give", place))
    return run.listed(results, place, more)


def _each_type(run: Objects, types: Sequence[Value], fill: Callable[[Value], Value], place: Place) -> list[Value]:
    choices = (each.options if isinstance(each, Opaque) and each.closed else [each] for each in map(present, types))
    return [run.choose([partial(fill, option) for option in options], place) for options in choices]


def _own_arguments(run: Objects, cls: Value, given: Callable[[str, str], Value | None], place: Place) -> Value:
    """Fill a dataclass that is not one of the library's configs."""
    if not isinstance(cls, OwnClass):
        return Opaque("a flag of a class whose code is not read", place, f"{getattr(cls, 'package', '')}.()")
    run.training.own_flags = run.training.own_flags or set()
    keywords = {}
    for name, (node, _) in classes.fields(cls.lineage).items():
        has_aliases = any(getattr(each, "value", None) == "aliases" for each in ast.walk(node))
        value = (
            Opaque("a flag with aliases", cls.at(node)) if has_aliases else given(name, ast.unparse(node.annotation))
        )
        if value:
            keywords[name] = value
            run.training.own_flags.add(name)
    return classes.instantiate(run, cls, Passed(place, keywords=keywords))


def _field_flag(flags: Sequence[GivenFlag], name: str, kind: str) -> Value | None:
    """Give what the last flag for a dataclass's field says, if there is one."""
    for flag in reversed(flags[1:]):
        spelt, place = flag.name.removeprefix("--").replace("-", "_"), flag.words[0].place
        if spelt == f"no_{name}" or (spelt == name and not flag.values):
            return Opaque(gap.reason, place) if (gap := flag.words[0].gap) else Known(spelt == name, place, pinned=True)
        if spelt == name:
            return _converted(value_of(flag.values[0], place), kind)
        if name.startswith(spelt):
            return Opaque("a flag that may be abbreviated", place)
    return None


def _converted(text: Value, kind: str) -> Value:
    """Give a flag's text the type in a field's annotation, or else the type that it looks like."""
    if not isinstance(text, Known):
        return text
    kinds = set(re.findall(r"\w+", kind)) - {"Optional", "None", "typing"}
    converters: dict[str, Callable[[str], object]] = {
        "int": int,
        "float": float,
        "bool": lambda word: _TRUTHS[word.lower()],
        "str": str,
    }
    if len(kinds) <= 1 and text.value.lower() != "none":
        for name in kinds or converters:
            with suppress(KeyError, ValueError):
                return Known(converters[name](text.value), text.place, pinned=True)
    return Opaque("a flag of a type that is not followed", text.place)


def _from_mapping(run: Objects, parser: Thing, mapping: Value, place: Place) -> Value:
    """Follow a parser that fills dataclasses from a mapping, each with the keys that it has fields for."""
    given = run.new("dict", place)
    containers.update(run, given, mapping, place)

    def filled(cls: Value) -> Value:
        names = set(classes.fields(cls.lineage)) if isinstance(cls, OwnClass) else set()
        names |= set(run.library.fields) if run.training.config_class(cls) else set()
        keywords = {str(key): value for key, value in given.entries() if key in names}
        return run.call(cls, Passed(parser.place, keywords=keywords, rest=given.rest))

    types, more = run.members(parser.slots.get(TYPES, NONE), place)
    return run.listed(_each_type(run, types, filled, place), place, more)
