"""verl's rollouts. Keys are those under `actor_rollout_ref.rollout`, and `algorithm.*` by their dotted names."""

from typing import Any

from rl_sampling import engines
from rl_sampling.distribution import Distribution
from rl_sampling.evidence import SYSTEMS
from rl_sampling.filters import Temperature
from rl_sampling.frameworks.fields import require_fields
from rl_sampling.params import Config, Params
from rl_sampling.stages import Trace

VERSIONS = SYSTEMS["verl"].versions
PATHS = {"vllm": VERSIONS, "sglang": VERSIONS, "trtllm": VERSIONS[:1]}
VAL = "val_kwargs."
#: What Hydra's `rollout.yaml` holds. The dataclass's own defaults for validation differ.
HYDRA = {"temperature": 1.0, "top_p": 1, "top_k": -1, "do_sample": True, "calculate_log_probs": False, "mode": "async"}
HYDRA |= {f"{VAL}temperature": 0, f"{VAL}top_p": 1.0, f"{VAL}top_k": -1, f"{VAL}do_sample": False}
HYDRA_BY_VERSION: dict[str, Config] = {
    "0.9.1": {"logprobs_mode": "processed_logprobs", "calculate_log_probs": True},
    "0.7.0": {"logprobs_mode": "processed_logprobs"},
    "0.6.1": {"mode": "sync"},
}
CORRECTIONS = tuple(f"algorithm.rollout_correction.{key}" for key in ("rollout_is", "rollout_rs", "bypass_mode"))
ENGINE_MODE = "engine_kwargs.vllm.logprobs_mode"
GREEDY = {"temperature": 0, "top_p": 1.0, "top_k": -1}
FLOOR = 1e-8


def infer_path(config: Config) -> str:
    return str(config.get("name", "vllm"))


def defaults(version: str) -> dict[str, Any]:
    """The sampling keys that Hydra knows without a `+`."""
    return HYDRA | dict(HYDRA_BY_VERSION[version])


def rollout_config(config: Config, version: str = VERSIONS[0]) -> Params:
    """`RolloutConfig`, built from Hydra's defaults and these keys."""
    known = defaults(version) | ({} if version == "0.6.1" else {"repetition_penalty": 1.0})
    p = Params("verl", known | dict(config), "penalty-needs-a-plus")
    others = [key for key in config if key not in known and not key.startswith("algorithm.")]
    require_fields(p, "RolloutConfig", version, [key for key in others if not key.startswith(VAL)])
    require_fields(p, "SamplingConfig", version, [key for key in others if key.startswith(VAL)], VAL)
    if version != "0.6.1":
        message = "Rollout mode 'sync' has been removed. Please set `actor_rollout_ref.rollout.mode=async` or remove"
        p.require("mode", lambda mode: mode != "sync", f"{message} the mode setting entirely.", "do-sample-is-ignored")
    return p


def server(path: str, config: Config, request: Config) -> dict[str, Any]:
    """What the rollout server gives the engine, for one request from an agent loop."""
    sent = dict(request)
    if path == "vllm":
        sent.setdefault("repetition_penalty", config.get("repetition_penalty", 1.0))
    if path == "trtllm" and sent.get("top_k") == -1:
        sent["top_k"] = 0
    return sent


def request(path: str, version: str, config: Config, greedy: bool, validation: bool) -> dict[str, Any]:
    p = rollout_config(config, version)
    if p[f"{VAL}do_sample"]:
        message = "validation gen temperature should be greater than 0 when enabling do_sample"
        Params("verl", p, "verl-validation").require("temperature", lambda t: t > 0, message)
    sent = {key: p[f"{VAL}{key}" if validation else key] for key in GREEDY} | {"repetition_penalty": 1.0}
    if version == "0.6.1" and p["mode"] == "sync":  # no agent loop
        if greedy or (validation and not p[f"{VAL}do_sample"]):
            sent |= GREEDY | ({"min_p": 0.0} if path == "vllm" else {})
        return sent
    if version != "0.9.1":
        del sent["top_k"]
    elif greedy and not validation:  # ReMax's baseline
        sent |= GREEDY
    return server(path, p, sent)


def trace(path: str, version: str, config: Config, checkpoint: Config, validation: bool) -> Trace:
    sent = request(path, version, config, False, validation)
    p = Params("verl", rollout_config(config, version), "full-vocabulary-trainer")
    applied = engines.applied(path, sent)
    if validation:
        return Trace(dict(p), path, sent, applied, None, None)
    temperature = p.read("temperature", lambda t: max(t, FLOOR) if version == "0.9.1" else t + 0)
    if temperature == 0:
        p.refuse("temperature", f"the trainer divides the logits by temperature={temperature}, which yields NaN")
    reported, mode = None, p.get(ENGINE_MODE) or p.get("logprobs_mode")
    if p["calculate_log_probs"]:
        reported = engines.reported(path, applied, mode if path == "vllm" else None)
    weighted = reported is not None and any(p.get(key) for key in CORRECTIONS)
    return Trace(dict(p), path, sent, applied, reported, Distribution(Temperature(temperature)), weighted)
