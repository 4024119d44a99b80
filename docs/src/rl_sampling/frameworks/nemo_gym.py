"""What NeMo-RL's HTTP servers do with one request from a NeMo-Gym agent.

It stands outside NeMo-RL's folder because users import these two functions by this module's name.
"""

from typing import Any, Protocol

from rl_sampling.model.values import Config, Params

_KEYS = ("temperature", "top_p", "top_k")


class _Release(Protocol):
    @property
    def validation_keys(self) -> bool: ...


def vllm_handler(config: Config, request: Config, *, release: _Release | None = None) -> dict[str, Any]:
    """What the vLLM chat handler passes on, given the generation config and one request."""
    p = Params("nemo-rl", dict.fromkeys(_KEYS) | dict(request), "http-rollouts")
    p.require("top_k", lambda k: k in (None, -1), "Top k sampling parameter must be unset, empty, or -1. Got `{0}`")
    if release is None or release.validation_keys:
        _require_either_pair(config, p)
    else:
        for key in ("temperature", "top_p"):
            if p[key] != config[key]:
                p.refuse(key, f'AssertionError at: assert request.{key} == generation_config["{key}"]')
    return p | {"top_k": -1}


def _require_either_pair(config: Config, p: Params) -> None:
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
        p.refuse("top_p" if asked[0] == train[0] else "temperature", message.format(*asked, *train, *val))


def trtllm_handler(config: Config, request: Config, *, before_3537: bool = False) -> dict[str, Any]:
    """What the TRT-LLM chat handler passes on. `before_3537` is the handler as it was before that pull request."""
    p = Params("nemo-rl", {"top_k": None} | dict(config), "http-rollouts")
    for key in ("temperature", "top_p") if before_3537 else ("temperature", "top_p", "top_k"):
        if request.get(key) not in (None, p[key]):
            p.refuse(key, f"request {key} {request[key]!r} must match the NeMo-RL generation config ({p[key]})")
    sent = {key: p.read(key, float) for key in ("temperature", "top_p")}
    return sent if before_3537 else sent | {"top_k": p.read("top_k", lambda k: 0 if k is None else int(k))}
