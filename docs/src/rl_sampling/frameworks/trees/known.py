"""The digests of each release's sampling code, which a framework's folder holds as `digests.json`."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from rl_sampling.model.parameters import PARAMETERS

#: The names of sampling values. `regex` and `json_schema` have too many other uses.
NAMES = frozenset(PARAMETERS).difference(["regex", "json_schema"]) | {"logits_processor", "logits_processors"}
#: A name of the user's own for a sampling value, such as `val_temperature`.
OWN_NAME = re.compile(r"(^|_)(temperature|top_[pk]|min_p)(_|$)")
#: The subject of code that could set any sampling value.
ANY = "*"
#: The part of each framework that runs for validation alone.
VALIDATION = "validation"
#: The action of the one statement that stands for a file which cannot be parsed.
UNREAD = "unread"


class Statement(NamedTuple):
    """One thing that code does to sampling."""

    #: Of what it does, with the name of its function and the conditions around it.
    digest: str
    file: str
    #: The dotted name of its class and function.
    scope: str = ""
    #: As `effects.Effect` has them. A statement with no subject only helps to place a tree.
    action: str = ""
    subject: str = ""
    #: The parts of the framework that it belongs to, as `Checkout.parts` names them.
    parts: Sequence[str] = ()
    #: It is not kept for a release's statements.
    line: int = 0


@dataclass(frozen=True)
class Digests:
    #: A digest of the rules that these were taken by.
    rules: str
    #: The first six fields of each statement of any release. The other tables hold indexes into this one.
    statements: Sequence[Statement]
    #: The statements of each version of each file, by a digest of its name and bytes. Such a file need not be parsed.
    files: Mapping[str, int]
    #: Lists of statements, since most versions of a file share theirs.
    lists: Sequence[Sequence[int]]
    #: The lists of each release's files.
    releases: Mapping[str, Sequence[int]]
    #: For each release, which of each mark's patterns it has, as in "10 1 0".
    marks: Mapping[str, str]
    #: Digests of the names of all the package's modules, in any release.
    modules: str

    def of_file(self, digest: str) -> list[Statement] | None:
        return [self.statements[index] for index in self.lists[self.files[digest]]] if digest in self.files else None

    def of_release(self, version: str) -> list[Statement]:
        return [self.statements[index] for own in self.releases[version] for index in self.lists[own]]

    @cached_property
    def by_release(self) -> dict[str, frozenset[str]]:
        """The digests of each release's statements."""
        lists = [frozenset(self.statements[index].digest for index in own) for own in self.lists]
        return {version: frozenset().union(*(lists[at] for at in own)) for version, own in self.releases.items()}


@cache
def digests_in(file: Path) -> Digests:
    if not file.exists():
        return Digests(rules="", statements=[], files={}, lists=[], releases={}, marks={}, modules="")
    tables = json.loads(file.read_bytes())
    return Digests(**tables | {"statements": [Statement(*fields) for fields in tables["statements"]]})
