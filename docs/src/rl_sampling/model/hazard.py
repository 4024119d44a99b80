"""A way to train on what was not sampled that no distribution shows, described once."""

from dataclasses import dataclass
from enum import Enum

from rl_sampling.model.releases import Release


class Harm(Enum):
    WEIGHTS = "the engine samples from other weights"
    REPEATS = "a group's completions repeat"
    DATA = "the trainer gets other tokens or logprobs"
    CORRECTION = "a correction is dropped"


@dataclass(frozen=True, kw_only=True)
class Hazard:
    """What a behaviour adds to become a row of the site's table of hazards. Its texts are whole sentences."""

    harm: Harm
    #: The setting and what it leads to. It is also the finding's message, without the backticks.
    what: str
    #: What to write instead, on a release that has it.
    instead: str
    #: The name of the feature that is true in the releases that have it. Without one, every release has it.
    feature: str = ""
    #: The label of its source, where that is not its feature's.
    source: str = ""

    def is_in(self, release: Release) -> bool:
        return not self.feature or bool(getattr(release, self.feature))
