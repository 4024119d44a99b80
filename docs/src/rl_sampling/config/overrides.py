"""Hydra-style overrides: `key=value`, `+key=value`, `++key=value` and `~key`."""

import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from rl_sampling.config.document import COMMAND_LINE, MAX_DEPTH, Leaf, Tree, Unknown, parse
from rl_sampling.config.tree import MISSING, find, merge, put
from rl_sampling.errors import Unreadable

_FORM = re.compile(r"(\+{0,2}|~)([A-Za-z_][\w.@/-]*)(?:=(.*))?", re.DOTALL)
_WORDS = {"null": None, "true": True, "false": False}


class Override(NamedTuple):
    prefix: str
    name: str
    text: str = ""
    #: Where it was written.
    file: str = COMMAND_LINE
    line: int | None = None
    #: Set where only running could give the value. `text` is then what stands in the script.
    unknown: Unknown | None = None

    @classmethod
    def parse(cls, argument: str) -> "Override | None":
        """None if the argument does not have the form of an override."""
        match = _FORM.fullmatch(argument)
        if not match or (match[3] is None and match[1] != "~"):
            return None
        if match[2].count(".") > MAX_DEPTH:
            raise Unreadable(COMMAND_LINE, f"a key is nested deeper than the limit of {MAX_DEPTH} levels")
        return cls(match[1], match[2], match[3] or "")

    def __str__(self) -> str:
        return f"~{self.name}" if self.prefix == "~" else f"{self.prefix}{self.name}={self.text}"

    def refusal(self, tree: Tree) -> "tuple[str, Override | None] | None":
        """Hydra's error for this override, and what to write instead."""
        entry = find(tree, self.name)
        is_set = isinstance(entry, dict) or (entry is not None and entry.value not in (None, MISSING))
        if self.prefix == "" and entry is None:
            plus = self._replace(prefix="+")
            return f"Could not override '{self.name}'. To append to your config use {plus}", plus
        if self.prefix == "+" and is_set and not self.text.startswith(("{", "[")):
            return f"Could not append to config. An item is already at '{self.name}'.", self._replace(prefix="")
        if self.prefix == "~" and not is_set:
            return f"Could not delete from config. '{self.name}' does not exist.", None
        if self.prefix == "~" and self.text and isinstance(entry, Leaf) and entry.value != _scalar(self.text):
            message = f"Could not delete from config. The value of '{self.name}' is {entry.value} and not {self.text}."
            return message, self._replace(text="")
        return None

    def apply(self, tree: Tree) -> Tree:
        if self.prefix == "~":
            return put(tree, self.name, None) if find(tree, self.name) is not None else tree
        return merge(tree, put({}, self.name, self._entry()))

    def _entry(self) -> Tree | Leaf:
        if self.unknown:
            return Leaf(self.unknown, self.file, self.line)
        text = self.text.strip()
        if text.startswith(("{", "[")):
            with suppress(Unreadable):  # then it stays text, which is an error only in a key that is read
                spaced = re.sub(r"""([{,]\s*["']?\w+["']?):""", r"\1: ", text)  # Hydra takes {a:1}, YAML does not
                return parse(os.fsencode(spaced), COMMAND_LINE)
        return Leaf(_scalar(text), self.file, self.line)


def _scalar(text: str) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)
