"""NeMo-RL's generation paths. Keys are those of the generation section, and others by their dotted names."""

from typing import Any

from rl_sampling import engines
from rl_sampling.engines import megatron, vllm
from rl_sampling.errors import Unsupported
from rl_sampling.frameworks import nemo_gym, nemo_trainer
from rl_sampling.frameworks.nemo_releases import Release as Release
from rl_sampling.frameworks.run import Run
from rl_sampling.parameters import PARAMETERS
from rl_sampling.stages import Metric, Trace
from rl_sampling.values import Config, Params, pick, without_none

DIRECT = ("vllm", "sglang", "trtllm", "megatron", "dynamo")
PATHS = tuple(path for name in DIRECT for path in (name, f"{name}-http") if path != "sglang-http")
METRIC = Metric("token_mult_prob_error", lambda reported, scored: max(reported / scored, scored / reported))
SERVER_DEFAULTS = "vllm_kwargs.override_generation_config"
#: The values of `grpo_math_1B.yaml`, which most shipped configs inherit. They are the only keys that NeMo-RL reads.
DEFAULTS = {"temperature": 1.0, "top_p": 1.0, "top_k": None}
VALIDATION_KEYS = tuple(f"val_{key}" for key in DEFAULTS)


def paths(release: Release) -> tuple[str, ...]:
    return PATHS


def infer_path(release: Release, config: Config) -> str:
    return f"{config.get('backend', 'vllm')}{'-http' if config.get('env.should_use_nemo_gym') else ''}"


def stray(release: Release, name: str, config: Config) -> str | None:
    """The error for a key that nothing reads, by its full name. NeMo-RL accepts any."""
    return None


def request(run: Run[Release], config: Config, greedy: bool) -> dict[str, Any]:
    p = completed(config)
    _set_up(run.path, p)
    run.because("sent", "unread-keys", *(name for name in PARAMETERS if name in p and name not in DEFAULTS))
    if run.validation and nemo_trainer.algorithm(p) == "grpo":
        run.keys |= {name: f"val_{name}" for name in DEFAULTS}
    elif run.validation:
        for name in DEFAULTS:
            run.because("sent", "validation-sampling", name, key=f"val_{name}")
    values = Params("nemo-rl", {name: p[run.keys.get(name, name)] for name in DEFAULTS})
    if run.path.endswith("-http"):
        return nemo_gym.rollout(run.path, p, values, greedy)
    return _direct(run.path, values, greedy)


def trace(run: Run[Release], config: Config) -> Trace:
    p = launched(config)
    sent = request(run, p, greedy=False)
    backend = run.path.removesuffix("-http")
    engine = "vllm" if backend == "dynamo" else backend
    applied = run.sample(engine, _served(run, p, sent))
    scored = None if run.validation else nemo_trainer.scored(p)
    if scored is None:
        return run.trace(p, engine, sent, applied)
    reported = engines.reported(engine, applied, logprobs_mode(backend, p))
    run.score(applied, scored, "fused-temperature" if nemo_trainer.fused(p) else "off-and-greedy-values")
    run.report(applied, reported, "reported-logprobs", backend)
    return run.trace(p, engine, sent, applied, reported, scored, weighted=nemo_trainer.weighted(p), outside=1.0)


def _served(run: Run[Release], p: Params, sent: Config) -> Config:
    """The request, once the engine's server has filled in what it leaves out."""
    overrides = without_none({name: p.get(f"{SERVER_DEFAULTS}.{name}") for name in vllm.DEFAULTS})
    for name in overrides:
        run.because("sent", "checkpoint-defaults", name, key=f"{SERVER_DEFAULTS}.{name}")
    if run.path == "megatron-http":
        return megatron.served(sent)
    if run.path not in ("vllm-http", "dynamo"):
        return sent
    run.keys |= {name: f"{SERVER_DEFAULTS}.{name}" for name in overrides if name not in sent}
    if run.path == "dynamo" or p.get("vllm_kwargs.generation_config") != "vllm":
        run.inherit("checkpoint-defaults", "min_p", "repetition_penalty")
    return vllm.served(sent, pick(run.checkpoint, *run.inherits) | overrides)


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
