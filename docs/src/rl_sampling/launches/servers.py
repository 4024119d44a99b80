"""Tell whether one command starts an engine's server, and with which flags."""

import os
import re

from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.read import arguments
from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.launch import ServerCommand
from rl_sampling.read.shell.command import Command

#: For each program, a pattern for the one or two words that start its server. A framework's own command may wrap one.
_STARTS = {
    "vllm": r"vllm(\.entrypoints\.cli\.main)? serve|.* vllm\.entrypoints\.openai\.api_server",
    "sglang": r"sglang serve|.* sglang\.launch_server",
    **{
        framework.name: rf"{name} vllm-serve|.* {name}\.scripts\.vllm_serve|.* vllm_serve\.py"
        for framework in IN_TURN
        for name in framework.signs.commands
    },
}
#: The flags that bear on sampling, any of which may be abbreviated.
_FLAGS = (
    "logprobs_mode",
    "return_sampling_mask",
    "generation_config",
    "override_generation_config",
    "logits_processors",
)
_IN_CONFIG = Unknown("the server's config file, which may hold any flag")


def server(command: Command) -> ServerCommand | None:
    """Give the server that a command starts, if it starts one."""
    names = [os.path.basename(word.text) for word in command.words]
    for at in (at for at, name in enumerate(names) if at and "serve" in name):
        for program, pattern in _STARTS.items():
            if re.fullmatch(pattern, f"{names[at - 1]} {names[at]}"):
                return _with_flags(program, arguments.parse(command.words[at + 1 :], lambda: _FLAGS))
    return None


def _with_flags(program: str, found: arguments.Arguments) -> ServerCommand:
    unknown = list(found.unknown)
    if config := found.flag("config"):
        unknown.append(Leaf(_IN_CONFIG, config.file, config.line))
    return ServerCommand(program, tuple(found.flags), unknown[0] if unknown else None)
