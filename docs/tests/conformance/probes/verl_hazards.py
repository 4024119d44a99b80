"""What verl's real servers and workers do with seeds and with a LoRA adapter."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from unittest.mock import AsyncMock, MagicMock, patch

import torch
from peft import LoraConfig, get_peft_model
from torch.distributed.fsdp import fully_shard
from transformers import AutoModelForCausalLM

from . import verl_config, verl_rollouts
from .placeholders import HandedOver, hand_over
from .tiny_model import PROMPT_IDS, checkpoint
from .verl_inputs import WITHOUT_PENALTY
from .verl_stand_ins import RESPONSE, Engine, imported, unconstructed


def group(engine: str, config: dict) -> dict[str, bool]:
    """Send one prompt twice to each of two replicas."""
    replicas = [Engine([0.0] * len(RESPONSE)) for _ in range(2)]
    for rank, replica in enumerate(replicas):
        generate = verl_rollouts.server(verl_config.with_values(engine, config), replica, rank).generate
        for request_id in "01":
            asyncio.run(generate(PROMPT_IDS, dict(WITHOUT_PENALTY), request_id=request_id))
    first, second = (request.get("seed") for request in replicas[0].requests)
    return {
        "replicas_share_a_seed": replicas[0].seed == replicas[1].seed,
        "requests_share_a_seed": first is not None and first == second,
        "names_an_adapter": replicas[0].adapters[0] is not None,
    }


def sends_adapter(engine: str, config: dict) -> bool:
    """Whether anything that the actor has learnt is in the weights that it hands to a checkpoint engine."""
    settings, sent = verl_config.with_values(engine, config).actor_rollout_ref, {}
    code = imported("workers.engine.fsdp.transformer_impl")
    model_config = MagicMock(lora=settings.model.get("lora", {}))
    actor = unconstructed(code.FSDPEngine, module=_trained(), model_config=model_config, _qat_enabled=False)
    vars(actor).update(_is_offload_param=False, _rollout_weight_quantizer=None)

    async def send_weights(weights: Iterable[tuple[str, torch.Tensor]], **options: object) -> None:
        sent.update({name: weight.detach().clone() for name, weight in weights})

    transfer = AsyncMock(send_weights=send_weights, is_colocated=False)
    transfer.requires_engine = transfer.send_weights_takes_engine = False
    worker = unconstructed(
        imported("workers.engine_workers").ActorRolloutRefWorker,
        config=settings,
        actor=MagicMock(engine=actor),
        checkpoint_engine=transfer,
        lora_resync_base=False,
        profiler=None,
    )
    with patch.object(code, "load_fsdp_model_to_gpu"), patch.object(code, "get_device_id", lambda: "cpu"):
        asyncio.run(worker.update_weights())
    projections = [weight for name, weight in sent.items() if "q_proj" in name]
    assert projections, "the probe needs an update"
    return any(bool(weight.any()) for weight in projections)


def _trained() -> torch.nn.Module:
    """The tiny model under FSDP2. Its query projection is all zeros, and its adapter for that is all ones."""
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(checkpoint()), LoraConfig(target_modules=["q_proj"]))
    for name, weight in model.named_parameters():
        if "lora_" in name:
            torch.nn.init.ones_(weight)
    fully_shard(model.base_model.model.model.layers[0])
    return fully_shard(model)


def reference(engine: str, config: dict) -> None:
    """Build the reference policy's config, as the worker of the model engines does."""
    code, settings = imported("workers.engine_workers"), verl_config.with_values(engine, config).actor_rollout_ref
    worker = unconstructed(code.ActorRolloutRefWorker, config=settings, role="ref", profiler=None)
    with patch.object(code, "TrainingWorkerConfig", hand_over), suppress(HandedOver):
        worker.init_model()
