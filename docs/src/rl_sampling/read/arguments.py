"""A trainer's command line: Hydra's overrides, and flags such as `--top_p 0.9` and `--use_vllm`."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read.document import COMMAND_LINE, Leaf, Unknown
from rl_sampling.read.overrides import Override
from rl_sampling.read.shell.words import HOLE, Gap, Place, Word

#: Lists the flags that a parser has.
FlagNames = Callable[[], Collection[str]]
_FLAG = re.compile(r"--?([A-Za-z][\w.-]*)(?:=(.*))?", re.DOTALL)
#: Another flag, or an override of a nested key.
_NO_VALUE = re.compile(r"--?[A-Za-z]|--$|\+*\w+\.[\w.]+=")
#: Hydra's own switches. Its other options take a value.
_SWITCHES = ("m", "multirun", "run", "resolve")
#: The flags that say which config is loaded, and how.
_LOADING = ("config", "config_name", "config_path", "config_dir", "multirun")
_SHORTEST = 3
#: Flags that are sure to take a value. After any other, an unknown word may be more flags.
_TAKES_A_VALUE = re.compile(
    r"(^|_)(dir|path|name|file|id|config|model|dataset|size|steps?|epochs|length|len|rate|seed|port|host|url|ip|addr"
    r"|rank|project|type|mode|to|checkpoint|ratio|coef|beta|tokens|lr|data)$|^(num|max|min|n)_"
)


@dataclass
class Arguments:
    overrides: list[Override] = field(default_factory=list)
    #: Each flag, as the override that it amounts to: `--use-vllm` is `use_vllm=true`.
    flags: list[Override] = field(default_factory=list)
    #: Both of those, in the order in which they were written.
    settings: list[Override] = field(default_factory=list)
    #: Words that are neither, and could turn out to be either.
    unknown: list[Leaf] = field(default_factory=list)
    #: Known words that are neither.
    others: list[Word] = field(default_factory=list)

    def flag(self, *names: str) -> Override | None:
        """The last flag with one of these names."""
        return next((flag for flag in reversed(self.flags) if flag.name in names), None)


def typed(texts: Sequence[str]) -> list[Word]:
    """Arguments from the checker's own command line."""
    return [Word(text, Place(COMMAND_LINE, None)) for text in texts]


def parse(words: Sequence[Word], flag_names: FlagNames = tuple) -> Arguments:
    """Sort a program's words into overrides, flags and the rest."""
    found = Arguments()
    rest = list(reversed(words))
    while rest:
        word = rest.pop()
        if flag := _FLAG.fullmatch(word.text):
            name = flag[1].replace("-", "_")
            name = _in_full(name, flag_names) if word.text.startswith("--") else name
            value = None if flag[2] is None else word._replace(text=flag[2])
            if value is None and name not in _SWITCHES and rest and _can_be_value(rest[-1], name):
                value = rest.pop()
                if value.gap and value.may_split and name not in PARAMETERS and not _TAKES_A_VALUE.search(name):
                    found.unknown.append(Leaf(unknown(value.gap, value.place), *value.place))
            found.flags.append(_flag(name, word, value))
            found.settings.append(found.flags[-1])
        elif override := Override.parse(word.text):
            found.overrides.append(_placed(override, word.place, word.gap))
            found.settings.append(found.overrides[-1])
        elif word.gap and (HOLE in word.text and re.match(rf"[-+~\w.]*{HOLE}", word.text)):
            found.unknown.append(Leaf(unknown(word.gap, word.place), *word.place))
        elif word.text and not word.gap:
            found.others.append(word)
    return found


def _can_be_value(word: Word, flag: str) -> bool:
    is_override = word.place.file == COMMAND_LINE and is_override_after(flag, word.text)
    return not is_override and not _NO_VALUE.match(word.text)


def is_override_after(flag: str, text: str) -> bool:
    """Whether the word after a flag on the checker's own command line is KEY=VALUE, and cannot be a run's name."""
    return Override.parse(text) is not None and not flag.endswith("name")


def _in_full(name: str, flag_names: FlagNames) -> str:
    """Complete a flag's name as argparse does, if it fits no other: `--temp` is `--temperature`."""
    if len(name) < _SHORTEST or name in _LOADING or name in PARAMETERS:
        return name
    if "config".startswith(name):
        return "config"
    names = {*_LOADING, *flag_names()}
    if name.startswith("no_") and name not in names:
        return f"no_{_in_full(name.removeprefix('no_'), flag_names)}"
    fitting = [full for full in names if full.startswith(name)]
    return fitting[0] if len(fitting) == 1 and name != "model" else name  # that one is a parser's own


def _flag(name: str, flag: Word, value: Word | None) -> Override:
    if value:
        return _placed(Override("", name, value.text), flag.place, flag.gap or value.gap)
    if name.startswith("config") or (name in PARAMETERS and PARAMETERS[name].kind is not bool):
        return _placed(Override("", name), flag.place, flag.gap)
    switch = Override("", name.removeprefix("no_"), "false" if name.startswith("no_") else "true")
    return _placed(switch, flag.place, flag.gap)


def _placed(override: Override, place: Place, gap: Gap | None) -> Override:
    why = unknown(gap, place) if gap else None
    if not why and not override.text and override.prefix != "~" and place.file != COMMAND_LINE:
        why = Unknown("empty here, as it is when a variable is not set")
    return Override(override.prefix, override.name, override.text.replace(HOLE, "..."), place.file, place.line, why)


def unknown(gap: Gap, used: Place) -> Unknown:
    """A gap's reason, with its own line if that is not where the value is used."""
    if gap.place == used or not gap.place.line:
        return Unknown(gap.reason)
    return Unknown(f"{gap.reason} ({gap.place.seen_from(used)})")
