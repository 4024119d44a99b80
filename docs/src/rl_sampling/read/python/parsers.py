"""What argparse makes of a launch's flags."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rl_sampling.read.python import containers
from rl_sampling.read.python.objects import Objects
from rl_sampling.read.python.values import (
    NONE,
    Known,
    Opaque,
    Passed,
    Thing,
    Value,
    either,
    holding,
    is_kind,
    same,
    text_of,
    truth,
    used_at,
)
from rl_sampling.read.shell.words import HOLE, Place, Word

_FLAG = re.compile(r"-(?![\d.])[^ ]+|--[\w-]+=.*", re.DOTALL)
#: A parser's slots are its options by their flags, its defaults by their names, and its dataclasses under this key.
TYPES = ("types",)


class GivenFlag(NamedTuple):
    """A flag on the command line, with the words up to the next one."""

    name: str
    words: list[Word]
    values: list[Word]


def argv(run: Objects, place: Place) -> Thing:
    """Give `sys.argv`."""
    words = run.invocation.words
    values = [value_of(word, place) for word in words or ()]
    run.words |= dict(zip(values, words or (), strict=True))
    unknown = Opaque("the command line, which is not known", place)
    return run.listed([Known(place.file, place), *values], place, unknown if words is None else None)


def value_of(word: Word, place: Place) -> Value:
    own = word.place if word.place.file else place
    return Opaque(word.gap.reason, own) if word.gap else Known(word.text, own, pinned=True)


def made(run: Objects, callee: Opaque, passed: Passed) -> Thing:
    parser = run.new("parser", passed.place)
    if callee.last != "ArgumentParser":
        types = passed.get(0, "dataclass_types") or run.listed([], passed.place)
        parser.slots[TYPES] = types if is_kind(types, "list") else run.listed([types], passed.place)
    parents, more = run.members(passed.keywords.get("parents") or run.listed([], passed.place), passed.place)
    for parent in parents:
        parser.slots |= dict(parent.entries()) if isinstance(parent, Thing) else {}
    is_unusual = {"fromfile_prefix_chars", "argument_default", "prefix_chars"} & passed.keywords.keys()
    if is_unusual or more or passed.rest or not all(isinstance(each, Thing) and each.is_exact for each in parents):
        run.widen(parser, Opaque("a flag of a parser that is not followed", passed.place))
    return parser


def called(run: Objects, parser: Thing, name: str, passed: Passed) -> Value:
    place = passed.place
    if name == "add_argument":
        _add(run, parser, passed)
    elif name in ("set_defaults", "set_defaults_with_config"):
        if passed.rest:
            run.widen(parser, passed.rest)
        _set_defaults(run, parser, dict(passed.keywords), place)
    elif name in ("add_argument_group", "add_mutually_exclusive_group", "add_subparsers", "add_parser"):
        return parser
    elif name in ("parse_args", "parse_known_args", "parse_intermixed_args"):
        namespace, left = namespace_of(run, parser, flags_in(run, passed.get(0, "args"), place), passed)
        return run.listed([namespace, left], place) if name == "parse_known_args" else namespace
    return Opaque(f"the result of `{name}`", place, "argparse.()")


def _add(run: Objects, parser: Thing, passed: Passed) -> None:
    names = tuple(map(text_of, passed.args))
    if passed.more or passed.rest or not names or not all(names):
        run.widen(parser, Opaque("a flag of a parser whose options only running can give", passed.place))
        return
    longest = next((name for name in names if name.startswith("--")), names[0])
    own = {"dest": Known(longest.lstrip("-").replace("-", "_"))} | dict(passed.keywords)
    option: Value = run.new("dict", passed.place, own.items())
    if names in parser.slots:  # it is another subcommand's
        option = either([parser.slots[names], option], "a flag that several subcommands have", passed.place)
    run.write(parser, names, option, passed.place)


def _set_defaults(run: Objects, parser: Thing, defaults: dict[str, Value], place: Place) -> None:
    for name, value in defaults.items():
        run.write(parser, name, value, place)
    for key, slot in parser.entries():
        for option in run.reachable([slot]) if isinstance(key, tuple) and key != TYPES else ():
            if isinstance(option, Thing) and (name := text_of(option.slots.get("dest"))) in defaults:
                run.write(option, "default", defaults[name], place)


def words_in(run: Objects, given: Value | None, place: Place) -> list[Word] | Opaque:
    """Give the words that a parser reads, or why they are not known."""
    if given is None or same(given, NONE):
        given = containers.sliced(run, run.outside.slots["sys.argv"], [Known(1), NONE, NONE], place)
    items, rest = run.members(given, place)
    words = [run.words.get(item) or (Word(text_of(item), getattr(item, "place", place))) for item in items]
    is_known = not rest and all(item in run.words or text_of(item) for item in items)
    return words if is_known else Opaque("a flag in a list of arguments that only running can give", place)


def flags_in(run: Objects, given: Value | None, place: Place) -> list[GivenFlag] | Opaque:
    words = words_in(run, given, place)
    if isinstance(words, Opaque):
        return words
    found = [GivenFlag("", [], [])]
    for word in words:
        name, equals, value = word.text.partition("=")
        is_value = bool(found[-1].name) and not found[-1].values
        if word.gap and HOLE in name and (name.startswith("-") or (name.startswith(HOLE) and not is_value)):
            return Opaque(f"any flag, since an argument is {word.gap.reason}", word.place)
        if _FLAG.fullmatch(word.text):
            found.append(GivenFlag(name, [word], [word._replace(text=value)] if equals else []))
        else:
            found[-1].words.append(word)
            found[-1].values.append(word)
    return found


def namespace_of(run: Objects, parser: Thing, flags: list[GivenFlag] | Opaque, passed: Passed) -> tuple[Value, Value]:
    """Give what argparse makes of the flags, and the words that it leaves over."""
    place = passed.place
    unknown = parser.rest or (flags if isinstance(flags, Opaque) else None)
    if unknown or isinstance(flags, Opaque) or passed.get(1, "namespace"):
        unknown = unknown or Opaque("a flag that is read into another namespace", place)
        run.escape(passed.all(), unknown)
        return Opaque(unknown.reason, unknown.place), Opaque(unknown.reason, unknown.place)
    values = {key: _pinned(value) for key, value in parser.entries() if isinstance(key, str)}
    options: dict[str, Thing] = {}
    doubtful = {}
    defaults: dict[str, Value] = {}
    for names, slot in ((key, slot) for key, slot in parser.entries() if isinstance(key, tuple) and key != TYPES):
        for option in (each for each in getattr(slot, "options", [slot]) if isinstance(each, Thing)):
            dest = text_of(option.slots["dest"])
            defaults.setdefault(dest, _default(run, option, values.get(dest)))
            options |= dict.fromkeys(_spellings(names, option), option)
            if isinstance(slot, Opaque) or not names[0].startswith("-"):
                doubtful[dest] = Opaque(f"the argument `{dest}`, which is not followed", option.place)
    values |= defaults
    left = list(flags[0].words)
    run.training.own_flags = run.training.own_flags or set()
    for flag in flags[1:]:
        fitting = [flag.name] if flag.name in options else [name for name in options if name.startswith(flag.name)]
        if len(fitting) == 1 and (flag.name.startswith("--") or flag.name in options):
            values[text_of(options[fitting[0]].slots["dest"])] = _given(run, options[fitting[0]], fitting[0], flag)
            run.training.own_flags.add(flag.name.lstrip("-").replace("-", "_"))
        else:
            left += flag.words
            shorts = (option for name, option in options.items() if len(name) == 2 and flag.name.startswith(name))
            doubtful |= {text_of(each.slots["dest"]): Opaque("joined to its flag", each.place) for each in shorts}
    over = [value_of(word, place) for word in left]
    run.words |= dict(zip(over, left, strict=True))
    return run.new("object", place, (values | doubtful).items()), run.listed(over, place)


def _action(option: Thing) -> str:
    action = option.slots.get("action", Known("store"))
    return text_of(action) or (action.last if isinstance(action, Opaque) else "")


def _spellings(names: Sequence[str], option: Thing) -> list[str]:
    negated = [f"--no-{name[2:]}" for name in names if name.startswith("--")]
    return [*names, *(negated if _action(option) == "BooleanOptionalAction" else [])]


def _pinned(value: Value) -> Value:
    return Known(value.value, value.place, pinned=True) if isinstance(value, Known) else value


def _default(run: Objects, option: Thing, of_parser: Value | None) -> Value:
    if truth(option.slots.get("required", NONE)) is not False:
        return Opaque("a flag that the script requires; add it to this command", option.place)
    implied = {"store_true": False, "store_false": True}.get(_action(option))
    default = _pinned(option.slots.get("default") or of_parser or Known(implied, option.place))
    if _action(option) not in ("store", "store_true", "store_false", "store_const", "BooleanOptionalAction"):
        return holding([default], "set by an action of argparse that is not followed", option.place)
    return _typed(run, option, default) if text_of(default) else default


def _given(run: Objects, option: Thing, spelling: str, flag: GivenFlag) -> Value:
    action, place, count = _action(option), flag.words[0].place, option.slots.get("nargs", NONE)
    if gap := flag.words[0].gap:
        return Opaque(gap.reason, place)
    if action in ("store_true", "store_false", "BooleanOptionalAction"):
        is_on = not spelling.startswith("--no-") if action == "BooleanOptionalAction" else action == "store_true"
        return Known(is_on, place, pinned=True)
    if action == "store_const" or (action == "store" and text_of(count) == "?" and not flag.values):
        return _pinned(used_at(option.slots.get("const", NONE), place))
    if action == "store" and flag.values and (same(count, NONE) or text_of(count) == "?"):
        return _typed(run, option, value_of(flag.values[0], place))
    return Opaque("a flag whose value is not followed", place)


def _typed(run: Objects, option: Thing, text: Value) -> Value:
    convert = option.slots.get("type")
    if not convert or not isinstance(text, Known):
        return text
    value = run.call(convert, Passed(text.place, [text]))
    return Known(value.value, text.place, pinned=True) if isinstance(value, Known) else value
