"""What bears on a run of TRL and is no field of its config class."""

from dataclasses import dataclass
from typing import Any

from rl_sampling.frameworks.trl.keys import Trainer
from rl_sampling.read.launch import Lenience


@dataclass(frozen=True)
class Server:
    """The flags of a vLLM server that the launch's own script starts. One that it lacks is None."""

    logprobs_mode: Any = None
    return_sampling_mask: Any = None
    generation_config: Any = None
    override_generation_config: Any = None
    logits_processors: Any = None


def server_flag(name: str) -> str:
    """Name one of the server's flags, as a finding shows it."""
    return f"vllm serve --{name}"


@dataclass(frozen=True)
class Facts:
    trainer: Trainer
    #: The keys that come from a YAML file, and those that reach the parser as text. Any other is a Python keyword.
    in_file: tuple[str, ...] = ()
    as_text: tuple[str, ...] = ()
    lenience: Lenience = Lenience.STRICT
    server: Server | None = None
