"""What a run of NeMo-RL logs of the gap between its engine and its trainer."""

import math
from typing import Any

from rl_sampling.frameworks.logs import DumpKeys, Logs
from rl_sampling.model.metrics import Metric, Pair


def _js_divergence(pair: Pair) -> Any:
    """Average each side's k3 against the even mixture of the two. Their ratios to it sum to 2."""
    return pair.maths.log1p(pair.weight) - math.log(2) - pair.gap / 2


LOGS = Logs(
    metrics=(
        Metric("token_mult_prob_error", lambda pair: pair.maths.exp(pair.size)),
        Metric("gen_kl_error", lambda pair: pair.k3),
        Metric("policy_kl_error", lambda pair: 1 / pair.weight - 1 + pair.gap),
        Metric("js_divergence_error", _js_divergence),
        Metric("sampling_importance_ratio", lambda pair: pair.weight),
    ),
    dump=DumpKeys("generation_logprobs", "prev_logprobs", "token_loss_mask", "token_ids"),
)
