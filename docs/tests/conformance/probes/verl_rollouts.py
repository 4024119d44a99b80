"""verl's real rollouts, from Hydra overrides to the engine's door."""

import asyncio
import copy
import importlib
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import AsyncMock, MagicMock, patch

import hydra
import numpy as np
import torch
import verl
from omegaconf import DictConfig
from verl.experimental.agent_loop import agent_loop
from verl.utils import tensordict_utils
from verl.utils.config import omega_conf_to_dataclass
from verl.workers.config import HFModelConfig

from .tiny_model import PROMPT, PROMPT_IDS, checkpoint
from .verl_stand_ins import Engine, unconstructed

PACKAGE = Path(verl.__file__).parent
SERVERS = {
    "vllm": ("vllm_rollout.vllm_async_server", "vLLMHttpServer"),
    "sglang": ("sglang_rollout.async_sglang_server", "SGLangHttpServer"),
    "trtllm": ("trtllm_rollout.trtllm_async_server", "TRTLLMHttpServer"),
}
ENGINES = [engine for engine in SERVERS if (PACKAGE / "workers" / "rollout" / f"{engine}_rollout").is_dir()]
# What any run has to set. None of it concerns sampling.
REQUIRED = [
    "actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu=1",
    "actor_rollout_ref.rollout.log_prob_micro_batch_size_per_gpu=1",
    "actor_rollout_ref.rollout.tensor_model_parallel_size=1",
    "actor_rollout_ref.rollout.max_model_len=1024",
]
MESSAGES = [{"role": "user", "content": PROMPT}]


def compose(engine: str, overrides: list[str]) -> DictConfig:
    config = copy.deepcopy(_compose(*overrides))
    config.actor_rollout_ref.rollout.name = engine
    config.actor_rollout_ref.model.path = checkpoint()
    return config


@cache
def _compose(*overrides: str) -> DictConfig:
    with hydra.initialize_config_dir(str(PACKAGE / "trainer" / "config"), version_base=None):
        return hydra.compose("ppo_trainer", [*REQUIRED, *overrides])


def server(config: DictConfig) -> Any:
    rollout = omega_conf_to_dataclass(config.actor_rollout_ref.rollout)
    module, name = SERVERS[rollout.name]
    server_class = getattr(importlib.import_module(f"verl.workers.rollout.{module}"), name)
    return unconstructed(
        server_class,
        config=rollout,
        model_config=_model_config(config),
        engine=Engine(),
        sampling_args={},
        _park_until_admitted=AsyncMock(return_value=None),
    )


async def run_agent_loop(config: DictConfig, validation: bool) -> None:
    """One prompt through the default trainer's agent-loop worker and its client, into the server."""
    handle = MagicMock()
    handle.generate.remote = server(config).generate
    if config.trainer.get("use_v1"):
        await _run_queue_worker(config, handle, validation)
        return
    prompts = verl.DataProto.from_single_dict(_prompt(), meta_info={"validate": validation})
    await agent_loop.AgentLoopWorker(config, [handle]).generate_sequences(prompts)


async def _run_queue_worker(config: DictConfig, handle: Any, validation: bool) -> None:
    from verl.trainer.ppo.v1.agent_loop_tq import AgentLoopWorkerTQ

    balancer = MagicMock()
    balancer.require_acquire_fields.remote = balancer.require_release_fields.remote = AsyncMock(return_value=[])
    balancer.acquire_server.remote = AsyncMock(return_value=("server", handle))
    worker = AgentLoopWorkerTQ(config, agent_loop.LLMServerClient(config, balancer))

    # The worker runs each loop in the background and only logs how it ended, so await the loop here too.
    loops, start = [], worker._run_agent_loop

    async def watched(*args: Any, **kwargs: Any) -> None:
        loops.append(asyncio.create_task(start(*args, **kwargs)))

    worker._run_agent_loop = watched
    columns = {"raw_prompt": [MESSAGES], "uid": ["0"], "index": torch.tensor([0])}
    await worker.generate_sequences(
        tensordict_utils.get_tensordict(columns, {"validate": validation, "global_steps": 0})
    )
    await asyncio.gather(*worker.background_tasks)
    await asyncio.gather(*loops)


def run_synchronous(config: DictConfig, validation: bool) -> None:
    """One prompt through the rollout that ran inside the trainer's own workers, up to 0.6."""
    from verl.trainer.ppo.ray_trainer import RayPPOTrainer
    from verl.workers.rollout import get_rollout_class

    settings, model = omega_conf_to_dataclass(config.actor_rollout_ref.rollout), _model_config(config)
    rollout_class = get_rollout_class(settings.name, settings.mode)
    if settings.name == "vllm":
        with patch("torch.distributed.get_world_size", return_value=1):
            rollout = rollout_class(settings, model, device_mesh=None)
    else:
        rollout = unconstructed(rollout_class, config=settings, pad_token_id=0, _tp_rank=0, _engine=Engine())
        rollout._init_sampling_params()
    asyncio.set_event_loop(asyncio.new_event_loop())
    with patch("verl.utils.profiler.performance._get_current_mem_info", return_value=(0, 0, 0, 0)):
        if validation:
            workers = MagicMock(world_size=1, generate_sequences=rollout.generate_sequences)
            state = {"val_dataloader": [_prompt()], "async_rollout_mode": False, "actor_rollout_wg": workers}
            unconstructed(RayPPOTrainer, config=config, **state)._validate()
        else:
            rollout.generate_sequences(verl.DataProto.from_single_dict(_prompt(), meta_info={"eos_token_id": 2}))


def _model_config(config: DictConfig) -> HFModelConfig:
    return omega_conf_to_dataclass(config.actor_rollout_ref.model)


def _prompt() -> dict:
    ids = torch.tensor([PROMPT_IDS])
    tensors = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "position_ids": torch.zeros_like(ids)}
    return tensors | {"raw_prompt": np.array([MESSAGES], dtype=object)}
