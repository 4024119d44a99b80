"""verl's behaviours."""

from rl_sampling.frameworks.verl import hazards
from rl_sampling.model.behaviour import REMOVE, Page, Remedy, changing, keeping

PAGE = Page("design-docs/verl")
KEEP_LOGPROBS = keeping({"calculate_log_probs": True})
ASK_FOR_PROCESSED = (
    keeping({"logprobs_mode": "processed_logprobs"}),
    keeping({"engine_kwargs.vllm.logprobs_mode": "processed_logprobs"}),
)
NO_BYPASS = changing({"algorithm.rollout_correction.bypass_mode": False})

BEHAVIOURS = (
    PAGE.section("full-vocabulary-trainer", "Top-p and top-k change only the sampler"),
    PAGE.section("verl-megatron-temperature", "The Megatron actor ignores temperature before 0.6.0"),
    PAGE.section(
        "verl-temperature-zero",
        "Temperature 0 gives a NaN loss, or raises",
        keeping({"model.use_fused_kernels": False}),
    ),
    PAGE.section(
        "verl-drops-the-penalty",
        "The repetition penalty has no effect",
        keeping("to apply it, use the agent loop on the linked page"),
    ),
    PAGE.section(
        "verl-custom-loop",
        "Custom agent loops",
        keeping("check what your code sends, then run this again without that key"),
    ),
    PAGE.section("top-k-per-engine", "Top-k has no effect, or is refused"),
    PAGE.section("do-sample-is-ignored", "do_sample does not make rollouts greedy"),
    PAGE.section(
        "verl-validation",
        "Validation stays greedy",
        keeping({"val_kwargs.do_sample": True}),
        changing({"val_kwargs.temperature": 1.0}),
    ),
    PAGE.section(
        "verl-validation-guard",
        "validation gen temperature should be greater than 0",
        changing({"val_kwargs.do_sample": False}),
    ),
    PAGE.section("verl-val-only", "Runs that only validate, or never do"),
    PAGE.section(
        "verl-raw-logprobs",
        "vLLM's logprobs are raw before 0.7.0",
        *ASK_FOR_PROCESSED,
        keeping({"calculate_log_probs": False}),
    ),
    PAGE.section(
        "verl-sglang-variable",
        "An environment variable makes SGLang's logprobs raw",
        keeping("take {key} out of the workers' environment"),
    ),
    PAGE.section(
        "verl-trtllm-logprobs",
        "TRT-LLM's logprobs",
        keeping("compare the logged logprobs with rl-sampling diagnose"),
        changing("set actor_rollout_ref.rollout.calculate_log_probs=False"),
    ),
    PAGE.section(
        "verl-rollout-correction",
        "Rollout correction",
        KEEP_LOGPROBS,
        keeping("take a switch, and a release that has it, from the linked table"),
    ),
    PAGE.section("verl-bypass-mode", "Bypass mode", KEEP_LOGPROBS, NO_BYPASS),
    PAGE.section("verl-score-centering", "Score centering"),
    PAGE.section("verl-kl-in-reward", "KL in the reward", NO_BYPASS),
    PAGE.section("verl-teacher-temperature", "A distillation teacher's temperature", keeping({"{key}": 1.0})),
    PAGE.section(
        "verl-entry-points",
        "DAPO, fully async and other entry points",
        keeping("run this in the checkout that holds the config; read the code of an entry point that is not covered"),
    ),
    PAGE.section("verl-hf-rollout", "The hf rollout", keeping({"name": "vllm"})),
    PAGE.section("penalty-needs-a-plus", "Could not override repetition_penalty"),
    PAGE.section("verl-no-such-key", "Could not override another key"),
    PAGE.section("verl-key-exists", "Could not append to config"),
    PAGE.section("verl-extra-keys", "Min-p, presence penalty and other added keys", keeping({"detokenize": True})),
    PAGE.section("verl-sync-removed", "Rollout mode 'sync' has been removed", keeping({"mode": "async"})),
    *hazards.BEHAVIOURS,
)

#: For the engines' behaviours, by their ids.
REMEDIES: dict[str, tuple[Remedy, ...]] = {
    "engine-logprobs": ASK_FOR_PROCESSED,
    "speculative-decoding": (keeping({"engine_kwargs.vllm.speculative_config": REMOVE}),),
}
