"""NeMo-RL's HTTP rollouts: the guard in front of NeMo-Gym, what Gym adds to a request, and the handlers behind it."""

from typing import Any

from rl_sampling.errors import Rejected
from rl_sampling.frameworks.nemo_keys import DEFAULTS, GYM_SECTION, algorithm, section
from rl_sampling.frameworks.nemo_releases import Release
from rl_sampling.frameworks.run import Run
from rl_sampling.values import Config, Params, pick

NEWEST = Release.newest()


def rollout(run: Run[Release], config: Config, values: Params, greedy: bool) -> dict[str, Any]:
    """What reaches the engine when the agent passes on the values that Gym is given."""
    if greedy:
        values.refuse("greedy", "`greedy` is not supported in NeMo-Gym path!", "greedy")
    values.require("top_k", lambda k: not k, _top_k_refusal(run.release, config), "gym-refuses-top-k")
    body = _with_server_keys(run, config, pick(values, "temperature", "top_p"))
    try:
        if run.path == "vllm-http":
            return vllm_handler(config, body, release=run.release)
        return trtllm_handler(config, body) if run.path == "trtllm-http" else body
    except Rejected as error:
        error.key = run.keys.get(error.key, error.key)
        raise


def _top_k_refusal(release: Release, config: Config) -> str:
    if algorithm(config) == "single-controller":
        return "top_k is not supported in the generation config in NeMo-Gym path!"
    where = "sampling params" if release.validation_keys else "generation config"
    return f"Top k is not supported in the {where} in NeMo-Gym path!"


def _with_server_keys(run: Run[Release], config: Config, request: Config) -> dict[str, Any]:
    """Gym's model server lays `extra_body` under a request, and `sampling_overrides` over it."""
    body = dict(request)
    sections = {match[0]: match["kind"] for key in config if (match := GYM_SECTION.match(key))}
    for place, kind in sections.items():
        for name, value in section(config, place).items():
            key = f"{place}.{name}"
            run.because("sent", "gym-request-keys", name, key=key)
            overrides = kind == "sampling_overrides" and run.release.gym_sampling_overrides
            if overrides and name in request:
                run.because("sent", "validation-sampling" if run.validation else "gym-request-keys", name)
            if overrides or (kind == "extra_body" and name not in body):
                body[name], run.keys[name] = value, key
    return body


def vllm_handler(config: Config, request: Config, *, release: Release = NEWEST) -> dict[str, Any]:
    """What the vLLM chat handler passes on, given the generation config and one request."""
    p = Params("nemo-rl", dict.fromkeys(DEFAULTS) | dict(request), "http-rollouts")
    p.require("top_k", lambda k: k in (None, -1), "Top k sampling parameter must be unset, empty, or -1. Got `{0}`")
    if release.validation_keys:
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
