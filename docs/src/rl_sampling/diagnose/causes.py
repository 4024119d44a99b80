"""Each cause once, and a finding of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rl_sampling.diagnose.metrics import Metrics

PAGE = "guides/diagnose-a-run.html"


class Explanation(NamedTuple):
    id: str
    fix: str
    #: Whether the command exits with 0.
    sound: bool = False
    #: The guide's section, if that is not the cause's own.
    section: str = ""

    @property
    def doc(self) -> str:
        return f"{PAGE}#{self.section or self.id}"


NUMERICS = Explanation(
    "numerics",
    "leave the sampling settings; weight long responses by token, not by sequence",
    sound=True,
)
OUTSIDE = Explanation(
    "outside-kept-set",
    "none is needed; to be rid of it, turn top-k and top-p off",
    sound=True,
)
TEMPERATURE = Explanation(
    "temperature",
    "give both sides one temperature and have the engine report processed logprobs, or use temperature 1",
)
ENGINE_TRUNCATES = Explanation(
    "engine-truncates",
    "turn top-k, top-p and min-p off, also in the checkpoint's generation_config.json, or have the trainer cut too",
)
TRAINER_TRUNCATES = Explanation(
    "trainer-truncates",
    "have the engine apply the same cut and report processed logprobs, or turn top-k and top-p off",
)
PENALTY = Explanation(
    "penalty",
    "turn the repetition, presence and frequency penalties off, also in the checkpoint's generation_config.json",
)
SHIFTED = Explanation(
    "shifted",
    "store each logprob at the index of its own token, on both sides",
)
UNMASKED = Explanation(
    "unmasked",
    "mask tool output, prompts and padding, both in the dump and in the loss",
)
OUTLIERS = Explanation(
    "outliers",
    "look at what those have in common, such as one worker, a retokenised turn or a length limit",
)
DRIFTING = Explanation(
    "drifting",
    "see that each update of the weights reaches the engine, and clears its prefix cache",
)
BIASED = Explanation(
    "biased",
    "pass --config to name the key, or diagnose a dump to name the cause",
)
UNEXPLAINED = Explanation(
    "unexplained",
    "check that both sides score the token that was drawn, with the same weights and the same prompt",
)
INCONCLUSIVE = Explanation(
    "inconclusive",
    "give a dump with more tokens, their ids, and both sides' logprobs for the same responses",
)
CAUSES = (
    NUMERICS,
    OUTSIDE,
    TEMPERATURE,
    ENGINE_TRUNCATES,
    TRAINER_TRUNCATES,
    PENALTY,
    SHIFTED,
    UNMASKED,
    OUTLIERS,
    DRIFTING,
    BIASED,
    UNEXPLAINED,
    INCONCLUSIVE,
)
TRUNCATES = {"engine": ENGINE_TRUNCATES, "trainer": TRAINER_TRUNCATES}
#: `inconclusive`, where metrics are all that there is.
UNSETTLED = INCONCLUSIVE._replace(fix="write a dump of a step or two, and diagnose that", section="write-a-dump")


class Spot(NamedTuple):
    """A stretch of one response."""

    line: int
    #: Indexes into the line's lists, counted from 0.
    first: int
    last: int
    largest_gap: float


@dataclass(frozen=True)
class Evidence:
    cause: Explanation
    #: The evidence, in a sentence or two.
    message: str
    estimates: dict[str, float] = field(default_factory=dict)
    #: The metrics without this cause, where the logprobs tell them.
    without: Metrics | None = None
    #: The worst responses, the worst first.
    where: Sequence[Spot] = ()
