"""What a run of verl logs of the gap between its engine and its trainer."""

from rl_sampling.frameworks.logs import Console, DumpKeys, Logs
from rl_sampling.model.metrics import Measure, Metric

LOGS = Logs(
    metrics=(
        Metric("training/rollout_probs_diff_mean", lambda pair: pair.probabilities_apart),
        Metric("training/rollout_probs_diff_max", lambda pair: pair.probabilities_apart, is_maximum=True),
        Metric("rollout_corr/kl", lambda pair: -pair.gap),
        Metric("rollout_corr/k3_kl", lambda pair: pair.k3),
    ),
    dump=DumpKeys(
        engine="rollout_log_probs",
        trainer="old_log_probs",
        mask="response_mask",
        ids="responses",
        other_masks=("loss_mask", "attention_mask"),
    ),
    logged={
        "training/rollout_logprobs_diff_mean": Measure.SIZE,
        "training/rollout_probs_diff_mean": Measure.APART,
        "rollout_corr/kl": Measure.K1,
        "rollout_corr/k3_kl": Measure.K3,
        # The names in 0.6.0.
        "mismatch/mismatch_kl": Measure.K1,
        "mismatch/mismatch_k3_kl": Measure.K3,
        "response_length/mean": Measure.LENGTH,
    },
    step_keys=("step", "training/global_step"),
    section="data",
    # The lookbehind passes over names that end in `step`. It stands second so that the search can start from a literal.
    console=Console(step=r"step:(?<![\w/]step:)(\d+) - ", step_is_sure=True),
    subfolders=r"outputs/[\d-]+/[\d-]+",
    how_to_log=(
        "verl logs training/rollout_probs_diff_mean from 0.4.0 on. From 0.5.0 it needs "
        "actor_rollout_ref.rollout.calculate_log_probs=True, and bypass_mode off."
    ),
)
