"""NeMo-RL's generation paths. Keys are those of the generation section, and others by their dotted names."""

from typing import Any

from rl_sampling import engines
from rl_sampling.engines import megatron, vllm
from rl_sampling.errors import Unsupported
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks import nemo_gym, nemo_trainer
from rl_sampling.params import NEUTRAL, Config, Params, pick, without_none
from rl_sampling.stages import Trace

VERSIONS = SYSTEMS["nemo-rl"].versions
DIRECT = ("vllm", "sglang", "trtllm", "megatron", "dynamo")
PATHS = {path: VERSIONS for name in DIRECT for path in (name, f"{name}-http") if path != "sglang-http"}
#: The values of `grpo_math_1B.yaml`, which most shipped configs inherit. They are the only keys that NeMo-RL reads.
DEFAULTS = {"temperature": 1.0, "top_p": 1.0, "top_k": None}
VALIDATION_KEYS = tuple(f"val_{key}" for key in DEFAULTS)


def infer_path(config: Config) -> str:
    return f"{config.get('backend', 'vllm')}{'-http' if config.get('env.should_use_nemo_gym') else ''}"


def request(path: str, version: str, config: Config, greedy: bool, validation: bool) -> dict[str, Any]:
    p = completed(config)
    _set_up(path, p)
    own_values = validation and nemo_trainer.algorithm(p) == "grpo"
    values = Params("nemo-rl", {key: p[f"val_{key}" if own_values else key] for key in DEFAULTS})
    if path.endswith("-http"):
        return nemo_gym.rollout(path, p, values, greedy)
    return _direct(path, values, greedy)


def trace(path: str, version: str, config: Config, checkpoint: Config, validation: bool) -> Trace:
    p = launched(config)
    params = sent = request(path, version, p, False, validation)
    backend = path.removesuffix("-http")
    engine = "vllm" if backend == "dynamo" else backend
    inheriting = path == "dynamo" or (path == "vllm-http" and p.get("vllm_kwargs.generation_config") != "vllm")
    inherits = ("min_p", "repetition_penalty") if inheriting else ()
    if path == "megatron-http":
        params = megatron.served(sent)
    elif path in ("vllm-http", "dynamo"):
        overrides = {key: p.get(f"vllm_kwargs.override_generation_config.{key}") for key in NEUTRAL}
        params = vllm.served(sent, pick(checkpoint, *inherits) | without_none(overrides))
    applied = engines.applied(engine, params)
    scored = None if validation else nemo_trainer.scored(p)
    reported = engines.reported(engine, applied, logprobs_mode(backend, p)) if scored else None
    return Trace(dict(p), engine, sent, applied, reported, scored, nemo_trainer.weighted(p), inherits, outside=1.0)


def completed(config: Config) -> Params:
    """The config over the defaults. Absent validation keys take the training values."""
    if any(key.startswith(("policy.", "generation.")) for key in config):
        raise Unsupported("give the keys inside the generation section, such as top_k, not the whole config")
    values = DEFAULTS | dict(config)
    return Params("nemo-rl", {f"val_{key}": values[key] for key in DEFAULTS} | values)


def launched(config: Config) -> Params:
    """The config after the launcher's pydantic model, for which only top-k may be null."""
    p = completed(config)
    typed = {key: p[key] for key in (*DEFAULTS, *VALIDATION_KEYS) if p[key] is not None or "top_k" not in key}
    p |= Params("nemo-rl", typed, "config-keys").coerced()
    return p


def _set_up(path: str, p: Params) -> None:
    """The guards that run before any generation."""
    backend = path.removesuffix("-http")
    if backend == "dynamo" and p.get("vllm_cfg.logprobs_mode") not in (None, "processed_logprobs"):
        message = (
            "policy.generation.vllm_cfg.logprobs_mode must be 'processed_logprobs' when backend='dynamo'; "
            "the managed --enable-rl option selects processed rollout log probabilities"
        )
        p.refuse("vllm_cfg.logprobs_mode", message, "reported-logprobs")
    nemo_trainer.set_up(path, p)
    if backend == "vllm":
        message = "top_k valid values: i) None or -1: no filtering. ii) >= 1: top-k filtering. Got top_k={0}."
        p.require("top_k", lambda k: k in (None, -1) or not k < 1, message, "turning-top-k-off")
        message = "top_p valid values: i) 1.0: no filtering. ii) (0, 1]: top-p filtering. Got top_p={0}."
        p.require("top_p", lambda x: not (x <= 0 or x > 1), message, "config-keys")


def _direct(backend: str, p: Params, greedy: bool) -> dict[str, Any]:
    """What `generate()` sends."""
    sent = dict(p)
    if greedy:
        sent |= {"temperature": 0.0, "top_k": 1}
    elif p["top_k"] is None:
        sent["top_k"] = 0 if backend in ("trtllm", "megatron") else -1
    elif backend == "megatron":
        sent["top_k"] = p.read("top_k", int)
    if backend == "megatron":
        sent["top_p"] = 0.0 if greedy or p["top_p"] is None else p.read("top_p", float)
    if backend == "sglang" and sent["top_k"] == -1:
        del sent["top_k"]
    return sent


def logprobs_mode(backend: str, p: Config) -> str | None:
    if backend == "vllm":
        mode: str | None = p.get("vllm_cfg.logprobs_mode") or p.get("vllm_kwargs.logprobs_mode")
        return mode
    return "processed_logprobs" if backend in ("megatron", "dynamo") else None
