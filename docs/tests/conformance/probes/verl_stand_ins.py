"""What verl runs on here: no Ray, no TransferQueue, and engines that only take requests."""

from types import SimpleNamespace
from typing import Any
from unittest.mock import AsyncMock, MagicMock

from packaging.version import Version

from . import placeholders
from .placeholders import hand_over


class SamplingParams(SimpleNamespace):
    """Holds what it is given. The synchronous rollouts copy each config key that the engine's class has."""

    temperature = top_p = top_k = min_p = repetition_penalty = None


class Engine(placeholders.Anything):
    def generate(self, *prompt: Any, sampling_params: Any, **request: Any) -> None:
        hand_over(**vars(sampling_params))

    def async_generate(self, *prompt: Any, sampling_params: dict, **request: Any) -> None:
        hand_over(**sampling_params)


def install(verl_version: str) -> None:
    """Report engine versions that this verl supports."""
    vllm, sglang = ("0.25.1", "0.5.12") if Version(verl_version) >= Version("0.8") else ("0.11.0", "0.5.5")
    placeholders.install("ray", __version__="2.50.0", remote=_remote)
    placeholders.install("transfer_queue", async_kv_put=AsyncMock())
    placeholders.install("vllm", __version__=vllm, SamplingParams=SamplingParams, LLM=Engine)
    placeholders.install(
        "sglang", __version__=sglang, SamplingParams=SamplingParams, GenerateReqInput=Engine().async_generate
    )
    placeholders.install("tensorrt_llm", SamplingParams=hand_over)
    for package in ("zmq", "uvloop"):
        placeholders.install(package)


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
