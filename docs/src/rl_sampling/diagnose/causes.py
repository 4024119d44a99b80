"""Each cause once, and a finding of one."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rl_sampling.diagnose.metrics import Metrics

PAGE = "guides/diagnose-a-run.html"


class Explanation(NamedTuple):
    id: str
    meaning: str
    fix: str
    #: Whether the command exits with 0.
    sound: bool = False

    @property
    def doc(self) -> str:
        return f"{PAGE}#{self.id}"


NUMERICS = Explanation(
    "numerics",
    "No sign of a sampling cause: rounding, quantisation or stale weights",
    "leave the sampling settings; weight long responses by token, not by sequence",
    sound=True,
)
OUTSIDE = Explanation(
    "outside-kept-set",
    "Both sides cut, and a few tokens fall outside the trainer's kept set",
    "none is needed; to be rid of it, turn top-k and top-p off",
    sound=True,
)
TEMPERATURE = Explanation(
    "temperature",
    "The two sides' logprobs are at different temperatures",
    "give both sides one temperature and have the engine report processed logprobs, or use temperature 1",
)
ENGINE_TRUNCATES = Explanation(
    "engine-truncates",
    "The engine's logprobs are cut, and the trainer's are not",
    "turn top-k, top-p and min-p off, also in the checkpoint's generation_config.json, or have the trainer cut too",
)
TRAINER_TRUNCATES = Explanation(
    "trainer-truncates",
    "The trainer's logprobs are cut, and the engine's are not",
    "have the engine apply the same cut and report processed logprobs, or turn top-k and top-p off",
)
PENALTY = Explanation(
    "penalty",
    "The gap sits on tokens that occurred before",
    "turn the repetition, presence and frequency penalties off, also in the checkpoint's generation_config.json",
)
SHIFTED = Explanation(
    "shifted",
    "The two sides are out of step by a position",
    "store each logprob at the index of its own token, on both sides",
)
INCONCLUSIVE = Explanation(
    "inconclusive",
    "Too few tokens, or one side was not computed",
    "give a dump with more tokens, their ids, and both sides' logprobs for the same responses",
)
CAUSES = (NUMERICS, OUTSIDE, TEMPERATURE, ENGINE_TRUNCATES, TRAINER_TRUNCATES, PENALTY, SHIFTED, INCONCLUSIVE)
TRUNCATES = {"engine": ENGINE_TRUNCATES, "trainer": TRAINER_TRUNCATES}


@dataclass(frozen=True)
class Evidence:
    cause: Explanation
    #: The evidence, in a sentence.
    message: str
    estimates: dict[str, float] = field(default_factory=dict)
    #: The metrics without this cause, where the logprobs tell them.
    without: Metrics | None = None
