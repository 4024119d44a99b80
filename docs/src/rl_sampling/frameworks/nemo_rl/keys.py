"""The adapter's names for NeMo-RL's config keys.

A key of the generation section goes without that section's name, and one of `policy.megatron_cfg` without `policy`.
Any other has its full name.
"""

import re
from typing import Any

from rl_sampling.model.values import Config, grouped

NAME = "nemo-rl"
#: The values of `grpo_math_1B.yaml`, which most shipped configs inherit.
DEFAULTS = {"temperature": 1.0, "top_p": 1.0, "top_k": None}
VALIDATION_KEYS = tuple(f"val_{name}" for name in DEFAULTS)

MODE, ARGUMENT_MODE = "vllm_cfg.logprobs_mode", "vllm_kwargs.logprobs_mode"
CHECKPOINT_SWITCH = "vllm_kwargs.generation_config"
SERVER_DEFAULTS = "vllm_kwargs.override_generation_config"
DRAFT_TOKENS = "mcore_generation_config.num_speculative_tokens"
DYNAMO_FLAGS = "dynamo_cfg.worker_args.extra_cli_args"
PARALLEL_SIZES = ("vllm_cfg.tensor_parallel_size", "vllm_cfg.pipeline_parallel_size")
GYM, GYM_ROOT = "env.should_use_nemo_gym", "env.nemo_gym"
GYM_PATHS = f"{GYM_ROOT}.config_paths"
#: How the names of NeMo-Gym's servers for the policy begin.
GYM_SERVER = "policy_model"
#: A section whose keys such a server adds to each request.
GYM_SECTION = re.compile(
    rf"env\.nemo_gym\.{GYM_SERVER}[^.]*\.responses_api_models\.[^.]+\.(?P<kind>extra_body|sampling_overrides)"
)
SAMPLES = "eval.num_tests_per_prompt"
FUSED = "megatron_cfg.use_fused_linear_logprobs"
CORRECTION = "loss_fn.use_importance_sampling_correction"
BY_SEQUENCE = "loss_fn.sequence_level_importance_ratios"
KL_PENALTY, KL_IN_REWARD = "loss_fn.reference_policy_kl_penalty", "loss_fn.use_kl_in_reward"
TEACHER = "teacher.generation"
STEPS, ASYNC = "grpo.max_num_steps", "grpo.async_grpo.enabled"
RECOMPUTE = "grpo.async_grpo.recompute_kv_cache_after_weight_updates"
IN_FLIGHT = "grpo.async_grpo.in_flight_weight_updates"
PREFIX_CACHE = "vllm_cfg.enable_prefix_caching"
#: An environment variable. Any value but 1 selects vLLM's old engine.
USE_V1 = "NRL_VLLM_USE_V1"


def backend_of(path: str) -> str:
    return path.removesuffix("-http")


def section(config: Config, name: str) -> dict[str, Any]:
    """The keys under a dotted name, without it."""
    prefix = f"{name}."
    return grouped({key.removeprefix(prefix): value for key, value in config.items() if key.startswith(prefix)})
