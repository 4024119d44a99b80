"""What NeMo-RL refuses before anything is generated."""

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.nemo_rl import trainer
from rl_sampling.frameworks.nemo_rl.facts import Facts
from rl_sampling.frameworks.nemo_rl.keys import (
    ASYNC,
    CORRECTION,
    DEFAULTS,
    FUSED,
    GYM,
    SAMPLES,
    VALIDATION_KEYS,
    backend_of,
)
from rl_sampling.frameworks.nemo_rl.releases import Release
from rl_sampling.frameworks.run import Run
from rl_sampling.model.values import Config, Params

#: Where `refuses_filters` holds, filters must keep at least this much.
LEAST_TOP_K, LEAST_TOP_P = 8000, 0.99


def launched(run: Run[Release, Facts], config: Config) -> Params:
    """The config over the defaults, as the launcher reads it. Absent validation keys take the training values."""
    release, launcher = run.release, run.facts.launcher
    if any(key.startswith(("policy.", "generation.")) for key in config):
        raise Unsupported("give the keys inside the generation section, such as top_k, not the whole config")
    if launcher not in release.launchers:
        raise Unsupported(f"NeMo-RL {release} has no launcher for {launcher}")
    values = DEFAULTS | dict(config)
    p = Params("nemo-rl", {f"val_{name}": values[name] for name in DEFAULTS} | values, "config-keys")
    if release.checks_types:  # pydantic, for which only top-k may be null
        keys = (*DEFAULTS, *VALIDATION_KEYS) if release.validation_keys else DEFAULTS
        typed = {key: p[key] for key in keys if p[key] is not None or "top_k" not in key}
        p |= Params("nemo-rl", typed, "config-keys").coerced()
    return p


def check(run: Run[Release, Facts], p: Params) -> None:
    release, launcher, backend = run.release, run.facts.launcher, backend_of(run.path)
    if launcher == "eval":
        _check_evaluation(backend, p)
    elif launcher == "grpo":
        _check_grpo(release, run.path, p)
    elif launcher == "distillation" and backend != "vllm":
        raise Unsupported("distillation is covered on vLLM alone", "backend")
    elif backend not in ("vllm", "sglang"):
        _check_other_backend(launcher, backend, p)
    if backend == "megatron" and not release.megatron_generates:
        message = (
            "Megatron generation does not currently work in v0.4. Please follow "
            "https://github.com/NVIDIA-NeMo/RL/issues/1079 for details on the progress of enabling this feature "
            "on main."
        )
        p.refuse("backend", message, "megatron-refused")
    if backend == "sglang" and p.get(GYM):
        _refuse_gym_on_sglang(release, p)
    if backend == "vllm" and release.refuses_filters:
        _check_thresholds(p)
    if backend == "vllm" and release.checks_filters:
        message = "top_k valid values: i) None or -1: no filtering. ii) >= 1: top-k filtering. Got top_k={0}."
        p.require("top_k", lambda k: k in (None, -1) or not k < 1, message, "turning-top-k-off")
        message = "top_p valid values: i) 1.0: no filtering. ii) (0, 1]: top-p filtering. Got top_p={0}."
        p.require("top_p", lambda x: not (x <= 0 or x > 1), message)


def _check_evaluation(backend: str, p: Params) -> None:
    if SAMPLES in p and p.read(SAMPLES, lambda n: n > 1):
        message = "temperature > 0 and top_k != 1 are required for multiple samples"
        p.require("temperature", lambda t: t > 0, message, "evaluation")
        p.require("top_k", lambda k: k != 1, message, "evaluation")
    if backend != "vllm":
        p.refuse("backend", "Only vLLM backend is supported for evaluation", "evaluation")


def _check_grpo(release: Release, path: str, p: Params) -> None:
    own = [f"val_{name}" for name in DEFAULTS if p[f"val_{name}"] != p[name]]
    if release.validation_keys and own:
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
    if trainer.fused(release, p) and trainer.filters(p).steps:
        message = (
            "Linear CE fusion loss is not supported with top-k/top-p training-time filtering for GRPO. The fused path "
            "computes logprobs from unfiltered logits. Set policy.megatron_cfg.use_fused_linear_logprobs=false, or "
            "disable filtering (policy.generation.top_k=null, policy.generation.top_p=1.0)."
        )
        p.refuse(FUSED, message, "fused-logprobs")
    if release.async_grpo and p.get(ASYNC) and not p.get(CORRECTION):
        message = (
            "Importance sampling correction must be enabled for async GRPO for good convergence due to off-policy "
            "samples!"
        )
        p.refuse(CORRECTION, message, "logprobs-in-the-loss")


def _check_other_backend(launcher: str, backend: str, p: Params) -> None:
    if launcher == "ppo":
        message = (
            f"PPO requires vllm or sglang generation backend; got {backend!r}. "
            "The megatron generation backend is not supported."
        )
        p.refuse("backend", message, "paths")
    if launcher == "single-controller":
        message = f"single_controller_utils.setup only supports vllm or sglang generation; got {backend!r}"
        p.refuse("backend", message, "paths")


def _refuse_gym_on_sglang(release: Release, p: Params) -> None:
    several = "megatron-http" in release.paths
    if several and p.get("use_async_rollouts"):
        need = "you must expose the generation server via `expose_http_server: true`!"
        p.refuse("backend", f"In order to use NeMo-Gym, {need}", "paths")
    need = f"you must use {'a' if several else 'vllm'} generation backend with `async_engine: true`!"
    p.refuse("backend", f"❌ Error: In order to use NeMo-Gym, {need}", "paths")


def _check_thresholds(p: Params) -> None:
    if p.read("top_k", lambda k: k not in (None, -1) and k < LEAST_TOP_K):
        behaviour = "filter-thresholds" if p["top_k"] > 0 else "turning-top-k-off"
        p.refuse("top_k", _below_threshold("top_k", LEAST_TOP_K, p["top_k"]), behaviour)
    if p.read("top_p", lambda x: x < LEAST_TOP_P):
        p.refuse("top_p", _below_threshold("top_p", LEAST_TOP_P, p["top_p"]), "filter-thresholds")


def _below_threshold(key: str, least: float, value: float) -> str:
    """Give upstream's error, which leaves the second mention of its constant unformatted."""
    return (
        f"{key} sampling with values < {least} is not supported because the vLLM V1 engine does not return logprobs "
        f"after {key} filtering. Values >= {{{key.upper()}_THRESHOLD}} are allowed for token filtering purposes. If "
        f"you understand the implications and still want to use a lower {key} value, please manually comment out "
        f"this check. Got {key}={value}. See https://github.com/NVIDIA-NeMo/RL/issues/69 for more details."
    )
