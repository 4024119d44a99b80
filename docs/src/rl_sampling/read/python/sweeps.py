"""Follow a Python program that a script starts many times, with other numbers each time."""

import re
from collections.abc import Hashable
from pathlib import Path

from rl_sampling.read.python.construction import Construction
from rl_sampling.read.python.file import configs_in
from rl_sampling.read.python.invocation import Invocation
from rl_sampling.read.python.library import Library
from rl_sampling.read.shell.words import HOLE, Gap, Word


class Sweeps:
    def __init__(self) -> None:
        #: The starts that did not train, without their numbers.
        self._seen: set[Hashable] = set()
        #: Those that do not train whatever the numbers are, and the configs that they make only to sample with.
        self._idle: dict[Hashable, list[Construction]] = {}

    def configs_in(self, path: Path, library: Library, invocation: Invocation, disk: Hashable) -> list[Construction]:
        """List the configs that one start makes. `disk` differs wherever the files that it may read do."""
        words = [_with_any_number(word) for word in invocation.words or ()]
        texts = tuple((word.text, word.may_split) for word in words)
        start = path.absolute(), library, texts, repr(invocation.environment), disk
        if start in self._idle:
            return self._idle[start]
        configs = configs_in(path, library, invocation)
        if not _trains(configs):
            if start in self._seen and not _trains(configs_in(path, library, invocation._replace(words=words))):
                self._idle[start] = configs
            self._seen.add(start)
        return configs


def _trains(configs: list[Construction]) -> bool:
    return not all(config.only_samples for config in configs)


def _with_any_number(word: Word) -> Word:
    number = re.fullmatch(r"([-\w.]+=)?\d[\d.]*", word.text)
    if not number or word.gap:
        return word
    return Word(f"{number[1] or ''}{HOLE}", word.place, Gap("each number of a sweep", word.place, is_word=True))
