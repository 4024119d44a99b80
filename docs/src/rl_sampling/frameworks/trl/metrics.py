"""What a run of TRL logs of the gap between its engine and its trainer."""

from rl_sampling.frameworks.logs import Logs
from rl_sampling.model.metrics import Metric

LOGS = Logs(
    metrics=(
        Metric("sampling/sampling_logp_difference/mean", lambda pair: pair.size),
        Metric("sampling/sampling_logp_difference/max", lambda pair: pair.size, is_maximum=True),
    )
)
