"""A behaviour of upstream's, described once: its id, its section and its remedies."""

from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from rl_sampling.model.hazard import Hazard


class Stand(Enum):
    """What may stand for a value in a remedy."""

    #: Take the key out.
    REMOVE = "remove"
    #: The value that the key at fault has.
    VALUE = "value"


REMOVE, VALUE = Stand.REMOVE, Stand.VALUE


class Remedy(NamedTuple):
    """A change that may clear a finding. The checker tries it, and offers it only if it does."""

    #: New values, by the adapter's keys. In a key or a text, `{key}` and `{parameter}` are those at fault.
    #: For a change that no override can make, this is the advice in words, which is offered untried.
    change: Mapping[str, Any] | str
    #: Whether the run then samples as was asked. If not, it changes the experiment.
    keeps: bool


def keeping(change: Mapping[str, Any] | str) -> Remedy:
    return Remedy(change, keeps=True)


def changing(change: Mapping[str, Any] | str) -> Remedy:
    return Remedy(change, keeps=False)


class Behaviour(NamedTuple):
    """The id is the anchor of its section, the name of its recorded cases, and the id of its finding."""

    id: str
    #: The heading of its section.
    title: str
    page: str
    #: Best first. Turning the key at fault off, and moving to a later release, are always tried too.
    remedies: tuple[Remedy, ...]
    #: Set where it has a row in the table of hazards, in place of a section.
    hazard: Hazard | None = None

    @property
    def doc(self) -> str:
        return f"{self.page}.html#{self.id}"


class Page(NamedTuple):
    name: str

    def section(self, id: str, title: str, *remedies: Remedy) -> Behaviour:
        return Behaviour(id, title, self.name, remedies)


def hazardous(id: str, title: str, hazard: Hazard, *remedies: Remedy) -> Behaviour:
    """Describe a hazard. An adapter records it with `Run.hazard`."""
    return Behaviour(id, title, "design-docs/importance-sampling", remedies, hazard)
