"""A trainer's command line: Hydra's overrides, and flags such as `--top_p 0.9` and `--use_vllm`."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read.document import COMMAND_LINE, Leaf, Unknown
from rl_sampling.read.overrides import Override
from rl_sampling.read.shell.words import HOLE, Gap, Place, Word

#: Lists the flags that a parser has. It is called only where a flag may be abbreviated, which is seldom.
FlagNames = Callable[[], Collection[str]]
_FLAG = re.compile(r"--?([A-Za-z][\w.-]*)(?:=(.*))?", re.DOTALL)
#: Another flag, or an override of a nested key.
_NO_VALUE = re.compile(r"--?[A-Za-z]|\+*\w+\.[\w.]+=")
#: Hydra's own switches. Its other options take a value.
_SWITCHES = ("m", "multirun", "run", "resolve")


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
            value = None if flag[2] is None else word._replace(text=flag[2])
            if value is None and name not in _SWITCHES and rest and _can_be_value(rest[-1], name):
                value = rest.pop()
            found.flags.append(_flag(_in_full(name, flag_names), word, value))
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
    if len(name) < 4 or not any(full.startswith(name) and full != name for full in PARAMETERS):
        return name
    fitting = [full for full in flag_names() if full.startswith(name)]
    return fitting[0] if len(fitting) == 1 else name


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
    return override._replace(text=override.text.replace(HOLE, "..."), file=place.file, line=place.line, unknown=why)


def unknown(gap: Gap, used: Place) -> Unknown:
    """A gap's reason, with its own line if that is not where the value is used."""
    file, line = gap.place
    if gap.place == used or not line:
        return Unknown(gap.reason)
    where = f"line {line}" if file == used.file else f"{file}:{line}"
    return Unknown(f"{gap.reason} ({where})")
