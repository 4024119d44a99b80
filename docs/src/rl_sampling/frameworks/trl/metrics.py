"""What a run of TRL logs of the gap between its engine and its trainer."""

from rl_sampling.frameworks.logs import Console, DumpKeys, Logs
from rl_sampling.model.metrics import Measure, Metric

LOGS = Logs(
    metrics=(
        Metric("sampling/sampling_logp_difference/mean", lambda pair: pair.size),
        Metric("sampling/sampling_logp_difference/max", lambda pair: pair.size, is_maximum=True),
    ),
    dump=DumpKeys(
        engine="sampling_per_token_logps",
        trainer="old_per_token_logps",
        mask="completion_mask",
        ids="completion_ids",
        other_masks=("tool_mask",),
    ),
    logged={
        "sampling/sampling_logp_difference/mean": Measure.SIZE,
        "sampling/sampling_logp_difference/max": Measure.LARGEST,
        "sampling/importance_sampling_ratio/mean": Measure.WEIGHT,
        "sampling/importance_sampling_ratio/min": Measure.LEAST_WEIGHT,
        "sampling/importance_sampling_ratio/max": Measure.GREATEST_WEIGHT,
        "completions/mean_length": Measure.LENGTH,
    },
    prefix="train/",
    step_keys=("train/global_step", "step"),
    section="log_history",
    # The printed dict has no step, but the progress bar before it does.
    console=Console(step=r"\| (\d+)/\d+ \["),
    config_tag="args/text_summary",
    subfolders=r"checkpoint-\d+|runs/[^/]+",
    release_in_card=r"(?m)^- TRL: (\S+)",
    how_to_log=(
        "TRL's GRPO logs sampling/sampling_logp_difference/mean from 0.23.0 on, with use_vllm=True and "
        "vllm_importance_sampling_correction=True."
    ),
)
