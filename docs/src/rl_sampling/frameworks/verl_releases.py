"""verl's releases."""

from rl_sampling import releases
from rl_sampling.releases import has


class Release(releases.Release):
    VERSIONS = (
        "0.6.1",
        "0.7.0",
        "0.9.1",
    )

    has_sync_mode = has("..0.6.1", "verl.sync", "The synchronous rollout exists, and is the default")
    has_penalty_field = has("0.7.0..", "verl.field", "`RolloutConfig` has `repetition_penalty`")
    has_logprobs_mode = has("0.7.0..", "verl.yaml", "vLLM is asked for processed logprobs")
    sends_top_k = has("0.9.1..", "verl.no-top-k", "The agent loop sends top-k")
    has_greedy_baseline = has("0.9.1..", "verl.do-sample", "The agent loop makes ReMax's baseline greedy")
    has_trtllm = has("0.9.1..", "verl.trtllm", "TRT-LLM is a backend")
    floors_the_divisor = has("0.9.1..", "verl.trainer", "The trainer divides by at least 1e-8")
    keeps_logprobs = has("0.9.1..", "verl.yaml", "`calculate_log_probs` is on by default")
