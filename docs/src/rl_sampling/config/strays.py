"""Find sampling keys that are misspelt or stand in the wrong section, and the key that each was meant to be."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import NamedTuple

from rl_sampling.config.document import Leaf, Tree, children
from rl_sampling.config.interpolation import resolve
from rl_sampling.errors import Unreadable
from rl_sampling.parameters import PARAMETERS

#: Abbreviations that are too far from the name to count as a slip, with their letters alone.
ABBREVIATIONS = {"temp": "temperature", "reppenalty": "repetitionpenalty", "repeatpenalty": "repetitionpenalty"}
#: Below this many letters, one wrong letter makes another word: `top_n` is no attempt at `top_p`.
SHORT = 8
#: The share of letters that a longer word has in common with the name. It allows two slips in `temperature`.
ALIKE = 0.8
#: Sections whose temperature is a judge model's, or a distillation loss's.
NOT_THE_SAMPLERS = ("env", "loss_fn")
#: Parameters whose names other things have too, so that one in another section is no attempt at sampling.
ORDINARY = frozenset(["regex", "json_schema", "ebnf", "min_tokens"])
#: The keys that show a file to be about sampling.
TELLING = frozenset(PARAMETERS) - ORDINARY


class Stray(NamedTuple):
    name: str
    meant: str
    leaf: Leaf

    def is_echoed(self, tree: Tree, meant_value: object) -> bool:
        """Whether the key that was meant has this value too. An unresolved one is not known to."""
        with suppress(Unreadable):
            leaf = resolve(tree, self.name)
            return leaf is not None and leaf.value == meant_value
        return False


@dataclass(frozen=True)
class Layout:
    """Where a framework's sampling keys belong."""

    #: Their full names. Of two with the same last part, the first is the likelier to be meant.
    names: tuple[str, ...]
    #: Keys and sections that are something else's, such as a judge model's: a pattern for the start of the name.
    foreign: str
    #: Whether the tree holds the whole config. verl's holds the sampling defaults alone.
    whole: bool = True

    def meant(self, name: str) -> str | None:
        """The sampling key that `name` is, or was probably meant to be."""
        if name in self.names:
            return name
        word = _closest(name.rpartition(".")[2], self._words)
        if word is None or re.match(self.foreign, name):
            return None
        candidates = [known for known in self.names if known.rpartition(".")[2] == word]
        return next((known for known in candidates if _validating(known) == _validating(name)), candidates[0])

    def strays(self, tree: Tree) -> list[Stray]:
        """The written keys that look like sampling keys and are none."""
        found = ((name, self.meant(name), leaf) for name, leaf in self._suspects(tree, ""))
        return [Stray(name, meant, leaf) for name, meant, leaf in found if meant and meant != name and leaf.file]

    def _suspects(self, tree: Tree, prefix: str) -> Iterator[tuple[str, Leaf]]:
        for key, entry in tree.items():
            if isinstance(entry, dict):
                yield from self._suspects(entry, f"{prefix}{key}.")
            elif _closest(key, self._words):
                yield prefix + key, entry

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(name.rpartition(".")[2] for name in self.names) - ORDINARY


def _validating(name: str) -> bool:
    return re.search(r"(?:^|[._])e?val", name) is not None


@cache
def _closest(key: str, words: frozenset[str]) -> str | None:
    typed = _letters(key)
    typed = ABBREVIATIONS.get(typed, typed)
    likeness, word = max((_likeness(typed, _letters(word)), word) for word in words)
    return word if likeness >= ALIKE else None


@cache
def _letters(key: str) -> str:
    return re.sub(r"[^a-z0-9]", "", key.lower())


def _likeness(typed: str, word: str) -> float:
    if typed == word:
        return 1
    if len(word) < SHORT:
        return ALIKE if len(typed) == len(word) and sorted(typed) == sorted(word) else 0
    # A longer name with this one inside it, such as `teacher_temperature`, is a key of its own.
    if abs(len(typed) - len(word)) > 2:
        return 0
    matcher = SequenceMatcher(None, typed, word)
    return matcher.ratio() if matcher.quick_ratio() >= ALIKE else 0


def sampling_values(section: Tree | Leaf, prefix: str = "") -> Iterator[tuple[str, Leaf]]:
    """The keys that are named as sampling parameters, wherever they stand."""
    for key, entry in children(section):
        if key in TELLING and isinstance(entry, Leaf):
            yield prefix + key, entry
        elif key not in NOT_THE_SAMPLERS:
            yield from sampling_values(entry, f"{prefix}{key}.")
