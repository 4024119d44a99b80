"""The stages that a sampling value passes, and the record of why it changes at one."""

from typing import Literal, NamedTuple

#: `reward` is a KL term inside the reward, and `teacher` what a distillation teacher scores. A hazard spoils the
#: `rollout` or drops a `correction`, and what is `assumed` is a fact that the launch does not show.
Stage = Literal["sent", "applied", "reported", "scored", "reward", "teacher", "rollout", "correction", "assumed"]


class Cause(NamedTuple):
    """Why a parameter, at one stage, is not what it was before."""

    #: Its name, such as `top_p`.
    parameter: str
    #: Where the difference arises.
    stage: Stage
    #: The id of the section that explains it.
    behaviour: str
    #: The config key that it concerns, or none where the value came from elsewhere.
    key: str
    #: The framework or engine whose code does it.
    system: str
    #: What happens, in a sentence, where the trace's distributions cannot show it: at the stages after `scored`, and
    #: at `sent` for a key that is written and never used.
    what: str = ""
