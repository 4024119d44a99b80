"""TRL's GRPOTrainer and AsyncGRPOTrainer. Keys are the fields of `GRPOConfig` and `AsyncGRPOConfig`."""

import json
from collections.abc import Mapping
from typing import Any

from rl_sampling import engines
from rl_sampling.distribution import Distribution
from rl_sampling.engines import transformers, vllm
from rl_sampling.errors import Unsupported
from rl_sampling.evidence import SYSTEMS
from rl_sampling.filters import Temperature
from rl_sampling.frameworks.fields import require_fields
from rl_sampling.params import NEUTRAL, SAMPLING_KEYS, Config, Params, pick
from rl_sampling.stages import Trace

VERSIONS = SYSTEMS["trl"].versions
PATHS = {
    "grpo-transformers": VERSIONS,
    "grpo-continuous-batching": VERSIONS,
    "grpo-vllm": VERSIONS,
    "async-grpo": (*VERSIONS, "pr-5418"),
}
DEFAULTS = NEUTRAL | {"min_p": None, "generation_kwargs": None}
#: The sampling fields of `AsyncGRPOConfig`. `GRPOConfig` has all of them in every version.
ASYNC_FIELDS = {
    "1.21.0": ("temperature", "top_p", "top_k", "min_p"),
    "1.16.0": tuple(NEUTRAL),
    "1.9.2": ("temperature",),
    "pr-5418": tuple(DEFAULTS),
}
#: The versions that guard filters and replay the kept set.
REPLAYING = ("1.21.0",)
CORRECTION = "vllm_importance_sampling_correction"
BOUNDS = (
    "`top_k > 0`: vLLM bounds the candidate set it returns for each sampled token with `top_k` (e.g., `top_k=512`)."
)


def infer_path(config: Config) -> str:
    if config.get("use_vllm"):
        return "grpo-vllm"
    batching = config.get("use_transformers_continuous_batching") or config.get("use_transformers_paged")
    return "grpo-continuous-batching" if batching else "grpo-transformers"


def defaults(path: str, version: str) -> dict[str, Any]:
    """The sampling fields of the path's config class."""
    return pick(DEFAULTS, *ASYNC_FIELDS[version]) if path == "async-grpo" else DEFAULTS


def request(path: str, version: str, config: Config, greedy: bool, validation: bool) -> dict[str, Any]:
    if greedy:
        raise Unsupported("TRL has no greedy flag; write top_k=1")
    p = _construct(path, version, config)
    replays(path, version, p)  # its comparisons raise on None
    return _sent(path, version, p)


def _sent(path: str, version: str, p: Params) -> dict[str, Any]:
    sent = pick(p, *NEUTRAL)
    if path == "grpo-vllm" or version == "pr-5418":
        sent["min_p"] = 0.0 if p["min_p"] is None else p["min_p"]
    elif path == "async-grpo":
        if version in REPLAYING:
            sent["repetition_penalty"] = 1.0
        if sent.get("min_p", 0) is None:
            del sent["min_p"]
    else:
        sent["do_sample"] = True
    return sent | extras(p)


def trace(path: str, version: str, config: Config, checkpoint: Config, validation: bool) -> Trace:
    p = _construct(path, version, config)
    replay = replays(path, version, p)
    sent = _sent(path, version, p)
    engine = "vllm" if path in ("grpo-vllm", "async-grpo") else "transformers"
    over_http = path == "async-grpo" or (path == "grpo-vllm" and p.get("vllm_mode") == "server" and version != "1.9.2")
    inheriting = path == "grpo-transformers" or (over_http and not replay)
    inherits = tuple(key for key in NEUTRAL if inheriting and sent.get(key) is None)

    params = pick(sent, *SAMPLING_KEYS)
    if path == "grpo-transformers":
        params = transformers.served(params, checkpoint)
    elif over_http:
        params = vllm.served(params, pick(checkpoint, *inherits))
    applied = engines.applied(engine, params)
    if path == "grpo-continuous-batching":  # it checks the penalty, then drops it
        applied = engines.applied(engine, params | {"repetition_penalty": 1.0})
    if replay:
        vllm.require_bounded(params)
    if validation:
        return Trace(dict(p), engine, sent, applied, None, None, inherits=inherits)

    outcome = "which yields NaN" if version == "1.9.2" else "which raises: float division by zero"
    message = f"the trainer divides the logits by temperature={{0}}, {outcome}"
    p.require("temperature", lambda t: t + 0 != 0, message, "greedy-in-trl")
    scored = applied.replayed(p["temperature"]) if replay else Distribution(Temperature(p["temperature"]))
    reported = engines.reported(engine, applied, "processed_logprobs" if engine == "vllm" else None)
    return Trace(dict(p), engine, sent, applied, reported, scored, _corrects(path, p), inherits)


def extras(config: Config) -> dict[str, Any]:
    """`generation_kwargs`, which may be a JSON object or nested keys."""
    p = Params("trl", {"generation_kwargs": None} | dict(config), "generation-kwargs")
    value = p.read("generation_kwargs", lambda given: json.loads(given) if isinstance(given, str) else given) or {}
    p.require("generation_kwargs", lambda _: isinstance(value, Mapping), "generation_kwargs={0!r} is not a mapping")
    nested = {key.partition(".")[2]: given for key, given in config.items() if key.startswith("generation_kwargs.")}
    return dict(value) | nested


def replays(path: str, version: str, p: Params) -> bool:
    """Whether the trainer renormalises over the sampler's kept set. Only the named fields decide."""
    if version not in REPLAYING or path not in ("grpo-vllm", "async-grpo"):
        return False
    filtered = p.read("top_p", lambda x: x < 1.0) or p.read("top_k", lambda k: k > 0)
    if path == "async-grpo":
        return bool(filtered)
    return bool((filtered or _min_p(p)) and _corrects(path, p) and p.read("temperature", lambda t: t > 0))


def _construct(path: str, version: str, config: Config) -> Params:
    """The config class: its fields, its defaults and its guards."""
    is_async, fields = path == "async-grpo", defaults(path, version)
    name, behaviour = ("AsyncGRPOConfig", "async-payload") if is_async else ("GRPOConfig", "grpo-paths")
    p = Params("trl", fields | dict(config), behaviour)
    require_fields(p, name, version, [key for key in config if key.partition(".")[0] not in fields])
    if version in REPLAYING and _corrects(path, p):
        if p["top_k"] == 0 and (p.read("top_p", lambda x: x < 1.0) or _min_p(p)):
            message = (
                f"`top_p < 1.0` or `min_p > 0.0` needs {BOUNDS}"
                if is_async
                else f"`top_p < 1.0`, `min_p > 0.0` or structured outputs need {BOUNDS} "
                f"Alternatively, set `{CORRECTION}=False`."
            )
            p.refuse("top_p" if p["top_p"] < 1 else "min_p", message, "trl-guards")
        if p.get("repetition_penalty", 1) != 1:
            message = (
                f"`repetition_penalty != 1.0` needs `{CORRECTION}=False`: vLLM applies the penalty to the log-probs "
                "it returns and the trainer does not, so the importance sampling ratios are biased."
            )
            p.refuse("repetition_penalty", message, "trl-guards")
    return p


def _corrects(path: str, config: Config) -> bool:
    return path == "async-grpo" or (path == "grpo-vllm" and bool(config.get(CORRECTION, True)))


def _min_p(p: Params) -> bool:
    return bool(p.read("min_p", lambda x: (x or 0.0) > 0.0))
