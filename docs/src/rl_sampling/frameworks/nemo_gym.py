"""NeMo-RL's HTTP rollouts: the guard in front of NeMo-Gym, and the handlers behind it."""

from typing import Any

from rl_sampling.parameters import PARAMETERS
from rl_sampling.values import Config, Params, pick


def rollout(path: str, config: Config, values: Params, greedy: bool) -> dict[str, Any]:
    """What reaches the engine when the agent passes on the values that Gym is given."""
    if greedy:
        values.refuse("greedy", "`greedy` is not supported in NeMo-Gym path!", "greedy")
    message = "Top k is not supported in the sampling params in NeMo-Gym path!"
    values.require("top_k", lambda k: not k, message, "gym-refuses-top-k")
    body = pick(values, "temperature", "top_p")
    if path == "vllm-http":
        return vllm_handler(config, body)
    return trtllm_handler(config, body) if path == "trtllm-http" else body


def vllm_handler(config: Config, request: Config) -> dict[str, Any]:
    """What the vLLM chat handler passes on, given the generation config and one request."""
    p = Params("nemo-rl", dict.fromkeys(["temperature", "top_p", "top_k"]) | dict(request), "http-rollouts")
    p.require("top_k", lambda k: k in (None, -1), "Top k sampling parameter must be unset, empty, or -1. Got `{0}`")
    message = (
        "top_p must be set explicitly on NeMo-RL requests; an unset top_p is resolved by vLLM from the model's "
        "generation_config.json and would bypass the on-policy sampling check."
    )
    p.require("top_p", lambda x: x is not None, message)
    asked, train = (p["temperature"], p["top_p"]), (config["temperature"], config["top_p"])
    val = config.get("val_temperature", train[0]), config.get("val_top_p", train[1])
    if asked not in (train, val):
        message = (
            "request sampling (temperature={}, top_p={}) matches neither the train sampling params (temperature={}, "
            "top_p={}) nor the validation sampling params (val_temperature={}, val_top_p={})"
        )
        p.refuse("temperature", message.format(*asked, *train, *val))
    return pick(p, *PARAMETERS) | {"top_k": -1}


def trtllm_handler(config: Config, request: Config, *, before_3537: bool = False) -> dict[str, Any]:
    """What the TRT-LLM chat handler passes on. `before_3537` is the handler as it was before that pull request."""
    p = Params("nemo-rl", {"top_k": None} | dict(config), "http-rollouts")
    for key in ("temperature", "top_p") if before_3537 else ("temperature", "top_p", "top_k"):
        if request.get(key) not in (None, p[key]):
            p.refuse(key, f"request {key} {request[key]!r} must match the NeMo-RL generation config ({p[key]})")
    sent = {key: p.read(key, float) for key in ("temperature", "top_p")}
    return sent if before_3537 else sent | {"top_k": p.read("top_k", lambda k: 0 if k is None else int(k))}
