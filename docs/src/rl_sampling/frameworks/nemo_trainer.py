"""NeMo-RL's side of the loss: the guards in `setup()`, and the distribution that the trainer scores."""

from rl_sampling.distribution import Distribution, DividedLogprobs
from rl_sampling.filters import VOCABULARY, Temperature, TopK, TopP
from rl_sampling.values import Config, Params

SAMPLES = "eval.num_tests_per_prompt"
FUSED = "megatron_cfg.use_fused_linear_logprobs"


def algorithm(config: Config) -> str:
    """`grpo`, `ppo`, `distillation` or `eval`: the script that the config is for."""
    return str(config.get("algorithm", "eval" if SAMPLES in config else "grpo"))


def set_up(path: str, p: Params) -> None:
    if algorithm(p) == "eval":
        if SAMPLES in p and p.read(SAMPLES, lambda n: n > 1):
            message = "temperature > 0 and top_k != 1 are required for multiple samples"
            p.require("temperature", lambda t: t > 0, message, "evaluation")
            p.require("top_k", lambda k: k != 1, message, "evaluation")
        if not path.startswith("vllm"):
            p.refuse("backend", "Only vLLM backend is supported for evaluation", "evaluation")
    if algorithm(p) != "grpo":
        return
    if own := [f"val_{key}" for key in ("temperature", "top_p", "top_k") if p[f"val_{key}"] != p[key]]:
        if path != "vllm-http":
            message = (
                "generation.val_temperature/val_top_p/val_top_k differing from the train sampling params "
                "is only supported for vLLM NeMo-Gym rollouts."
            )
            p.refuse(own[0], message, "validation-sampling")
        message = (
            "generation.val_top_k is not supported: the NeMo-Gym rollout path only honors "
            "val_temperature/val_top_p. Leave val_top_k null."
        )
        p.require("val_top_k", lambda k: not k, message, "validation-sampling")
    if fused(p) and _filters(p).steps:
        message = (
            "Linear CE fusion loss is not supported with top-k/top-p training-time filtering for GRPO. The fused path "
            "computes logprobs from unfiltered logits. Set policy.megatron_cfg.use_fused_linear_logprobs=false, or "
            "disable filtering (policy.generation.top_k=null, policy.generation.top_p=1.0)."
        )
        p.refuse(FUSED, message, "fused-logprobs")


def scored(p: Params, vocabulary: int = VOCABULARY) -> Distribution | None:
    """What the current and previous logprobs describe. Evaluation and distillation compute neither."""
    if algorithm(p) == "eval":
        return None
    message = "the trainer divides the logits by temperature={0}, which yields NaN"
    p.require("temperature", lambda t: t != 0, message, "temperature-zero")
    if algorithm(p) == "distillation":
        return None
    if fused(p):
        return Distribution(DividedLogprobs(p["temperature"]))
    if (p["top_k"] or 0) > vocabulary:
        message = f"index {vocabulary - p['top_k']} is out of bounds for dimension 1 with size {vocabulary}"
        p.refuse("top_k", "selected index k out of range" if p["top_p"] in (None, 1) else message, "config-keys")
    return Distribution(Temperature(p["temperature"]), *_filters(p).steps)


def weighted(config: Config) -> bool:
    """Whether the engine's logprobs enter the loss: as a weight, as a mask, or in the KL term."""
    in_kl = config.get("loss_fn.use_on_policy_kl_approximation") and config.get(
        "loss_fn.reference_policy_kl_penalty", 0.01
    )
    masks = config.get(f"{algorithm(config)}.seq_logprob_error_threshold") is not None
    return bool(config.get("loss_fn.use_importance_sampling_correction") or in_kl or masks)


def fused(config: Config) -> bool:
    return bool(config.get(FUSED) and config.get("megatron_cfg.enabled", True))


def _filters(p: Params) -> Distribution:
    top_k = p.read("top_k", lambda k: 0 if k is None else int(k))
    return Distribution(TopK(top_k), TopP(p.read("top_p", lambda x: 1 if x is None else float(x)), ties="last"))
