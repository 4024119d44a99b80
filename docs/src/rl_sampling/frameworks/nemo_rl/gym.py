"""Rollouts with NeMo-Gym: the guard in front of it, and what it adds to a request."""

from typing import Any

from rl_sampling.errors import Rejected
from rl_sampling.frameworks.nemo_gym import trtllm_handler, vllm_handler
from rl_sampling.frameworks.nemo_rl.facts import Facts
from rl_sampling.frameworks.nemo_rl.keys import GYM_PATHS, GYM_SECTION, section
from rl_sampling.frameworks.nemo_rl.releases import Release
from rl_sampling.frameworks.run import Run
from rl_sampling.model.values import Config, Params, pick


def rollout(run: Run[Release, Facts], config: Config, values: Params, greedy: bool) -> dict[str, Any]:
    """What reaches the engine when the agent passes on the values that Gym is given."""
    if greedy:
        values.refuse("greedy", "`greedy` is not supported in NeMo-Gym path!", "greedy")
    values.require("top_k", lambda k: not k, _top_k_refusal(run), "gym-refuses-top-k")
    if run.facts.lacks_gym_server:
        what = "Gym's server for the policy is defined in a file that was not found, and may add sampling keys."
        run.assume("gym-config-paths", GYM_PATHS, what)
    body = _with_server_keys(run, config, pick(values, "temperature", "top_p"))
    try:
        if run.path == "vllm-http":
            return vllm_handler(config, body, release=run.release)
        return trtllm_handler(config, body) if run.path == "trtllm-http" else body
    except Rejected as error:
        error.key = run.keys.get(error.key, error.key)
        raise


def _top_k_refusal(run: Run[Release, Facts]) -> str:
    if run.facts.launcher == "single-controller":
        return "top_k is not supported in the generation config in NeMo-Gym path!"
    where = "sampling params" if run.release.validation_keys else "generation config"
    return f"Top k is not supported in the {where} in NeMo-Gym path!"


def _with_server_keys(run: Run[Release, Facts], config: Config, request: Config) -> dict[str, Any]:
    """Lay `extra_body` under a request and `sampling_overrides` over it, as Gym's model server does."""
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
