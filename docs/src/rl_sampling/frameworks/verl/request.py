"""What verl's agent loops send to an engine.

`rollout` is the section `actor_rollout_ref.rollout`, with dotted keys.
"""

from typing import Any

from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.model.values import Config


def agent_loop(
    release: Release,
    rollout: Config,
    validation: bool,
) -> dict[str, Any]:
    """Make the request for one prompt. `do_sample` is never read."""
    names = ["temperature", "top_p"]
    if release.sends_top_k:
        names.append("top_k")
    section = "val_kwargs." if validation else ""
    request = {name: rollout[section + name] for name in names}
    # A constant, whatever the config says.
    request["repetition_penalty"] = 1.0
    return request


def server(path: str, config: Config, request: Config) -> dict[str, Any]:
    """Give what the rollout server hands to its engine for one request."""
    sent = dict(request)
    if path == "vllm":
        configured = config.get("repetition_penalty", 1.0)
        sent.setdefault("repetition_penalty", configured)
    if path == "trtllm" and sent.get("top_k") == -1:
        sent["top_k"] = 0
    return sent
