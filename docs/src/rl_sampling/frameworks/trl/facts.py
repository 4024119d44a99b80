"""What bears on a run of TRL and is no field of its config class."""

from dataclasses import dataclass

from rl_sampling.frameworks.trl.keys import Trainer
from rl_sampling.model.values import Config
from rl_sampling.read.launch import Lenience

PROCESSED = "processed_logprobs"
#: The flags of vLLM's server that bear on sampling.
SERVER_FLAGS = (
    "logprobs_mode",
    "return_sampling_mask",
    "enable_scale_out",
    "generation_config",
    "override_generation_config",
    "logits_processors",
    "speculative_config",
)
#: Those that `trl vllm-serve` passes, before the user's own.
OWN_FLAGS = {"logprobs_mode": PROCESSED, "enable_scale_out": True}


@dataclass(frozen=True)
class Server:
    """The vLLM server of a launch."""

    flags: Config
    #: False where the launch starts none, so that it is taken to be the one that `trl vllm-serve` starts.
    is_seen: bool = True
    #: The flag that only running could give, if there is one, as a finding shows it.
    unread: str = ""


def server_flag(name: str) -> str:
    """Name one of the server's flags, as a finding shows it."""
    return f"vllm serve --{name.replace('_', '-')}"


@dataclass(frozen=True)
class Facts:
    trainer: Trainer
    #: The keys that come from a YAML file, and those that reach the parser as text. Any other is a Python keyword.
    in_file: tuple[str, ...] = ()
    as_text: tuple[str, ...] = ()
    lenience: Lenience = Lenience.STRICT
    #: None for a config that comes with no launch, whose server has whatever flags it needs.
    server: Server | None = None
