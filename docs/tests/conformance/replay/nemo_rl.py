"""How the adapters answer NeMo-RL's recorded calls."""

import math

from rl_sampling import request, trace
from rl_sampling.frameworks import Target, nemo_gym, nemo_rl, nemo_trainer
from rl_sampling.values import Params, pick


def handler(target, config, request):
    return {"vllm-http": nemo_gym.vllm_handler, "trtllm-http": nemo_gym.trtllm_handler}[Target.parse(target).path](
        config, request
    )


def guard(target, config):
    nemo_trainer.set_up(Target.parse(target).path, nemo_rl.completed(config))


def masked(logprobs, mask):
    outside = math.log(trace("nemo-rl", {}).outside)
    return [outside if x == -math.inf else x for x, counts in zip(logprobs, mask, strict=True) if counts]


def scored(target, config, logits):
    """The trainer alone, since an engine would refuse some of these values first."""
    return nemo_trainer.scored(Params("nemo-rl", config), len(logits))(logits)


def still_counts(got, row):
    """The caller's mask stays as it was, so the position still counts."""
    after = row["result"]
    return got == [x for x, counts in zip(after["logprobs"], after["mask"], strict=True) if counts]


CALLS = {
    "schema": lambda target, config: pick(nemo_rl.launched(config), *config),
    "mode": lambda target, config: nemo_rl.logprobs_mode("vllm", config),
    **{call.__name__: call for call in (request, handler, guard, scored, masked)},
}
AGREES = {"masked": still_counts}
