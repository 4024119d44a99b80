"""NeMo-RL's launchers: a whole config from the few keys of a row, and what is refused before anything generates."""

from typing import Any
from unittest.mock import MagicMock

import pydantic

from .nemo_rl_checkout import call, holding, lift, run_statements
from .placeholders import nested

GRPO = "nemo_rl/algorithms/grpo.py"
SINGLE_CONTROLLER = "nemo_rl/algorithms/single_controller_utils"
TOP_LEVEL = ("env", "eval", "grpo", "ppo", "loss_fn", "teacher", "async_rl", "on_policy_distillation")
SAMPLING = ("temperature", "top_p", "top_k")


class Section(dict):
    """A config section that reads as a dict and as a pydantic model, which it became in 0.7. Unset keys are off."""

    def __missing__(self, key: str) -> Any:
        return None

    def __getattr__(self, key: str) -> Any:
        if key.startswith("__"):
            raise AttributeError(key)
        return self[key]


def _section(tree: dict) -> Section:
    return Section({key: _section(value) if isinstance(value, dict) else value for key, value in tree.items()})


def _full_name(key: str) -> str:
    first = key.partition(".")[0]
    if first in (*TOP_LEVEL, "algorithm"):
        return key
    return f"policy.{key}" if first in ("megatron_cfg", "dtensor_cfg") else f"policy.generation.{key}"


def master_config(path: str, config: dict) -> Section:
    """As in the shipped configs, validation follows training unless it is set."""
    backend, _, http = path.partition("-")
    server = {"max_model_len": 64, "expose_http_server": True}
    generation = {
        "backend": backend,
        "model_name": "model",
        "max_new_tokens": 8,
        "colocated": {"enabled": True},
        "vllm_cfg": server | {"async_engine": bool(http)},
        "trtllm_cfg": server | {"async_engine": True},
        # The pinned commit refuses async_engine here, and 0.7 needs it for NeMo-Gym.
        "mcore_generation_config": server | {"async_engine": bool(holding("_should_use_nemo_gym", GRPO)) or None},
        "mcore_generation_config.num_speculative_tokens": 0,
        "mcore_generation_config.kv_cache_management_mode": "persist",
        "sglang_cfg": {},
        "vllm_kwargs": {},
        **{f"val_{key}": config[key] for key in SAMPLING},
    }
    defaults = {
        "algorithm": "grpo",
        "env.should_use_nemo_gym": bool(http),
        "grpo.async_grpo.enabled": False,
        "grpo.adv_estimator.name": "grpo",
        "grpo.adv_estimator.use_leave_one_out_baseline": False,
        "megatron_cfg.enabled": False,
        "megatron_cfg.empty_unused_memory_level": 0,
        "dtensor_cfg._v2": False,
        **{f"loss_fn.{key}": value for key, value in _LOSS.items()},
    }
    master = _section(nested({_full_name(key): value for key, value in (generation | defaults | config).items()}))
    master.policy.update(sequence_packing={"enabled": False}, dynamic_batching={"enabled": False}, logprob_batch_size=1)
    return master


_LOSS = {
    "ratio_clip_min": 0.2,
    "ratio_clip_max": 0.2,
    "reference_policy_kl_penalty": 0.01,
    "reference_policy_kl_type": "k3",
    "positive_example_nll_weight": 0.0,
    "token_level_loss": True,
    "use_importance_sampling_correction": False,
}


def typed(config: dict) -> dict:
    """The sampling keys after the launcher has read them: through pydantic from 0.7, and as they are before."""
    if not issubclass(lift(GRPO, "MasterConfig", BaseModel=pydantic.BaseModel, ConfigDict=dict), pydantic.BaseModel):
        return config
    declared = lift("nemo_rl/models/generation/interfaces.py", "GenerationConfig").__annotations__
    fields = {key: (kind, ...) for key, kind in declared.items() if key.removeprefix("val_") in SAMPLING}
    validation = {f"val_{key}": config[key] for key in SAMPLING}
    values = pydantic.create_model("GenerationConfig", **fields)(**validation | config).model_dump()
    return {key: values.get(key, value) for key, value in config.items()}


def check(master: Section) -> None:
    """Run the guards of the config's launcher."""
    generation = master.policy.generation
    names = {"master_config": master, "policy_config": master.policy, "generation_config": generation}
    names |= {"backend": generation.backend}
    if master.algorithm == "eval":
        pattern = r"\b(temperature|top_k)\b|^num_tests_per_prompt =|^assert backend"
        run_statements("nemo_rl/evals/eval.py", "setup", pattern, eval_config=master.eval, **names)
        return
    if master.algorithm == "grpo":
        pattern = (
            r"val_sampling_overridden|^(megatron_cfg =|(if )?use_fused_linear_logprobs)|^if .*\n *raise .*Megatron gen"
        )
        run_statements(GRPO, "setup", pattern, **names)
        if master.grpo.async_grpo.enabled and holding("async_grpo_train", GRPO):
            run_statements(GRPO, "async_grpo_train", "^assert .*use_importance_sampling_correction", **names)
    if master.algorithm == "ppo":
        run_statements("nemo_rl/algorithms/ppo.py", "setup", "^assert backend", **names)
    if master.algorithm == "single-controller":
        backends = dict.fromkeys(["VllmGeneration", "SGLangGeneration"], MagicMock())
        build = lift(
            f"{SINGLE_CONTROLLER}/setup.py", "_build_generation", configure_vllm_for_router_replay=id, **backends
        )
        call(build, master_config=master)
    if master.algorithm == "single-controller" and master.env.should_use_nemo_gym:
        guard = lift("nemo_rl/experience/rollout_manager.py", "AsyncNemoGymRolloutImpl._validate_init_params")
        guard(MagicMock(_generation_config=generation, _max_rollout_turns=1))
    check_gym(master)


def check_gym(master: Section) -> None:
    for path, name in ((GRPO, "_should_use_nemo_gym"), ("nemo_rl/environments/nemo_gym.py", "should_use_nemo_gym")):
        if holding(name, path):
            lift(path, name)(master)
