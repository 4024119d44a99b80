"""What verl runs on here: one CPU process, no Ray, and an engine that notes each request and gives a fixed answer."""

import argparse
import contextlib
import importlib.util
from collections.abc import AsyncIterator
from dataclasses import make_dataclass
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, Literal
from unittest.mock import MagicMock

import torch
from packaging.version import Version
from torch.testing._internal.distributed.fake_pg import FakeStore

from . import placeholders, verl_queue

#: Every token of the tiny model's vocabulary once, with the end token last.
RESPONSE = [0, 1, 3, 4, 5, 2]
#: From this verl on, the versions of vLLM and SGLang that the placeholders claim.
ENGINES_OF_THE_TIME = {
    "0.1": ("0.6.3", "0.4.4"),
    "0.3": ("0.8.2", "0.4.4"),
    "0.4": ("0.8.5", "0.4.6"),
    "0.6": ("0.9.1", "0.5.2"),
    "0.6.1": ("0.11.0", "0.5.5"),
    "0.9": ("0.24.0", "0.5.12"),
    "0.10": ("0.34.0", "0.5.20"),
}


class SamplingParams(SimpleNamespace):
    """Holds what it is given. The synchronous rollouts copy each config key that the engine's class has."""

    n = 1
    temperature = top_p = top_k = min_p = repetition_penalty = presence_penalty = frequency_penalty = None
    logprobs = prompt_logprobs = None


class Engine:
    """All three engines, by the methods that verl calls on them."""

    def __init__(self, logprobs: list[float], generation_config: dict | None = None) -> None:
        self.logprobs = logprobs
        #: For the `hf` rollout: the checkpoint's values, and the probabilities that transformers sampled from.
        self.generation_config = generation_config
        self.sampled: Any = None
        self.requests: list[dict[str, Any]] = []
        #: The adapter that each of vLLM's requests names, and the seed that its server was started with.
        self.adapters: list[Any] = []
        self.seed: int | None = None
        self.logprobs_mode: str | None = None

    def __getattr__(self, name: str) -> Any:
        return MagicMock(name=name)

    def launch(self, logprobs_mode: str | None = None, seed: int | None = None, **options: Any) -> "Engine":
        self.logprobs_mode, self.seed = logprobs_mode, seed
        return self

    def generate(self, sampling_params: Any, **request: Any) -> Any:
        """A batch for vLLM's `LLM` or SGLang's `VerlEngine`, or a stream for vLLM's server."""
        if isinstance(sampling_params, dict):
            return [self._sglang(sampling_params)]
        output = self._vllm(sampling_params)
        self.adapters.append(request.get("lora_request"))
        return [output] if "prompts" in request else _stream(output)

    async def add_request(self, request_id: str, prompt: Any, sampling_params: Any, **request: Any) -> Any:
        """The queue of one request's outputs, which vLLM's server reads itself from verl 0.10."""
        output = self._vllm(sampling_params)
        self.adapters.append(request.get("lora_request"))
        return MagicMock(get_nowait=lambda: output)

    async def async_generate(self, sampling_params: dict, **request: Any) -> Any:
        output = self._sglang(sampling_params)
        return [output] if isinstance(request["input_ids"][0], list) else output

    def generate_request(self, request: Any, connection: None) -> AsyncIterator[dict]:
        return _stream(self._sglang(request.sampling_params))

    async def generate_async(self, sampling_params: SamplingParams, **request: Any) -> Any:
        """TRT-LLM, whose answer has the same shape as vLLM's."""
        return self._vllm(sampling_params)

    async def list_loras(self) -> list[int]:
        return [find("workers.rollout.vllm_rollout.utils:VLLM_LORA_INT_ID")]

    async def flush_cache(self) -> None:
        pass

    def _vllm(self, params: SamplingParams) -> Any:
        self.requests.append(dict(vars(params)))
        pairs = zip(RESPONSE, self.logprobs, strict=True)
        logprobs = [{token: SimpleNamespace(logprob=logprob)} for token, logprob in pairs]
        if getattr(params, "flat_logprobs", False):
            starts = list(range(len(RESPONSE)))
            logprobs = SimpleNamespace(
                logprobs=self.logprobs, start_indices=starts, end_indices=[*starts[1:], len(starts)]
            )
        asked = params.logprobs is not None
        completion = SimpleNamespace(token_ids=RESPONSE, logprobs=logprobs if asked else None, finish_reason="stop")
        return SimpleNamespace(outputs=[completion], finished=True)

    def _sglang(self, params: dict) -> dict:
        self.requests.append(dict(params))
        logprobs = [(logprob, token, None) for token, logprob in zip(RESPONSE, self.logprobs, strict=True)]
        about = {"output_token_logprobs": logprobs, "finish_reason": {"type": "stop"}}
        return {"output_ids": RESPONSE, "meta_info": about}


async def _stream(output: Any) -> AsyncIterator[Any]:
    yield output


class ServeParser(argparse.ArgumentParser):
    """vLLM's command line, of which only the logprobs mode and the seed are read."""

    def parse_args(self, args: list[str]) -> argparse.Namespace:
        self.add_argument("--logprobs_mode")
        self.add_argument("--seed", type=int)
        self.set_defaults(model_tag=None, subparser=None)
        return self.parse_known_args(args)[0]

    def add_subparsers(self, **options: Any) -> MagicMock:
        return MagicMock()


def install(verl_version: str) -> None:
    vllm, sglang = [pair for first, pair in ENGINES_OF_THE_TIME.items() if Version(first) <= Version(verl_version)][-1]
    placeholders.install("ray", __version__="2.50.0", remote=_remote)
    placeholders.install("transfer_queue", **verl_queue.API)
    command_line = {"FlexibleArgumentParser": ServeParser, "AsyncEngineArgs": make_dataclass("AsyncEngineArgs", [])}
    wrapped = {"LLM": placeholders.Anything, "UsageContext": MagicMock()}  # for verl's subclasses of old vLLM
    classes = {"SamplingParams": SamplingParams, "MaxLoRARanks": Literal[8]}
    placeholders.install("vllm", __version__=vllm, **classes, **command_line, **wrapped)
    placeholders.install("sglang", __version__=sglang, SamplingParams=SamplingParams, GenerateReqInput=SimpleNamespace)
    placeholders.install("tensorrt_llm", SamplingParams=SamplingParams)
    for package in ("zmq", "uvloop"):
        placeholders.install(package)
    _run_on_one_cpu()


def _run_on_one_cpu() -> None:
    torch.distributed.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
    torch.autocast = lambda *device, **options: contextlib.nullcontext()  # score in float32
    torch.cuda.current_device = torch.cuda.get_device_name = lambda: "cpu"
    for device in (torch.cuda, torch.cpu):
        device.memory_allocated = device.memory_reserved = device.empty_cache = lambda: 0
        device.mem_get_info = lambda: (0, 0)


def _remote(actor: Any = None, **options: Any) -> Any:
    """ray.remote, with or without options. The class stays a plain class, and remote actors are mocks."""
    if actor is None:
        return _remote
    actor.options = actor.remote = MagicMock()
    return actor


def unconstructed(cls: type, **attributes: Any) -> Any:
    """An instance whose constructor, which would start an engine, has not run. What it would have set is a mock."""
    instance = object.__new__(type(cls.__name__, (cls,), {"__getattr__": lambda self, name: MagicMock(name=name)}))
    vars(instance).update(attributes)
    return instance


def find(*names: str) -> Any:
    """The first `module:name` of verl that this release has, or None."""
    for name in names:
        module, _, attribute = name.partition(":")
        if has(module) and hasattr(found := imported(module), attribute):
            return getattr(found, attribute)
    return None


def imported(module: str) -> ModuleType:
    return importlib.import_module(f"verl.{_own_name(module)}")


def has(module: str) -> bool:
    path = package() / _own_name(module).replace(".", "/")
    return path.is_dir() or path.with_suffix(".py").is_file()


def has_synchronous_rollout() -> bool:
    return has("workers.rollout.vllm_rollout.vllm_rollout_spmd") or is_first_release()


def is_first_release() -> bool:
    return not (package() / "workers").is_dir()


def _own_name(module: str) -> str:
    """Name a module as this release does. 0.1 has its workers, actors and rollouts inside `trainer.ppo`."""
    if not (is_first_release() and module.startswith("workers.")):
        return module
    return "trainer.ppo." + (module if module.endswith("_workers") else module.removeprefix("workers."))


def package() -> Path:
    return Path(importlib.util.find_spec("verl").origin).parent
