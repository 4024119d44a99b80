"""NeMo-RL's behaviours."""

from rl_sampling.frameworks.nemo_rl import hazards
from rl_sampling.model.behaviour import REMOVE, VALUE, Page, Remedy, keeping

MAIN = Page("design-docs/sampling-params")
GENERATION = Page("design-docs/generation")
#: Move a value out of Gym's settings, to where the trainer reads it too.
TO_GENERATION = keeping({"{parameter}": VALUE, "{key}": REMOVE})
TO_VLLM = keeping({"backend": "vllm"})
UNFUSE = keeping({"megatron_cfg.use_fused_linear_logprobs": False})

BEHAVIOURS = (
    MAIN.section("turning-top-k-off", "Turning top-k off"),
    MAIN.section("sentinel-table", "Sentinel table"),
    MAIN.section("http-rollouts", "Rollouts with NeMo-Gym", TO_GENERATION),
    MAIN.section("gym-refuses-top-k", "Top-k is not supported with Gym"),
    MAIN.section(
        "validation-sampling",
        "How do I validate with another top-p or temperature?",
        keeping("evaluate each checkpoint with examples/run_eval.py, where generation.{parameter} can have this value"),
    ),
    MAIN.section("greedy", "Greedy"),
    MAIN.section("temperature-zero", "Temperature 0 in training gives NaN"),
    MAIN.section("filtered-logprobs", "Which logprobs does the trainer filter?"),
    MAIN.section(
        "reported-logprobs",
        "Which logprobs does each backend report?",
        keeping({"vllm_cfg.logprobs_mode": "processed_logprobs"}),
        TO_VLLM,
    ),
    GENERATION.section("paths", "Backends and paths", TO_VLLM),
    GENERATION.section("config-keys", "Config keys"),
    GENERATION.section("overrides", "Parent files and command-line overrides"),
    GENERATION.section("unread-keys", "Can I set min_p, repetition_penalty or presence_penalty?"),
    GENERATION.section("bad-words", "Banning words with bad_words"),
    GENERATION.section(
        "checkpoint-defaults",
        "A repetition penalty from the checkpoint",
        keeping({"vllm_kwargs.generation_config": "vllm"}),
    ),
    GENERATION.section("gym-request-keys", "Gym's extra_body and sampling_overrides", TO_GENERATION),
    GENERATION.section(
        "gym-config-paths", "Gym's config_paths", keeping("run this in a folder that has the files in {key}")
    ),
    GENERATION.section("logprob-variables", "Environment variables", keeping("leave {key} unset")),
    GENERATION.section("engine-arguments", "vllm_kwargs and speculative decoding", keeping({"{key}": REMOVE})),
    GENERATION.section("evaluation", "Evaluation", TO_VLLM),
    GENERATION.section(
        "logprobs-in-the-loss",
        "When do the engine's logprobs reach the loss?",
        keeping({"loss_fn.use_importance_sampling_correction": True}),
    ),
    GENERATION.section("kl-in-the-reward", "KL in the reward", keeping({"loss_fn.use_kl_in_reward": False})),
    GENERATION.section("distillation-teachers", "Distillation teachers"),
    GENERATION.section("runs-without-generation", "SFT, DPO and reward models"),
    GENERATION.section("fused-logprobs", "Fused logprobs", UNFUSE),
    GENERATION.section("fused-temperature", "Temperature with fused logprobs", UNFUSE),
    GENERATION.section("unscored-before-0-6", "The trainer ignores top-k, top-p or the temperature"),
    GENERATION.section("filter-thresholds", "Top-p below 0.99 or top-k below 8000 is refused"),
    GENERATION.section(
        "patched-logprobs", "The logprobs of 0.4.0 can lack the temperature", keeping({"vllm_cfg.async_engine": True})
    ),
    GENERATION.section("megatron-unconfigured", "Megatron generation ignores the config in 0.3", TO_VLLM),
    GENERATION.section("megatron-refused", "Megatron generation does not work in 0.4.0", TO_VLLM),
    Page("design-docs/importance-sampling").section("outside-the-kept-set", "Outside the kept set"),
    *hazards.BEHAVIOURS,
)

#: For the engines' behaviours, by their ids.
REMEDIES: dict[str, tuple[Remedy, ...]] = {
    "engine-logprobs": (keeping({"vllm_cfg.logprobs_mode": "processed_logprobs"}),),
    "speculative-decoding": (
        keeping({"mcore_generation_config.num_speculative_tokens": 0}),
        keeping({"vllm_kwargs.speculative_config": REMOVE}),
    ),
}
