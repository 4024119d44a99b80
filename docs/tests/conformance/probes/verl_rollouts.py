"""verl's real rollouts, from the trainer's batch of prompts to the engine and back."""

import asyncio
import copy
import importlib.metadata
import inspect
import os
from functools import cache
from typing import Any
from unittest.mock import AsyncMock, MagicMock, patch

from omegaconf import DictConfig
from transformers import AutoConfig, AutoTokenizer
from verl import DataProto

from . import verl_hf
from .tiny_model import checkpoint
from .verl_config import as_workers_take_it
from .verl_stand_ins import Engine, find, has, imported, unconstructed

SERVERS = {
    "vllm": ("vllm_rollout.vllm_async_server", "vLLMHttpServer", "AsyncvLLMServer"),
    "sglang": ("sglang_rollout.async_sglang_server", "SGLangHttpServer", "AsyncSGLangServer"),
    "trtllm": ("trtllm_rollout.trtllm_async_server", "TRTLLMHttpServer"),
}
ENGINES = [engine for engine in SERVERS if has(f"workers.rollout.{engine}_rollout")]


def synchronous(config: DictConfig, engine: Engine) -> Any:
    """The rollout that runs inside the trainer's own workers, up to 0.6."""
    name = config.actor_rollout_ref.rollout.name
    if name == "hf":
        return verl_hf.rollout(config.actor_rollout_ref.rollout, engine)
    if name == "vllm" and importlib.metadata.version("vllm") == "0.6.3":
        return _over_own_wrapper(config.actor_rollout_ref.rollout, engine)
    module = "vllm_rollout.vllm_rollout_spmd" if name == "vllm" else "sglang_rollout.sglang_rollout"
    code = imported(f"workers.rollout.{module}")
    rollout_class = code.vLLMRollout if name == "vllm" else code.SGLangRollout
    settings = as_workers_take_it(config.actor_rollout_ref.rollout)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint())
    if hasattr(rollout_class, "_init_sampling_params"):
        tokenizers = {"tokenizer": tokenizer, "processing_class": tokenizer, "pad_token_id": 0}
        rollout = unconstructed(rollout_class, config=settings, _tp_rank=0, _engine=engine, **tokenizers)
        rollout._init_sampling_params()
        code.broadcast_pyobj = lambda data, **ranks: data
        return rollout
    code.LLM = code.VerlEngine = engine.launch
    if isinstance(settings, DictConfig):
        code.init_device_mesh = lambda *device, **shape: MagicMock(size=lambda dimension: 0)
        with patch.dict(os.environ, WORLD_SIZE="1"), patch("torch.distributed.all_gather_object"):
            return rollout_class(checkpoint(), settings, tokenizer, AutoConfig.from_pretrained(checkpoint()))
    return rollout_class(settings, _model_config(), device_mesh=None)


def _over_own_wrapper(settings: DictConfig, engine: Engine) -> Any:
    """The rollout of 0.1 and 0.2, whose own subclass of vLLM's `LLM` turns the engine's answer into tensors."""
    code, tokenizer = imported("workers.rollout.vllm_rollout.vllm_rollout"), AutoTokenizer.from_pretrained(checkpoint())
    wrapper = unconstructed(code.LLM, llm_engine=MagicMock(tokenizer=tokenizer))
    wrapper.generate = lambda **request: wrapper._post_process_outputs(engine.generate(**request))
    with patch.object(code, "LLM", return_value=wrapper):
        return code.vLLMRollout(None, settings, tokenizer, AutoConfig.from_pretrained(checkpoint()))


@cache
def _model_config(lora_rank: int = 0) -> Any:
    model_config = find("workers.config:HFModelConfig")
    return model_config and model_config(path=checkpoint(), lora_rank=lora_rank)


def server(config: DictConfig, engine: Engine, replica_rank: int = 0) -> Any:
    """The server that agent loops send their requests to, from 0.5."""
    settings = as_workers_take_it(config.actor_rollout_ref.rollout)
    module, *names = SERVERS[settings.name]
    server_class = find(*(f"workers.rollout.{module}:{name}" for name in names))
    instance = unconstructed(
        server_class,
        config=settings,
        model_config=_model_config(config.actor_rollout_ref.model.get("lora_rank", 0)),
        replica_rank=replica_rank,
        **dict.fromkeys(["engine", "tokenizer_manager", "llm"], engine),
        **dict.fromkeys(["node_rank", "global_steps", "_admitting"], 0),
        **dict.fromkeys(["lora_as_adapter", "is_vlm_model"], False),
        **dict.fromkeys(["_park_until_admitted", "_park_until_allowed"], AsyncMock(return_value=None)),
        _generation_allowed=AsyncMock(),
        _disaggregation_role="null",
        max_model_len=settings.max_model_len,
        nnodes=1,
        profiler_controller=MagicMock(config=None),
        sampling_args={},
        master_worker=MagicMock(),
    )
    if server_class.__name__ == "AsyncSGLangServer":  # it passes each request on to the synchronous rollout
        instance.master_worker.generate.remote = synchronous(config, engine).generate
    if server_class.__name__ == "vLLMHttpServer":
        instance.run_server = AsyncMock(side_effect=lambda arguments: engine.launch(**vars(arguments)))
        asyncio.run(instance.launch_server())
    return instance


def agent_loop_worker(worker_class: type, config: DictConfig, engine: Engine) -> Any:
    """A worker whose client reaches the server directly, in place of through Ray."""
    handle, balancer = MagicMock(), MagicMock()
    serve = server(config, engine).generate
    handle.generate.remote = lambda **request: serve(**copy.deepcopy(request))  # Ray passes a copy
    takes = inspect.signature(find("experimental.agent_loop.agent_loop:AgentLoopWorker")).parameters
    if "server_handles" in takes:
        worker = worker_class(config, [handle])
        scorer = MagicMock()
        scorer.compute_score.remote = AsyncMock(return_value={"reward_score": 1.0, "reward_extra_info": {}})
        worker.reward_manager_worker = worker.reward_loop_worker = scorer
        return worker
    if "servers" in takes:
        balancer.acquire_server.remote = AsyncMock(return_value="server")
        return worker_class(config, [("server", handle)], balancer)
    balancer.require_acquire_fields.remote = balancer.require_release_fields.remote = AsyncMock(return_value=[])
    balancer.acquire_server.remote = AsyncMock(return_value=("server", handle))
    return worker_class(config, find("workers.rollout.llm_server:LLMServerClient")(config, balancer))


def generate(config: DictConfig, engine: Engine, prompts: DataProto) -> DataProto:
    """What the trainer gets back for a batch of prompts, by the rollout mode of the config."""
    if config.actor_rollout_ref.rollout.get("mode") == "async":
        worker = agent_loop_worker(find("experimental.agent_loop.agent_loop:AgentLoopWorker"), config, engine)
        responses = asyncio.run(worker.generate_sequences(prompts))
    else:
        as_workers_take_it(config.actor_rollout_ref.rollout)  # from 0.7, this refuses the mode
        asyncio.set_event_loop(asyncio.new_event_loop())
        prompts.meta_info |= {"eos_token_id": 2, "pad_token_id": 0}
        responses = synchronous(config, engine).generate_sequences(prompts)
    responses.meta_info = {"timing": {}}
    return responses
