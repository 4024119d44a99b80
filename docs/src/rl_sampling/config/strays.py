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
from rl_sampling.config.tree import find
from rl_sampling.errors import Unreadable
from rl_sampling.parameters import PARAMETERS, parameter_of

#: Abbreviations that are too far from the name to count as a slip, with their letters alone.
ABBREVIATIONS = {"temp": "temperature", "reppenalty": "repetitionpenalty", "repeatpenalty": "repetitionpenalty"}
#: Below this many letters, one wrong letter makes another word: `top_n` is no attempt at `top_p`.
SHORT = 8
#: The share of letters that a longer word has in common with the name. It allows two slips in `temperature`.
ALIKE = 0.8
#: Words that people put before a parameter's name to say where it should apply: `vllm_top_p`, `eval_temperature`.
QUALIFIER = re.compile(r"^(sampling|rollout|gen|generation|inference|vllm|sglang|train|e?val|validation)_")
#: Engines' settings that no framework has a key for, each with the value at which it asks for nothing.
ENGINES_ONLY = {
    "typical_p": 1,
    "num_beams": 1,
    "best_of": 1,
    "use_beam_search": False,
    **dict.fromkeys(["top_a", "top_h", "epsilon_cutoff", "eta_cutoff", "penalty_alpha"], 0),
    **dict.fromkeys(["guided_regex", "guided_json", "guided_choice", "guided_grammar"]),
}
#: Sections whose temperature is a judge model's, or a distillation loss's.
NOT_THE_SAMPLERS = ("env", "loss_fn")
#: Parameters whose names other things have too, so that one in another section is no attempt at sampling.
ORDINARY = frozenset(["regex", "json_schema", "ebnf", "min_tokens"])
#: The keys that show a file to be about sampling.
TELLING = frozenset(PARAMETERS) - ORDINARY
#: One of them with its value, in a command or in code: `top_p=0.9`, `--top_p $P` or `"top_p": 0.9`.
_IN_TEXT = re.compile(r"""\b({0})( ?= ?|["']: ?)["']?[\d$]|--({0}) +[\d$"]""".format("|".join(TELLING)))


class Stray(NamedTuple):
    #: The keys that lead to it.
    keys: tuple[str, ...]
    #: The key that it was probably meant to be. There is none where the framework has no such setting.
    meant: str
    leaf: Leaf

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    @property
    def dotted(self) -> bool:
        """Whether one of its keys has a dot in its own name, which YAML does not take for nesting."""
        return any("." in key for key in self.keys)

    def is_echoed(self, tree: Tree, meant_value: object) -> bool:
        """Whether the key that was meant has this value too. An unresolved one is not known to."""
        with suppress(Unreadable):
            leaf = self.leaf if self.dotted else resolve(tree, self.name)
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
    #: Whether a key for validation or evaluation is another key than the one for training.
    trains: bool = True
    #: The section in which a key of `ENGINES_ONLY` is a stray, unless the adapter judges those itself.
    home: str | None = None

    def meant(self, name: str) -> str | None:
        """The sampling key that `name` is, or was probably meant to be. It is empty if the framework has none."""
        if name in self.names:
            return name
        word = _closest(name.rpartition(".")[2], self._words)
        if word is None or re.match(self.foreign, name):
            return None
        validating = self.trains and _validating(name)
        candidates = (known for known in self.names if parameter_of(known) == parameter_of(word))
        return next((known for known in candidates if _validating(known) == validating), "")

    def strays(self, tree: Tree) -> list[Stray]:
        """The written keys that look like sampling keys and are none."""
        written = ((keys, self.meant(".".join(keys)), leaf) for keys, leaf in _suspects(tree, self._words, ()))
        found = (Stray(keys, meant, leaf) for keys, meant, leaf in written if meant is not None and leaf.file)
        return [*(stray for stray in found if stray.dotted or stray.meant != stray.name), *self._of_engines(tree)]

    def _of_engines(self, tree: Tree) -> Iterator[Stray]:
        for key, idle in ENGINES_ONLY.items() if self.home is not None else ():
            name = f"{self.home}.{key}".lstrip(".")
            if isinstance(leaf := find(tree, name), Leaf) and leaf.value not in (None, idle):
                yield Stray(tuple(name.split(".")), "", leaf)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(name.rpartition(".")[2] for name in self.names) - ORDINARY


def _suspects(tree: Tree, words: frozenset[str], keys: tuple[str, ...]) -> list[tuple[tuple[str, ...], Leaf]]:
    """The leaves whose key is close to one of the words, each with the keys that lead to it."""
    found = []
    for key, entry in tree.items():
        if isinstance(entry, dict):
            found += _suspects(entry, words, (*keys, key))
        elif _closest(key, words):
            found.append(((*keys, key), entry))
    return found


def _validating(name: str) -> bool:
    return re.search(r"(?:^|[._])(e?val|validation|evaluation)[._]", name) is not None


@cache
def _closest(key: str, words: frozenset[str]) -> str | None:
    key = key.rpartition(".")[2]
    if (unqualified := QUALIFIER.sub("", key)) in words:
        return unqualified
    typed = _letters(key)
    typed = ABBREVIATIONS.get(typed, typed)
    # A longer name with a word inside it, such as `teacher_temperature`, is a key of its own.
    near = (word for word in words if abs(len(typed) - len(_letters(word))) <= 2)
    likeness, word = max(((_likeness(typed, _letters(word)), word) for word in near), default=(0, ""))
    return word if likeness >= ALIKE else None


@cache
def _letters(key: str) -> str:
    return re.sub(r"[^a-z0-9]", "", key.lower())


def _likeness(typed: str, word: str) -> float:
    if typed == word:
        return 1
    if len(word) < SHORT:
        return ALIKE if len(typed) == len(word) and sorted(typed) == sorted(word) else 0
    is_far = len(set(typed) - set(word)) > 3  # which is much quicker to see than the ratio
    return 0 if is_far else SequenceMatcher(None, typed, word).ratio()


def sampling_values(section: Tree | Leaf, prefix: str = "") -> Iterator[tuple[str, Leaf]]:
    """The sampling values of any file: under a parameter's name, in a sweep's list of values, or inside a command."""
    for key, entry in children(section):
        value = entry if isinstance(entry, Leaf) else entry.get("values") or entry.get("value") or entry.get("min")
        if isinstance(value, Leaf) and (key.rpartition(".")[2] in TELLING or _IN_TEXT.search(value.text)):
            yield prefix + key, value
        elif key not in NOT_THE_SAMPLERS:
            yield from sampling_values(entry, f"{prefix}{key}.")
