"""verl's releases."""

from collections.abc import Mapping

from rl_sampling.model import releases
from rl_sampling.model.releases import Feature, has, varies

TRANSFORMERS_4 = ("4.47.1", "4.57.6")


class Release(releases.Release):
    VERSIONS = (
        "0.1",
        "0.2",
        "0.2.0.post1",
        "0.2.0.post2",
        "0.3.0.post0",
        "0.3.0.post1",
        "0.4.0",
        "0.4.1",
        "0.5.0",
        "0.6.0",
        "0.6.1",
        "0.7.0",
        "0.7.1",
        "0.8.0",
        "0.9.0",
        "0.9.1",
        "0.10.0",
    )

    # The newest of each is the highest version that the release's own requirements allow. Only 0.2 limits
    # transformers, which the `hf` rollout samples with, so the others have the last of its version 4.
    engines: Feature[Mapping[str, tuple[str, ...]]] = varies(
        {
            "0.2": {"vllm": ("0.5.4", "0.6.3"), "transformers": ("4.47.1",)},
            "..0.2.0.post2": {"vllm": ("0.5.4", "0.6.3"), "transformers": TRANSFORMERS_4},
            "..0.3.0.post1": {"vllm": ("0.7.3", "0.8.2"), "sglang": ("0.4.4",), "transformers": TRANSFORMERS_4},
            "0.4.0..0.5.0": {"vllm": ("0.7.3", "0.8.5"), "sglang": ("0.4.6.post5",), "transformers": TRANSFORMERS_4},
            "0.6.0": {"vllm": ("0.7.3", "0.8.5", "0.9.1"), "sglang": ("0.5.2",)},
            "0.6.1": {"vllm": ("0.8.5", "0.10.0", "0.11.0"), "sglang": ("0.5.5",)},
            "0.7.0..0.7.1": {"vllm": ("0.10.0", "0.12.0"), "sglang": ("0.5.6",)},
            "0.8.0": {"vllm": ("0.10.0", "0.12.0"), "sglang": ("0.5.8",)},
            "0.9.0": {"vllm": ("0.18.0", "0.25.1"), "sglang": ("0.5.8",)},
            "0.9.1": {"vllm": ("0.24.0",), "sglang": ("0.5.12",)},
            "0.10.0..": {"vllm": ("0.34.0",), "sglang": ("0.5.20",)},
        },
        "verl.engines",
        "The versions of the engines that it allows",
    )

    # The config
    has_config_class = has("0.6.0..", "verl.config-class", "A rollout key that `RolloutConfig` lacks raises")
    has_sync_mode = has("..0.6.1", "verl.sync", "The synchronous rollout exists, and is the default")
    has_own_scheduler = has("0.4.0", "verl.own-scheduler", "`mode=async` runs a scheduler class of your own")
    has_chat_scheduler = has("0.4.1", "verl.chat-scheduler", "`mode=async` sends chat requests")
    has_agent_loop = has("0.5.0..", "verl.first-loop", "`mode=async` runs agent loops, which send a penalty of 1.0")
    has_engine_kwargs = has("0.4.0..", "verl.engine-kwargs", "`engine_kwargs` reaches the engine")
    has_runtime_env = has("0.6.0..", "verl.runtime-env", "The config can set the workers' environment variables")
    has_reference_class = has(
        "0.7.0..", "verl.reference-class", "With the model engines, a `ref` key that the actor's class lacks raises"
    )
    has_sglang = has("0.3.0.post0..", "verl.first-sglang", "SGLang is a backend")
    has_hf_rollout = has("..0.5.0", "verl.hf", "`name=hf` samples with transformers")
    has_trtllm = has("0.8.0..", "verl.trtllm", "TRT-LLM is a backend")
    has_generation_script = has("..0.6.1", "verl.generation", "`main_generation` runs the synchronous rollout")
    has_generation_server = has("0.6.0..", "verl.generation-server", "`main_generation_server` exists")
    has_sglang_alias = has("0.4.0..0.4.1", "verl.sglang-alias", "`name=sglang_async` means SGLang")

    # The phases
    has_val_only = has("0.2..", "verl.first-val-only", "`trainer.val_only` ends the run after its first validation")
    has_val_before_train = has(
        "0.2..", "verl.val-before-train", "`trainer.val_before_train=False` leaves out the first validation"
    )
    validates_at_end = has("..0.2.0.post2", "verl.last-validation", "Every run that trains ends with a validation")

    # The request
    has_val_kwargs = has("0.3.0.post0..", "verl.val-kwargs", "Validation can sample, with the values in `val_kwargs`")
    hf_reads_val_kwargs = has("0.4.0..0.5.0", "verl.hf-validation", "The `hf` rollout's validation reads `val_kwargs`")
    sglang_reads_val_kwargs = has("0.4.0..", "verl.sglang-validation", "SGLang's validation reads `val_kwargs`")
    loop_wraps_sync_sglang = has(
        "0.5.0", "verl.sglang-overlay", "On SGLang, the synchronous rollout fills in what an agent loop leaves out"
    )
    sends_top_k = has("0.7.1..", "verl.sends-top-k", "Agent loops send `top_k`")
    has_greedy_baseline = has("0.8.0..", "verl.greedy-baseline", "Agent loops make ReMax's baseline greedy")

    # The engine's logprobs
    always_keeps_logprobs = has("0.4.0", "verl.always-kept", "The engine's logprobs are always kept")
    can_keep_logprobs = has("0.4.1..", "verl.kept", "`calculate_log_probs` keeps the engine's logprobs")
    turns_keep_logprobs = has("0.6.0..", "verl.loop-logprobs", "Agent loops and multi-turn rollouts can keep logprobs")
    keeps_logprobs = has("0.9.0..", "verl.kept-by-default", "`calculate_log_probs` is on by default")
    has_logprobs_mode = has("0.7.0..", "verl.mode", "vLLM is asked for processed logprobs")

    # The trainer
    megatron_divides = has("0.6.0..", "verl.megatron-divides", "The Megatron actor divides by the temperature")
    has_old_actors = has("..0.7.1", "verl.old-actor", "The default actor divides by a temperature of 0")
    floors_the_divisor = has("0.7.1..", "verl.trainer", "The model engines divide by at least 1e-8")
    floors_fused_megatron = has("0.9.0..", "verl.fused-megatron", "Megatron's fused kernels divide by at least 1e-8")
    fuses_by_default = has("0.10.0..", "verl.fused-by-default", "`model.use_fused_kernels` is on by default")
    kernels_check_temperature = has(
        "0.10.0..", "verl.kernel-guard", "The default fused kernels raise at a temperature of 0"
    )
    has_invariant_mode = has(
        "0.10.0..", "verl.batch-invariant", "FSDP has a `batch_invariant` mode, which ignores a temperature of 0"
    )
    has_rollout_is = has("0.6.0", "verl.rollout-is", "`algorithm.rollout_is` weights the loss by the engine's logprobs")
    has_correction = has("0.6.1..", "verl.correction", "`algorithm.rollout_correction` holds the corrections")
    has_veto = has("0.6.1..0.7.0", "verl.veto", "`rollout_token_veto_threshold` masks whole responses")
    bypass_raises = has("0.6.1", "verl.bypass-struct", "`bypass_mode` always raises")
    has_queue_trainer = has("0.9.0..", "verl.v1", "The v1 trainer is the default")
    has_ray_trainer = has("..0.9.1", "verl.ray-trainer", "The older trainer, which ReMax needs, exists")
    centres_scores = has(
        "0.10.0..", "verl.score-centering", "`score_centering` can renormalise over the sampler's tokens"
    )
    has_teachers = has("0.8.0..", "verl.teacher", "Distillation exists, and scores its teachers at temperature 1")
    teacher_raises = has("0.8.0", "verl.teacher-raises", "A teacher's temperature other than 1 raises")

    # Hazards
    shares_seed = has("0.5.0..0.7.0", "verl.shared-seed", "In `mode=async`, every vLLM replica has the same seed")
    passes_sglang_kwargs = has("0.6.1..", "verl.sglang-kwargs", "All of `engine_kwargs.sglang` reaches SGLang's server")
    seeds_requests = has("0.9.0..", "verl.request-seed", "`full_determinism` gives each request its replica's seed")
    omits_adapter = has("0.6.0", "verl.no-adapter", "In `mode=async`, vLLM's requests do not name the LoRA adapter")
    transfers_base_only = has(
        "0.7.1..", "verl.base-only", "A checkpoint engine sends FSDP's weights without an unmerged LoRA adapter"
    )
    megatron_transfers_base_only = has(
        "0.8.0..", "verl.megatron-base-only", "It sends Megatron's weights without an unmerged LoRA adapter too"
    )
    undoes_merge = has("0.7.1..0.8.0", "verl.merge-undone", "FSDP2 undoes a LoRA merge before it sends the weights")
