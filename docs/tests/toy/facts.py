"""What bears on a run of Toy and is no key of its config."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Facts:
    #: False for `toy eval`.
    trains: bool = True
