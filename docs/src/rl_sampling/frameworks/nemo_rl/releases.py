"""NeMo-RL's tags, and the commit of its main branch that the site pins."""

from rl_sampling.model import releases
from rl_sampling.model.releases import has, varies

BACKENDS = ("vllm", "sglang", "trtllm", "megatron", "dynamo")
#: A backend's `generate()`, and with `-http` its server for NeMo-Gym.
PATHS = tuple(path for name in BACKENDS for path in (name, f"{name}-http") if path != "sglang-http")


class Release(releases.Release):
    VERSIONS = (
        "0.3.0",
        "0.3.1",
        "0.4.0",
        "0.5.0",
        "0.6.0",
        "0.7.0",
        "7ea279ab",
    )

    paths = varies(
        {
            "..0.4.0": ("vllm", "megatron"),
            "0.5.0": ("vllm", "vllm-http", "megatron"),
            "0.6.0": ("vllm", "vllm-http", "sglang", "megatron"),
            "0.7.0": ("vllm", "vllm-http", "sglang", "megatron", "megatron-http"),
            "7ea279ab..": PATHS,
        },
        "nemo-rl.gym-switch",
        "The backends, and with `-http` those that NeMo-Gym can use",
    )
    launchers = varies(
        {
            "..0.3.1": ("grpo", "eval", "sft", "dpo"),
            "0.4.0..0.6.0": ("grpo", "eval", "sft", "dpo", "rm", "distillation"),
            "0.7.0": ("grpo", "eval", "sft", "dpo", "rm", "distillation", "ppo"),
            "7ea279ab..": ("grpo", "eval", "sft", "dpo", "rm", "distillation", "ppo", "single-controller"),
        },
        "nemo-rl.single-controller",
        "The kinds of run that there is a launcher for",
    )
    # Megatron is pinned by commit. Each version here is a release of megatron-core that samples as that commit does.
    engines = varies(
        {
            "..0.3.1": {"vllm": ("0.9.0",), "megatron": ("0.17.0",)},
            "0.4.0": {"vllm": ("0.10.0",)},
            "0.5.0": {"vllm": ("0.11.2",), "megatron": ("0.17.0",)},
            "0.6.0": {"vllm": ("0.17.1",), "sglang": ("0.5.10",), "megatron": ("0.17.0",)},
            "0.7.0": {"vllm": ("0.20.0",), "sglang": ("0.5.12.post1",), "megatron": ("0.18.2",)},
            "7ea279ab..": {"vllm": ("0.25.1",), "sglang": ("0.5.12.post1",), "megatron": ("0.19.2",)},
        },
        "nemo-rl.engines",
        "The engines that it pins",
    )

    replaces_sections = has("0.6.0..", "nemo-rl.loader", "A section with `_override_: true` replaces its parent's.")
    may_take_no_step = has("0.4.0..", "nemo-rl.no-steps", "With `grpo.max_num_steps: 0`, GRPO trains nothing.")
    checks_types = has("0.7.0..", "nemo-rl.schema", "The launcher checks the types of the sampling keys.")
    validation_keys = has(
        "7ea279ab..", "nemo-rl.val-guard", "`val_temperature`, `val_top_p` and `val_top_k` exist, and are required."
    )
    refuses_filters = has(
        "0.4.0..0.5.0", "nemo-rl.thresholds", "On vLLM, a `top_p` below 0.99 or a `top_k` below 8000 is refused."
    )
    checks_filters = has(
        "0.6.0..", "nemo-rl.vllm-guard", "On vLLM, `top_k: 0` and a `top_p` outside (0, 1] are refused."
    )

    vllm_logprobs_mode = varies(
        {"0.4.0": "raw_logprobs", "0.5.0..0.7.0": "processed_logprobs", "..": ""},
        "nemo-rl.fixed-mode",
        "The logprobs that vLLM is always asked for",
    )
    has_old_engine = has("..0.4.0", "nemo-rl.old-engine", "`NRL_VLLM_USE_V1=0` selects vLLM's old engine.")
    patches_vllm = has("0.4.0", "nemo-rl.patch", "vLLM's source is patched, so that its logprobs have the temperature.")
    reads_logprobs_mode = has(
        "7ea279ab..", "nemo-rl.logprobs-mode", "vLLM reports raw logprobs unless `vllm_cfg.logprobs_mode` is set."
    )
    sends_bad_words = has("7ea279ab..", "nemo-rl.bad-words", "`bad_words` is sent to vLLM.")

    megatron_generates = has("..0.3.1 0.5.0..", "nemo-rl.megatron-refused", "The `megatron` backend can be used.")
    configures_megatron = has("0.5.0..", "nemo-rl.megatron-unconfigured", "Megatron is sent the sampling keys.")
    megatron_processed = has("7ea279ab..", "nemo-rl.megatron-mode", "Megatron is asked for processed logprobs.")

    has_gym = has("0.5.0..", "nemo-rl.gym-switch", "Rollouts can go through NeMo-Gym.")
    gym_sampling_overrides = has("7ea279ab..", "gym.sampling-overrides", "NeMo-Gym has `sampling_overrides`.")

    trainer_tempers = has("0.4.0..", "nemo-rl.untempered", "The trainer divides its logits by the temperature.")
    trainer_filters = has("0.6.0..", "nemo-rl.filter", "The trainer applies top-k and top-p.")
    fused_logprobs = has("7ea279ab..", "nemo-rl.fused-guard", "GRPO can use fused linear logprobs.")
    async_grpo = has("0.4.0..", "nemo-rl.async", "Async GRPO exists, and requires the importance correction.")
    reads_prefix_caching = has("0.6.0..", "nemo-rl.prefix-caching", "`vllm_cfg.enable_prefix_caching` is read.")
    clears_cache_at_rest = has(
        "7ea279ab..", "nemo-rl.clears-cache", "Async GRPO can clear the prefix cache without in-flight weight updates."
    )
    masks_by_error = varies(
        {"..0.5.0": (), "0.6.0..0.7.0": ("grpo",), "7ea279ab..": ("grpo", "ppo")},
        "nemo-rl.error-mask",
        "The sections that take `seq_logprob_error_threshold`",
    )
    kl_in_reward = has("0.6.0..", "nemo-rl.kl-in-reward", "`use_kl_in_reward` puts a KL term in the reward.")
    kl_leaves_loss = has("0.7.0..", "nemo-rl.kl-leaves-loss", "`use_kl_in_reward` takes the KL term out of the loss.")
    teacher_pools = has("0.7.0..", "nemo-rl.teacher-pool", "Async GRPO can distil from teachers of its own.")
