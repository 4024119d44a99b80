"""Find sampling keys that are misspelt or stand in the wrong section, and the key that each was meant to be."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.read.document import Leaf, Tree, children
from rl_sampling.read.environment import Environment
from rl_sampling.read.interpolation import resolve
from rl_sampling.read.tree import find, is_container

#: Abbreviations that are too far from the name to count as a slip, with their letters alone.
ABBREVIATIONS = {"temp": "temperature", "reppenalty": "repetitionpenalty", "repeatpenalty": "repetitionpenalty"}
#: Below this many letters, one wrong letter can make another word, so it counts only beside the real keys.
SHORT = 8
#: Real words that are close to a sampling key.
WORDS_OF_THEIR_OWN = (
    "topn",
    "top",
    "min",
    "mini",
    "sample",
    "samples",
    "nsample",
    "nsamples",
    "upsample",
    "downsample",
)
#: The share of letters that a longer word has in common with the name. It allows two slips in `temperature`.
ALIKE = 0.8
#: Words that people add to a parameter's name, mostly to say where it should apply: `vllm_top_p`, `eval_temperature`.
QUALIFIER = re.compile(r"^(sampling|rollout|gen|generation|inference|vllm|sglang|train|e?val|validation)_|_value$")
#: In any framework, a section with such a name is another model's or program's.
ANOTHERS = re.compile(r"(^|\.)\w*(judge|reward|retriev|search|tool|env_vars)\w*\.")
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
#: Any of those in a command or in code, as in `--top-p` and `ROLLOUT_TOP_P`.
NAMED = "(?<![a-z])({})".format("|".join(name.replace("_", "[-_]") for name in sorted(TELLING)))
#: One that is being given a value, whatever that is.
BEING_SET = rf"""{NAMED}(["']?\s*[=:]| +[.\d$"])"""
#: One with its value, as in `top_p=0.9`, `--top_p $P` and `"top_p": 0.9`, or a flag that is a list's whole item.
_IN_TEXT = re.compile(
    rf"""{NAMED}( ?= ?|["']: ?)["']?[.\d$]|--([a-z]{{1,20}}[-_.]){{0,4}}{NAMED}( +[.\d$"]|$)""", re.IGNORECASE
)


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

    def is_echoed(self, tree: Tree, environment: Environment, meant_value: object) -> bool:
        """Whether the key that was meant has this value too. An unresolved one is not known to."""
        with suppress(Unreadable):
            leaf = self.leaf if self.dotted else resolve(tree, self.name, environment)
            return leaf is not None and leaf.value == meant_value
        return False


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a framework's sampling keys belong."""

    #: Their full names. Of two with the same last part, the first is the likelier to be meant.
    names: tuple[str, ...]
    #: Keys and sections that are something else's, such as a judge model's: a pattern for the start of the name.
    foreign: str
    #: Whether the tree holds the whole config, and not the sampling defaults alone.
    whole: bool = True
    #: Whether a key for validation or evaluation is another key than the one for training.
    trains: bool = True
    #: The section in which a key of `ENGINES_ONLY` is a stray, unless the adapter judges those itself.
    home: str | None = None
    #: Other keys that decide what samples, so that a refused override of one is about sampling too.
    switches: tuple[str, ...] = ()

    def meant(self, name: str) -> str | None:
        """The sampling key that `name` is, or was probably meant to be. It is empty if the framework has none."""
        if name in self.names:
            return name
        section, _, key = name.rpartition(".")
        word = _closest(key, self._words, section in self._sections)
        if word is None or self._foreign.match(name) or ANOTHERS.search(name):
            return None
        validating = self.trains and _validating(name)
        candidates = (known for known in self.names if parameter_of(known) == parameter_of(word))
        return next((known for known in candidates if _validating(known) == validating), "")

    def strays(self, tree: Tree) -> list[Stray]:
        """The written keys that look like sampling keys and are none."""
        own = {key: entry for key, entry in tree.items() if "." in key or not self._foreign.match(f"{key}.")}
        written = ((keys, self.meant(".".join(keys)), leaf) for keys, leaf in _suspects(own, self._words))
        found = (Stray(keys, meant, leaf) for keys, meant, leaf in written if meant is not None and leaf.file)
        misplaced = (stray for stray in found if stray.dotted or stray.meant != stray.name)
        return [*(stray for stray in misplaced if _may_be_value(stray.meant, stray.leaf)), *self._of_engines(tree)]

    def _of_engines(self, tree: Tree) -> Iterator[Stray]:
        for key, idle in ENGINES_ONLY.items() if self.home is not None else ():
            name = f"{self.home}.{key}".lstrip(".")
            if isinstance(leaf := find(tree, name), Leaf) and leaf.value not in (None, idle):
                yield Stray(tuple(name.split(".")), "", leaf)

    @cached_property
    def _foreign(self) -> re.Pattern[str]:
        return re.compile(self.foreign)

    @cached_property
    def _sections(self) -> frozenset[str]:
        return frozenset(name.rpartition(".")[0] for name in self.names)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(name.rpartition(".")[2] for name in self.names) - ORDINARY


def _suspects(tree: Tree, words: frozenset[str]) -> list[tuple[tuple[str, ...], Leaf]]:
    """List the leaves whose key is close to one of the words, each with the keys that lead to it."""
    found: list[tuple[tuple[str, ...], Leaf]] = []
    innocent = _innocent(words)
    for key, entry in tree.items():
        if isinstance(entry, dict):
            if inner := _suspects_of_shared(_Same(entry), words):
                found += [((key, *keys), leaf) for keys, leaf in inner]
        elif key in innocent:
            continue
        elif _closest(key, words, loosely=True):
            found.append(((key,), entry))
        else:
            innocent.add(key)
    return found


@cache
def _innocent(words: frozenset[str]) -> set[str]:
    """Give the keys that are known to be close to none of the words. A set is far quicker to ask than a cache."""
    return set()


class _Same:
    """A section as the key of a cache. Configs share their parents' sections, and none is ever changed."""

    def __init__(self, section: Tree) -> None:
        self.section = section

    def __hash__(self) -> int:
        return id(self.section)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.section is self.section


@lru_cache(maxsize=1024)
def _suspects_of_shared(same: _Same, words: frozenset[str]) -> list[tuple[tuple[str, ...], Leaf]]:
    return _suspects(same.section, words)


def _validating(name: str) -> bool:
    return re.search(r"(?:^|[._])(e?val|validation|evaluation)[._]", name) is not None


def _may_be_value(name: str, leaf: Leaf) -> bool:
    """Whether a leaf may be an attempt at a parameter's value, as `temp: /scratch` and `do_samples: 1000` are not."""
    parameter = PARAMETERS.get(parameter_of(name))
    if parameter and parameter.kind is bool:
        return not re.fullmatch(r"[2-9]|\d\d+|\d*\.\d+", leaf.text)
    is_word = re.match(r"[A-Za-z_/~]|\.+/", leaf.text) and leaf.text.lower() not in ("null", "~")
    return not (is_word and parameter and parameter.kind in (int, float))


@cache
def _closest(key: str, words: frozenset[str], loosely: bool = False) -> str | None:
    """Find the word that a key is an attempt at. `loosely` lets a short key be one letter off."""
    key = key.rpartition(".")[2]
    if (unqualified := QUALIFIER.sub("", key)) in words:
        return unqualified
    typed = _letters(key)
    typed = ABBREVIATIONS.get(typed, typed)
    if typed in WORDS_OF_THEIR_OWN:
        return None
    loosely = loosely and key not in ENGINES_ONLY
    # A longer name with a word inside it, such as `teacher_temperature`, is a key of its own.
    near = (word for word in words if abs(len(typed) - len(_letters(word))) <= 2)
    likeness, word = max(((_likeness(typed, _letters(word), loosely), word) for word in near), default=(0, ""))
    return word if likeness >= ALIKE else None


@cache
def _letters(key: str) -> str:
    return re.sub(r"[^a-z0-9]", "", key.lower())


def _likeness(typed: str, word: str, loosely: bool) -> float:
    if typed == word:
        return 1
    unshared = len(set(typed) ^ set(word))  # much quicker to see than an alignment
    if len(word) >= SHORT:
        return SequenceMatcher(None, typed, word).ratio() if unshared <= 4 else 0
    if sorted(typed) == sorted(word):
        return ALIKE + 0.1
    if not loosely or unshared > 2:
        return 0
    edits = [edit for edit in SequenceMatcher(None, typed, word).get_opcodes() if edit[0] != "equal"]
    return ALIKE if [max(end - start, last - first) for _, start, end, first, last in edits] == [1] else 0


def sampling_values(section: Tree | Leaf, prefix: str = "") -> Iterator[tuple[str, Leaf]]:
    """The sampling values of any file: under a parameter's name, in a sweep's list of values, or inside a command."""
    for key, entry in children(section):
        value = entry if isinstance(entry, Leaf) else entry.get("values") or entry.get("value") or entry.get("min")
        word = _closest(key, TELLING)
        if word and not key.endswith(word) and (ANOTHERS.search(prefix) or "loss" in prefix):  # a retriever's `topk`
            continue
        if isinstance(value, Leaf) and ((word and _may_be_value(word, value)) or _IN_TEXT.search(value.text)):
            yield prefix + key, value
        elif not is_container(entry):
            continue
        elif key in NOT_THE_SAMPLERS:  # but for an environment variable
            yield from ((name, leaf) for name, leaf in sampling_values(entry, f"{prefix}{key}.") if _is_variable(name))
        else:
            yield from sampling_values(entry, f"{prefix}{key}.")


def _is_variable(name: str) -> bool:
    return name.rpartition(".")[2].isupper()
