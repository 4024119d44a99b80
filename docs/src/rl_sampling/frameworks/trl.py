"""TRL's GRPOTrainer and AsyncGRPOTrainer. Keys are the fields of `GRPOConfig` and `AsyncGRPOConfig`."""

import json
import math
from collections.abc import Mapping
from typing import Any

from rl_sampling import engines
from rl_sampling.distribution import Distribution
from rl_sampling.engines import transformers, vllm
from rl_sampling.errors import Unsupported
from rl_sampling.filters import Temperature
from rl_sampling.frameworks.fields import require_fields
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl_releases import PROPOSAL
from rl_sampling.frameworks.trl_releases import Release as Release
from rl_sampling.parameters import PARAMETERS, neutral
from rl_sampling.stages import Metric, Trace
from rl_sampling.values import Config, Params, pick

PATHS = ("grpo-transformers", "grpo-continuous-batching", "grpo-vllm", "async-grpo")
METRIC = Metric("sampling/sampling_logp_difference/mean", lambda reported, scored: abs(math.log(scored / reported)))
OFF = neutral("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
DEFAULTS = OFF | {"min_p": None, "generation_kwargs": None}
CORRECTION = "vllm_importance_sampling_correction"
BOUNDS = (
    "`top_k > 0`: vLLM bounds the candidate set it returns for each sampled token with `top_k` (e.g., `top_k=512`)."
)


def paths(release: Release) -> tuple[str, ...]:
    return ("async-grpo",) if release.version == PROPOSAL else PATHS


def stray(release: Release, name: str, config: Config) -> str | None:
    """The error for a key that nothing reads, by its full name. None where it is accepted."""
    return f"Unknown arguments from config file: ['--{name.partition('.')[0]}']"


def infer_path(release: Release, config: Config) -> str:
    if config.get("use_vllm"):
        return "grpo-vllm"
    batching = config.get("use_transformers_continuous_batching") or config.get("use_transformers_paged")
    return "grpo-continuous-batching" if batching else "grpo-transformers"


def defaults(path: str, release: Release) -> dict[str, Any]:
    """The sampling fields of the path's config class."""
    return pick(DEFAULTS, *release.async_fields) if path == "async-grpo" else DEFAULTS


def request(run: Run[Release], config: Config, greedy: bool) -> dict[str, Any]:
    if greedy:
        raise Unsupported("TRL has no greedy flag; write top_k=1")
    p = _construct(run.path, run.release, config)
    replays(run.path, run.release, p)  # its comparisons raise on None
    return _sent(run, p)


def _sent(run: Run[Release], p: Params) -> dict[str, Any]:
    sent = pick(p, *OFF)
    if run.path == "grpo-vllm" or run.release.version == PROPOSAL:
        sent["min_p"] = 0.0 if p["min_p"] is None else p["min_p"]
    elif run.path == "async-grpo":
        if run.release.replays:
            sent["repetition_penalty"] = 1.0
        if sent.get("min_p", 0) is None:
            del sent["min_p"]
    else:
        sent["do_sample"] = True
    overriding = extras(p)
    for name in pick(overriding, *PARAMETERS):
        run.keys[name] = f"generation_kwargs.{name}"
        run.because("sent", "generation-kwargs", name)
        run.because("sent", "generation-kwargs", name, key=name)
    return sent | overriding


def trace(run: Run[Release], config: Config) -> Trace:
    path, release = run.path, run.release
    p = _construct(path, release, config)
    replay = replays(path, release, p)
    sent = _sent(run, p)
    engine = "vllm" if path in ("grpo-vllm", "async-grpo") else "transformers"
    has_server = path == "async-grpo" or (path == "grpo-vllm" and p.get("vllm_mode") == "server")
    over_http = path == "async-grpo" or (has_server and release.uses_vllms_server)
    if path == "grpo-transformers" or (over_http and not replay):
        run.inherit("checkpoint-fills-none", *(name for name in OFF if sent.get(name) is None))

    params = pick(sent, *PARAMETERS)
    if path == "grpo-transformers":
        params = transformers.served(params, run.checkpoint)
    elif over_http:
        params = vllm.served(params, pick(run.checkpoint, *run.inherits))
    applied = run.sample(engine, params)
    if path == "grpo-continuous-batching":  # it checks the penalty, then drops it
        run.because("applied", "grpo-paths", "repetition_penalty")
        applied = engines.applied(engine, params | {"repetition_penalty": 1.0})
    if replay:
        vllm.require_bounded(params)
        run.notes.append("Assumes vLLM 0.28 or later, without which the trainer cannot replay the kept set.")
    if has_server:
        mask = ", and for filters --return-sampling-mask" if release.replays else ""
        run.notes.append(f"Assumes a vLLM server started with --logprobs-mode processed_logprobs{mask}.")
    if run.validation:
        return run.trace(p, engine, sent, applied)

    outcome = "which raises: float division by zero" if release.raises_at_temperature_zero else "which yields NaN"
    message = f"the trainer divides the logits by temperature={{0}}, {outcome}"
    p.require("temperature", lambda t: float(t) != 0, message, "greedy-in-trl")
    scored = applied.replayed(p["temperature"]) if replay else Distribution(Temperature(p["temperature"]))
    reported = engines.reported(engine, applied, "processed_logprobs" if engine == "vllm" else None)
    run.score(applied, scored, "kept-set-replay")
    run.report(applied, reported, "engine-logprobs", engine)
    return run.trace(p, engine, sent, applied, reported, scored, weighted=_corrects(path, p))


def extras(config: Config) -> dict[str, Any]:
    """`generation_kwargs`, which may be a JSON object or nested keys."""
    p = Params("trl", {"generation_kwargs": None} | dict(config), "generation-kwargs")
    value = p.read("generation_kwargs", lambda given: json.loads(given) if isinstance(given, str) else given) or {}
    p.require("generation_kwargs", lambda _: isinstance(value, Mapping), "generation_kwargs={0!r} is not a mapping")
    nested = {key.partition(".")[2]: given for key, given in config.items() if key.startswith("generation_kwargs.")}
    return dict(value) | nested


def replays(path: str, release: Release, p: Params) -> bool:
    """Whether the trainer renormalises over the sampler's kept set. Only the named fields decide."""
    if not release.replays or path not in ("grpo-vllm", "async-grpo"):
        return False
    filtered = p.read("top_p", lambda x: x < 1.0) or p.read("top_k", lambda k: k > 0)
    if path == "async-grpo":
        return bool(filtered)
    return bool((filtered or _min_p(p)) and _corrects(path, p) and p.read("temperature", lambda t: t > 0))


def _construct(path: str, release: Release, config: Config) -> Params:
    """The config class: its fields, its defaults and its guards."""
    is_async, fields = path == "async-grpo", defaults(path, release)
    name, behaviour = ("AsyncGRPOConfig", "async-payload") if is_async else ("GRPOConfig", "grpo-paths")
    p = Params("trl", fields | dict(config), behaviour)
    require_fields(p, name, release.like, [key for key in config if key.partition(".")[0] not in fields])
    if release.replays and _corrects(path, p):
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
