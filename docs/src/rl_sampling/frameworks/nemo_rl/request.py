"""What NeMo-RL sends to a backend when it calls `generate()`."""

from typing import Any

#: Each backend's sentinel: its own value for "top-k is off".
SENTINELS = {
    "vllm": -1,
    "sglang": -1,
    "trtllm": 0,
    "megatron": 0,
    "dynamo": -1,
}


def sent(
    backend: str,
    temperature: float,
    top_p: float | None,
    top_k: int | None,
    greedy: bool = False,
) -> dict[str, Any]:
    """Give the sampling keys that one backend gets."""
    # Only null is translated. A written -1 or 0 is sent as it is.
    if top_k is None:
        top_k = SENTINELS[backend]
    if greedy:
        temperature, top_k = 0.0, 1
    # To Megatron, a top-p of 0 means "off".
    if backend == "megatron" and (greedy or top_p is None):
        top_p = 0.0

    values = {"temperature": temperature, "top_p": top_p, "top_k": top_k}
    if backend == "sglang" and top_k == SENTINELS["sglang"]:
        del values["top_k"]
    return values
