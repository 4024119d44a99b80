"""Find the command behind a wrapper such as `nohup`, `env`, `sbatch` or `docker run`, and its options."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.read.shell.words import HOLE, OUTSIDE, Text, Value, after, spelled, uncounted, words

_SWITCHES = ("clears", "keeps")
_EFFECTS = (
    *("sets", "lists", "only_lists", "unsets", "reads", "may_read", "runtime", "runs", "enters", "fills", "counts"),
    *("skips", "valued", *_SWITCHES),
)
_ASSIGNMENT = re.compile(rf"[\w{HOLE}]+=")
_VARIABLE = re.compile(r"(?:^|,)([A-Z][A-Z\d_]*)(?==|$)")


class Wrapper(NamedTuple):
    """One table of `wrappers.toml`, which explains the fields."""

    #: The effect of each option that has one.
    effects: Mapping[str, str]
    #: Whether all its options with a value are among those.
    is_exact: bool
    operands: int = 0
    after: str = ""
    inherits: str = "all"
    takes: str = "command"
    marker: str = ""
    prefixes: str = ""
    variable: str = ""
    detaches: bool = False


class Option(NamedTuple):
    #: `unknown` for a word that may be any option, and `may_set` for a name in one that is not understood.
    effect: str
    value: Value


class Wrapped(NamedTuple):
    options: list[Option]
    #: Empty if no word looks like a command.
    command: list[Value]

    def value(self, effect: str) -> Value | None:
        return next((option.value for option in reversed(self.options) if option.effect == effect), None)


@cache
def wrappers() -> dict[str, Wrapper]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["wrapper"]
    return {name: _wrapper(table) for table in tables for name in table["names"].split()}


def schedulers(script: str) -> list[Wrapper]:
    """List the wrappers for which a script has options in its comments."""
    has_any = re.search(r"#[A-Z]+ +-", script)
    return [each for each in wrappers().values() if each.marker and f"{each.marker} " in script] if has_any else []


def _wrapper(table: Mapping[str, Any]) -> Wrapper:
    effects = {option: effect for effect in _EFFECTS for option in table.get(effect, "").split()}
    return Wrapper(effects, "valued" in table, **{key: table[key] for key in Wrapper._fields if key in table})


def starts_one(wrapper: Wrapper, arguments: Sequence[Value]) -> bool:
    """Whether a wrapper is called with a subcommand that starts a command."""
    start = " ".join(map(spelled, arguments[:6]))
    return not wrapper.after or re.match(rf"(?:{wrapper.after})(?: |$)", start) is not None


def unwrap(wrapper: Wrapper, arguments: Sequence[Value], is_command: Callable[[Value], bool]) -> Wrapped:
    """Part a wrapper's arguments into its own options and the command."""
    options: list[Option] = []
    rest, operands, follows_option = list(reversed(arguments)), wrapper.operands, False
    first_unknown: list[Value] = []
    while rest:
        word = rest.pop()
        text = spelled(word)
        if text == "--" and not operands:
            break
        if text == "-m" and not wrapper.is_exact and rest and "." in spelled(rest[-1]):  # as in `uv run -m a.b`
            return Wrapped(options, [])
        if text.startswith("-"):
            options += _option(wrapper, word, rest)
        elif wrapper.is_exact and not wrapper.operands and _ASSIGNMENT.match(text):
            options.append(Option("sets", word))
        elif operands:
            operands -= 1
        elif is_command(word) or (wrapper.is_exact and not (uncounted([word]) and any(map(is_command, rest)))):
            rest.append(word)
            break
        elif not follows_option and not text.strip(HOLE):
            first_unknown = first_unknown or [word, *reversed(rest)]
            options += [Option("unknown", word)] if _may_have_effect(wrapper, word) else []
        else:
            options += _passed_over(word)
        follows_option = text.startswith("-") and "=" not in text and text not in wrapper.effects
    return Wrapped(options, rest[::-1] or first_unknown)


def _option(wrapper: Wrapper, word: Value, rest: list[Value]) -> list[Option]:
    """Read one option, and take its value off the `rest` if it stands apart."""
    text = spelled(word)
    name, equals, _ = text.partition("=")
    if name not in wrapper.effects and not text.startswith("--"):
        name = text[:2]
        if wrapper.effects.get(name) in _SWITCHES:  # as in `env -iu NAME`
            return [Option(wrapper.effects[name], ()), Option("unknown", word)]
        value = after(word, 2)
        is_attached = name in wrapper.effects and (wrapper.is_exact or not spelled(value).isalpha())
        return [Option(wrapper.effects[name], value)] if is_attached else _passed_over(word)
    effect = wrapper.effects.get(name)
    if effect is None:
        is_open = HOLE in name or (len(name) > 4 and any(full.startswith(name) for full in wrapper.effects))
        return [Option("unknown", word)] if is_open else _passed_over(after(word, len(name) + 1))
    if effect in _SWITCHES or text == "--preserve-env":
        return [Option(effect if effect in _SWITCHES else "keeps", ())]
    return [Option(effect, after(word, len(name) + 1) if equals else rest.pop() if rest else ())]


def _passed_over(word: Value) -> list[Option]:
    """Account for a word that is not understood. It may set any variable that it names, or that its file does."""
    text = spelled(word)
    if text.endswith(".env"):
        return [Option("may_read", word)]
    place = word[0].place if word and word[0] else OUTSIDE
    return [Option("may_set", (Text(name, place),)) for name in _VARIABLE.findall(text[:1000])]


def _may_have_effect(wrapper: Wrapper, word: Value) -> bool:
    """Whether an unknown word may be an option that bears on the command. After a branch it is one of a few."""
    texts = [each.text for each in words(word, lambda value: value)] if uncounted([word]) else []
    bearing = {name for name, effect in wrapper.effects.items() if effect not in ("skips", "valued")}
    is_option = (HOLE in text.partition("=")[0] or text.partition("=")[0] in bearing for text in texts)
    return (bool(bearing) and any(is_option)) or (wrapper.is_exact and any(map(_ASSIGNMENT.match, texts)))
