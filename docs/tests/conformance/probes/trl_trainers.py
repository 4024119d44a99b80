"""TRL's real trainers, built by their real constructors from a flat config, and run up to their first loss."""

import asyncio
import contextlib
import dataclasses
import importlib
import inspect
import pkgutil
import queue
import sys
from collections.abc import Callable, Iterator
from functools import cache
from types import FrameType
from typing import Any, NamedTuple
from unittest.mock import MagicMock, patch

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from . import trl_vllm
from .placeholders import nested
from .tiny_model import PROMPT, SCRATCH
from .trl_servers import serving
from .trl_vllm import GROUP

ONE_STEP = {
    "output_dir": SCRATCH.name,
    "use_cpu": True,
    "bf16": False,
    "report_to": "none",
    "max_steps": 1,
    "gradient_checkpointing": False,
    "gradient_accumulation_steps": 1,
    "per_device_train_batch_size": GROUP,
    "num_generations": GROUP,
    "max_completion_length": 1,
}
# Passed where the config class has the field.
ON_A_CPU = {
    "vllm_device": "cpu",
    "vllm_server_host": "127.0.0.1",
    "transformers_continuous_batching_config": {"num_blocks": 8, "max_batch_tokens": 16},
}
TRAINERS = {"grpo": "GRPO", "rloo": "RLOO", "async": "AsyncGRPO"}


def _no_attention(module: Any, query: torch.Tensor, *args: Any, **kwargs: Any) -> tuple[torch.Tensor, None]:
    """In place of a GPU kernel. The tiny model multiplies its result by zero."""
    return query.transpose(1, 2), None


PAGED_CACHE = "transformers.generation.continuous_batching.cache"
ASYNC_WORKER = "trl.experimental.async_grpo.async_rollout_worker"
# The weight sync. It runs only for a vLLM that sleeps, where the order of the calls matters.
SYNC = (
    "trl.trainer.grpo_trainer:GRPOTrainer._move_model_to_vllm",
    "trl.trainer.rloo_trainer:RLOOTrainer._move_model_to_vllm",
    "trl.generation.vllm_generation:VLLMGeneration.sync_weights",
)
# What needs a GPU, a port or a real chat template, wherever a release has it.
LEFT_OUT = (
    "trl.trainer.grpo_trainer:ensure_master_addr_port",
    "trl.trainer.rloo_trainer:ensure_master_addr_port",
    "trl.extras.vllm_client:VLLMClient.init_communicator",
    "trl.generation.vllm_client:VLLMClient.init_communicator",
    "trl.generation.vllm_generation:ensure_master_addr_port",
    f"{ASYNC_WORKER}:AsyncRolloutWorker._init_weight_transfer",
    f"{ASYNC_WORKER}:AsyncRolloutWorker._wait_for_server_ready_sync",
    f"{ASYNC_WORKER}:get_training_chat_template",
    "torch.cuda:current_device",
)
REPLACED: dict[str, Callable] = dict.fromkeys(SYNC + LEFT_OUT, lambda *args, **kwargs: None) | {
    "torch.cuda:get_device_name": lambda *args: "",
    # It is for images, and in some releases it fails on a prompt that is plain text.
    "trl.trainer.rloo_trainer:prepare_multimodal_messages_vllm": lambda prompt: prompt,
    f"{ASYNC_WORKER}:add_response_schema": lambda tokenizer: tokenizer,
    f"{ASYNC_WORKER}:parse_response": lambda *args, **kwargs: {"role": "assistant", "content": ""},
    "trl.experimental.async_grpo.packing:tree_attention": _no_attention,
    "trl.trainer.async_grpo_trainer:tree_attention": _no_attention,
    f"{PAGED_CACHE}:PagedAttentionMemoryHandler.get_available_memory": lambda *args: 2**28,
}


class Loss(NamedTuple):
    value: float
    # The logprob that the loss function used for each token that was drawn.
    logprobs: dict[int, float]


@cache
def exported(name: str) -> Any:
    """A class of TRL's, or None. The async ones were experimental at first."""
    for module in ("trl", "trl.experimental.async_grpo"):
        with contextlib.suppress(ModuleNotFoundError, AttributeError):
            return getattr(importlib.import_module(module), name)
    return None


def class_of(path: str, kind: str) -> Any:
    return exported(TRAINERS[path.partition("-")[0]] + kind)


def field_names(config_class: type) -> set[str]:
    return {field.name for field in dataclasses.fields(config_class) if field.init}


def _switches(path: str) -> dict:
    """The fields that select a path."""
    if path.endswith("-vllm"):
        return {"use_vllm": True}
    if not path.endswith("-batching"):
        return {}
    renamed = "use_transformers_continuous_batching" in field_names(class_of(path, "Config"))
    return {"use_transformers_continuous_batching" if renamed else "use_transformers_paged": True}


def has_path(path: str) -> bool:
    config_class = class_of(path, "Config")
    return bool(config_class) and {"max_completion_length", *_switches(path)} <= field_names(config_class)


def reward(completions: list, **columns: Any) -> list[float]:
    """The first completion is the worst, since the off-policy mask only drops those that are below average."""
    return [float(index) for index in range(len(completions))]


def first_loss(path: str, config: dict, folder: str, draws: trl_vllm.Draws) -> Loss:
    """Let the path's trainer sample one group, and compute its loss."""
    with built(path, config, folder, draws) as trainer:
        return _async_loss(trainer) if path == "async-grpo" else _loss(trainer)


def sample(trainer: Any) -> dict:
    return trainer._prepare_inputs([{"prompt": PROMPT} for _ in range(GROUP)])


@contextlib.contextmanager
def built(path: str, config: dict, folder: str, draws: trl_vllm.Draws) -> Iterator[Any]:
    """Build the path's trainer on the checkpoint in `folder`."""
    trl_vllm.current.draws = draws
    config_class = class_of(path, "Config")
    options = {key: value for key, value in ON_A_CPU.items() if key in field_names(config_class)}
    args = config_class(**ONE_STEP, **options, **_switches(path), **nested(config))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.model_input_names = ["input_ids", "attention_mask"]
    kept = SYNC if config.get("vllm_enable_sleep_mode") else ()
    with _without_a_cluster(class_of(path, "Trainer"), draws, kept), serving():
        trainer = class_of(path, "Trainer")(
            model=folder,
            reward_funcs=reward,
            args=args,
            train_dataset=Dataset.from_dict({"prompt": [[{"role": "user", "content": PROMPT}]]}),
            processing_class=tokenizer,
        )
        trainer.current_gradient_accumulation_steps = 1
        trainer.model.train()
        yield trainer


@contextlib.contextmanager
def _without_a_cluster(trainer_class: type, draws: trl_vllm.Draws, kept: tuple[str, ...]) -> Iterator[None]:
    def multinomial(probabilities: torch.Tensor, num_samples: int) -> torch.Tensor:
        return torch.tensor([[draws.next_token(row)] for row in probabilities])

    def generation_config(**params: Any) -> GenerationConfig:
        return GenerationConfig(**draws.request(**params))

    def on_the_cpu(folder: str, **gpu_options: Any) -> Any:
        return load(folder)

    load, module = AutoModelForCausalLM.from_pretrained, sys.modules[trainer_class.__module__]
    with contextlib.ExitStack() as stack:
        for owner, name, replacement in _replacements(kept):
            stack.enter_context(patch.object(owner, name, replacement))
        # Colocation exports RANK and the like, which would make the next trainer distributed.
        stack.enter_context(patch.dict("os.environ"))
        stack.enter_context(patch("torch.multinomial", multinomial))
        stack.enter_context(patch.object(module, "GenerationConfig", generation_config, create=True))
        stack.enter_context(patch.object(AutoModelForCausalLM, "from_pretrained", on_the_cpu))
        if "experimental" in module.__name__:  # it asks for a GPU's attention kernel by name
            stack.enter_context(patch.object(module, "create_model_from_path", on_the_cpu, create=True))
        yield


@cache
def _replacements(kept: tuple[str, ...]) -> list[tuple[Any, str, Callable]]:
    found = []
    for place, replacement in REPLACED.items():
        if place in kept:
            continue
        module, _, name = place.partition(":")
        owner, _, attribute = name.rpartition(".")
        with contextlib.suppress(ModuleNotFoundError, AttributeError):
            pkgutil.resolve_name(place)
            found.append((pkgutil.resolve_name(f"{module}:{owner}"), attribute, replacement))
    return found


def _inside_the_loss(trainer: Any, inputs: Any) -> tuple[float, dict[str, Any]]:
    """The loss, and the variables of the loss function as it returns: no release hands out its logprobs."""
    variables: dict[str, Any] = {}

    def watch(frame: FrameType, event: str, argument: Any) -> None:
        if event == "return" and frame.f_code.co_name in ("compute_loss", "_compute_loss"):
            variables.update(frame.f_locals)

    sys.setprofile(watch)
    try:
        return trainer.compute_loss(trainer.model, inputs).item(), variables
    finally:
        sys.setprofile(None)


def _by_token(tokens: torch.Tensor, logprobs: torch.Tensor) -> dict[int, float]:
    return dict(zip(tokens.flatten().tolist(), logprobs.flatten().tolist(), strict=True))


def _loss(trainer: Any) -> Loss:
    value, variables = _inside_the_loss(trainer, sample(trainer))
    return Loss(value, _by_token(variables["completion_ids"], variables["per_token_logps"]))


def _async_loss(trainer: Any) -> Loss:
    trainer.rollout_queue = queue.Queue()
    asyncio.run(_roll_out(trainer.rollout_worker, trainer.rollout_queue))
    trainer.args.token_budget = 2 * GROUP
    value, variables = _inside_the_loss(trainer, next(iter(trainer.get_train_dataloader())))
    if "token_index" in variables:  # samples packed as a tree
        return Loss(
            value, _by_token(variables["shift_labels"].flatten()[variables["token_index"]], variables["log_probs"])
        )
    trained = variables["completion_mask"].bool()
    return Loss(value, _by_token(variables["input_ids"][:, 1:][trained], variables["log_probs"][trained]))


async def _roll_out(worker: Any, samples: queue.Queue) -> None:
    """Run the rollout loop in this process, until it has queued enough: the data loader reads a batch ahead."""
    loop = _loop_of(worker)
    loop.rollout_buffer = samples
    stop = asyncio.Event()
    running = asyncio.create_task(loop._run_loops(stop))
    while samples.qsize() < 5 * GROUP and not running.done():
        await asyncio.sleep(0.01)
    running.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await running


def _loop_of(worker: Any) -> Any:
    """The rollout loop, from the arguments that the worker would send to its child process. At first it had none."""
    if not hasattr(worker, "_loop_kwargs"):
        return worker
    loop_class = getattr(worker, "_loop_cls", None) or sys.modules[type(worker).__module__]._AsyncRolloutLoop
    parameters = inspect.signature(loop_class).parameters.values()
    shared = {each.name: MagicMock(value=0) for each in parameters if each.default is each.empty}
    if "token_allowance" in shared:
        shared["token_allowance"] = worker.token_allowance
    return loop_class(**shared | worker._loop_kwargs)
