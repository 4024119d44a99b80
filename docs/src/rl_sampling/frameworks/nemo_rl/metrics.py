"""What a run of NeMo-RL logs of the gap between its engine and its trainer."""

import math
from typing import Any

from rl_sampling.frameworks.logs import Columns, Console, DumpKeys, Logs
from rl_sampling.model.metrics import Measure, Metric, Pair

#: Where bounds on the weights catch a larger share than this, the mean weight tells more of them than of the gap.
_FEW_BOUNDED = 0.005


def _js_divergence(pair: Pair) -> Any:
    """Average each side's k3 against the even mixture of the two. Their ratios to it sum to 2."""
    return pair.maths.log(1 + pair.weight) - math.log(2) - pair.gap / 2


def _revised(columns: Columns) -> dict[str, Measure | None]:
    """Tell which estimate `reference_policy_kl_type` chose, and whether bounds have changed the weights."""
    revised: dict[str, Measure | None] = {}
    if "gen_kl_error" in columns and "policy_kl_error" in columns:
        forward, backward = columns["gen_kl_error"], columns["policy_kl_error"]
        # With the sides swapped, k1 changes its sign and k2 stays as it is.
        if (forward * backward < 0).any():
            revised["gen_kl_error"] = Measure.K1
        elif (abs(forward - backward) > 0).any():
            revised["gen_kl_error"] = Measure.K3
    if "is_oob_ratio" in columns and (columns["is_oob_ratio"] > _FEW_BOUNDED).mean() > 1 / 2:
        revised["sampling_importance_ratio"] = None
    return revised


LOGS = Logs(
    metrics=(
        Metric("token_mult_prob_error", lambda pair: pair.maths.exp(pair.size)),
        Metric("gen_kl_error", lambda pair: pair.k3),
        Metric("policy_kl_error", lambda pair: 1 / pair.weight - 1 + pair.gap),
        Metric("js_divergence_error", _js_divergence),
        Metric("sampling_importance_ratio", lambda pair: pair.weight),
    ),
    dump=DumpKeys(
        engine="generation_logprobs",
        trainer="prev_logprobs",
        mask="token_loss_mask",
        ids="token_ids",
        other_masks=("token_mask",),
        sample_mask="sample_loss_mask",
        length="input_lengths",
        with_prompt=True,
    ),
    logged={
        "token_mult_prob_error": Measure.ERROR,
        "gen_kl_error": Measure.KL,
        "policy_kl_error": None,
        "js_divergence_error": Measure.JS,
        "sampling_importance_ratio": Measure.WEIGHT,
        "is_oob_ratio": None,
        "mean_gen_tokens_per_sample": Measure.LENGTH,
    },
    revised=_revised,
    prefix="train/",
    # The banner counts the steps of each epoch from 1.
    console=Console(step=r"= Step (\d+)/\d+ =", labels=(("Generation KL Error", "gen_kl_error"),)),
    subfolders=r"step_\d+",
    how_to_log=(
        "NeMo-RL's GRPO and PPO log token_mult_prob_error with logger.tensorboard_enabled=true or "
        "logger.wandb_enabled=true, and print Generation KL Error from 0.5.0 on. Distillation logs no gap, and its "
        "train_data_step files hold no logprobs."
    ),
    skips_scoring=(
        "From 0.7.0 on, NeMo-RL skips them under loss_fn.force_on_policy_ratio, unless "
        "grpo.seq_logprob_error_threshold is set."
    ),
    zero_outside=True,
)
