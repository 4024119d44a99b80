"""verl's real logprob code, on a model that is not sharded: a worker's `compute_log_prob` for the trainer to call."""

import importlib
import sys
from collections.abc import Callable
from typing import Any
from unittest.mock import MagicMock, patch

import torch
from omegaconf import DictConfig
from tensordict import TensorDict
from transformers import AutoModelForCausalLM
from verl import DataProto
from verl.utils import torch_functional

from . import placeholders
from .tiny_model import checkpoint
from .verl_stand_ins import RESPONSE, find, imported, is_first_release, unconstructed

placeholders.install("flash_attn", unpad_input=find("utils.npu_flash_attn_utils:unpad_input"))
sys.modules["flash_attn.ops"] = None  # without its kernels, verl falls back on torch
MODEL = AutoModelForCausalLM.from_pretrained(checkpoint())
ROUTER_ACTIONS = ("replay_forward", "replay_backward", "r2_record")


def scorer(config: DictConfig) -> Callable[[Any], Any]:
    """The actor takes a `DataProto` up to 0.7, and the model engine takes a `TensorDict`."""
    return lambda batch: _actor_worker(config, batch) if isinstance(batch, DataProto) else _model_engine(config, batch)


def _actor_worker(config: DictConfig, batch: DataProto) -> DataProto:
    settings = config.actor_rollout_ref
    if settings.actor.strategy == "megatron":
        module, actor = "megatron_workers", _megatron_actor(settings.actor)
    else:
        module, actor = "fsdp_workers", find("workers.actor.dp_actor:DataParallelPPOActor")(settings.actor, MODEL)
    unsharded = MagicMock(preprocess_data=lambda data: data, postprocess_data=lambda data: data)
    unsharded.__exit__.return_value = False
    worker = unconstructed(
        find(f"workers.{module}:ActorRolloutRefWorker"),
        config=settings,
        actor=actor,
        **dict.fromkeys(["ulysses_sharding_manager", "sharding_manager"], unsharded),
        rollout=MagicMock(generate_sequences=lambda prompts: prompts),
        tokenizer=MagicMock(eos_token_id=2, pad_token_id=0),
        **dict.fromkeys(["_is_offload_param", "enable_routing_replay", "profiler"]),
        _world_size=1,
    )
    with patch.object(DataProto, "to", lambda batch, device: batch), patch.object(TensorDict, "cuda", lambda own: own):
        # The worker of 0.1 scores a response in the call that generates it.
        return worker.generate_sequences(batch) if is_first_release() else worker.compute_log_prob(batch)


def _megatron_actor(settings: DictConfig) -> Any:
    """verl's Megatron actor, with plain torch for Megatron's pipeline schedule and its split vocabulary."""
    placeholders.install("megatron", __version__="0.12.0", ModelType=MagicMock())
    placeholders.install("verl.models.mcore", get_mcore_forward_fn=lambda config: _forward)
    code = imported("workers.actor.megatron_actor")
    code.get_forward_backward_func = lambda: _one_stage
    code.vocab_parallel_log_probs_from_logits = torch_functional.logprobs_from_logits_naive
    code.vocab_parallel_entropy = torch_functional.entropy_from_logits
    code.broadcast_dict_tensor = code.compute_transformers_input_shapes = MagicMock()
    code.mpu = MagicMock(get_pipeline_model_parallel_world_size=lambda: 1)
    code.mpu.get_pipeline_model_parallel_last_rank.return_value = 0
    code.mpu.get_pipeline_model_parallel_group.return_value = None
    code.RouterReplayHelper = MagicMock(**{f"is_{action}_action.return_value": False for action in ROUTER_ACTIONS})
    code.unwrap_model = lambda model: model
    off = dict.fromkeys(["use_fused_kernels", "enable_routing_replay", "mtp_config"])
    return unconstructed(code.MegatronPPOActor, config=settings, actor_module=[MODEL], **off)


def _one_stage(forward_step_func: Callable, data_iterator: Any, **options: Any) -> list[Any]:
    output, loss = forward_step_func(data_iterator, MODEL)
    return [loss(output)[1]]


def _forward(model: Any, input_ids: torch.Tensor, *masks: Any, **options: Any) -> Any:
    labels = options["logits_processor_args"]
    labels["label"] = labels["label"] * labels["label_mask"]  # masked labels are positions, beyond this vocabulary
    return options["logits_processor"](model(input_ids).logits, **labels)


@torch.no_grad()
def _model_engine(config: DictConfig, batch: TensorDict) -> TensorDict:
    from verl.utils import tensordict_utils

    fused = config.actor_rollout_ref.model.use_fused_kernels
    # Only torch's kernels run on a CPU, but the others get as far as their check of the temperature.
    is_greedy = config.actor_rollout_ref.rollout.temperature == 0
    kernels = config.actor_rollout_ref.model.fused_kernel_options.impl_backend if is_greedy else "torch"
    tensordict_utils.assign_non_tensor(batch, use_remove_padding=False, use_fused_kernels=fused, calculate_entropy=True)
    code = importlib.import_module("verl.workers.engine.fsdp.transformer_impl")
    code.get_device_name = lambda: "cpu"
    settings = MagicMock(batch_invariant=config.actor_rollout_ref.actor.fsdp_config.get("batch_invariant", False))
    engine = unconstructed(code.FSDPEngineWithLMHead, module=MODEL, engine_config=settings)
    with patch.object(type(MODEL), "forward", type(MODEL).forward):  # undoes verl's own patch
        find("models.transformers.monkey_patch:patch_forward_with_backends")(MODEL, fused, kernels)
        output = engine.forward_step(batch, loss_function=None, forward_only=True)[1]["model_output"]
    return tensordict_utils.get_tensordict(output, {"metrics": {"mfu": 0}})


def response_logprobs(config: DictConfig, batch: Any) -> torch.Tensor:
    """The actor's logprobs for the one response in a batch."""
    output = scorer(config)(batch)
    if isinstance(output, DataProto):
        return output.batch["old_log_probs"][0]
    return output["log_probs"][0][-len(RESPONSE) - 1 : -1]
