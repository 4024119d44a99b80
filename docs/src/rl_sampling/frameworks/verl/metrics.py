"""What a run of verl logs of the gap between its engine and its trainer."""

from rl_sampling.frameworks.logs import Logs
from rl_sampling.model.metrics import Metric

LOGS = Logs(
    metrics=(
        Metric("training/rollout_probs_diff_mean", lambda pair: pair.probabilities_apart),
        Metric("training/rollout_probs_diff_max", lambda pair: pair.probabilities_apart, is_maximum=True),
        Metric("rollout_corr/kl", lambda pair: -pair.gap),
        Metric("rollout_corr/k3_kl", lambda pair: pair.k3),
    )
)
