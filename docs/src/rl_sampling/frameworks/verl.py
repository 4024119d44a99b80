"""verl's rollouts. Keys are those under `actor_rollout_ref.rollout`, and `algorithm.*` by their dotted names."""

from typing import Any

from rl_sampling import engines
from rl_sampling.distribution import Distribution
from rl_sampling.filters import Temperature
from rl_sampling.frameworks.fields import require_fields
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.verl_releases import Release as Release
from rl_sampling.stages import Metric, Trace
from rl_sampling.values import Config, Params

PATHS = ("vllm", "sglang", "trtllm")
METRIC = Metric("training/rollout_probs_diff_mean", lambda reported, scored: abs(reported - scored))
ROLLOUT = "actor_rollout_ref.rollout"
VAL = "val_kwargs."
#: What Hydra's `rollout.yaml` holds. The dataclass's own defaults for validation differ.
HYDRA = {"temperature": 1.0, "top_p": 1, "top_k": -1, "do_sample": True}
HYDRA |= {f"{VAL}temperature": 0, f"{VAL}top_p": 1.0, f"{VAL}top_k": -1, f"{VAL}do_sample": False}
CORRECTIONS = tuple(f"algorithm.rollout_correction.{key}" for key in ("rollout_is", "rollout_rs", "bypass_mode"))
ENGINE_MODE = "engine_kwargs.vllm.logprobs_mode"
GREEDY = {"temperature": 0, "top_p": 1.0, "top_k": -1}
FLOOR = 1e-8


def paths(release: Release) -> tuple[str, ...]:
    return tuple(path for path in PATHS if path != "trtllm" or release.has_trtllm)


def infer_path(release: Release, config: Config) -> str:
    return str(config.get("name", "vllm"))


def stray(release: Release, name: str, config: Config) -> str | None:
    """The error for a key that nothing reads, by its full name. None where it is accepted."""
    for section, config_class in ((f"{ROLLOUT}.{VAL}", "SamplingConfig"), (f"{ROLLOUT}.", "RolloutConfig")):
        if name.startswith(section) and "." not in (keyword := name.removeprefix(section)):
            return f"{config_class}.__init__() got an unexpected keyword argument '{keyword}'"
    return None


def defaults(release: Release) -> dict[str, Any]:
    """The sampling keys that Hydra knows without a `+`."""
    own = {"mode": "sync" if release.has_sync_mode else "async", "calculate_log_probs": release.keeps_logprobs}
    return HYDRA | own | ({"logprobs_mode": "processed_logprobs"} if release.has_logprobs_mode else {})


def rollout_config(config: Config, version: str = Release.VERSIONS[-1]) -> Params:
    """`RolloutConfig`, built from Hydra's defaults and these keys."""
    release = Release(version)
    known = defaults(release) | ({"repetition_penalty": 1.0} if release.has_penalty_field else {})
    p = Params("verl", known | dict(config), "penalty-needs-a-plus")
    others = [key for key in config if key not in known and not key.startswith("algorithm.")]
    require_fields(p, "RolloutConfig", version, [key for key in others if not key.startswith(VAL)])
    require_fields(p, "SamplingConfig", version, [key for key in others if key.startswith(VAL)], VAL)
    if not release.has_sync_mode:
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


def request(run: Run[Release], config: Config, greedy: bool) -> dict[str, Any]:
    release, p = run.release, rollout_config(config, run.release.version)
    if p[f"{VAL}do_sample"]:
        message = "validation gen temperature should be greater than 0 when enabling do_sample"
        Params("verl", p, "verl-validation").require("temperature", lambda t: t > 0, message)
    if run.validation:
        run.keys |= {name: f"{VAL}{name}" for name in (*GREEDY, "do_sample")}
    sent = {name: p[run.keys.get(name, name)] for name in GREEDY} | {"repetition_penalty": 1.0}
    run.because("sent", "verl-drops-the-penalty", "repetition_penalty")
    run.because("sent", "verl-validation" if run.validation else "do-sample-is-ignored", "do_sample")
    if p["mode"] == "sync":  # no agent loop
        if greedy or (run.validation and not p[f"{VAL}do_sample"]):
            sent |= GREEDY | ({"min_p": 0.0} if run.path == "vllm" else {})
    else:
        if not release.sends_top_k:
            del sent["top_k"]
            run.because("sent", "top-k-per-engine", "top_k")
        if greedy and release.has_greedy_baseline and not run.validation:
            sent |= GREEDY
        sent = server(run.path, p, sent)
    if run.validation and sent["temperature"] == 0:
        run.because("sent", "verl-validation", *GREEDY)
    return sent


def trace(run: Run[Release], config: Config) -> Trace:
    sent = request(run, config, greedy=False)
    p = Params("verl", rollout_config(config, run.release.version), "full-vocabulary-trainer")
    applied = run.sample(run.path, sent)
    if run.validation:
        return run.trace(p, run.path, sent, applied)
    temperature = p.read("temperature", lambda t: max(t, FLOOR) if run.release.floors_the_divisor else float(t))
    if temperature == 0:
        p.refuse("temperature", f"the trainer divides the logits by temperature={p['temperature']}, which yields NaN")
    scored = Distribution(Temperature(temperature))
    reported, mode = None, p.get(ENGINE_MODE) or p.get("logprobs_mode")
    if p["calculate_log_probs"]:
        reported = engines.reported(run.path, applied, mode if run.path == "vllm" else None)
    run.score(applied, scored, "full-vocabulary-trainer")
    run.report(applied, reported, "engine-logprobs", run.path)
    if run.path == "trtllm":
        run.notes.append(
            "Assumes TLLM_USE_TORCHSAMPLER=1. The logprobs of verl's default TRT-LLM sampler were not examined."
        )
    weighted = reported is not None and any(p.get(key) for key in CORRECTIONS)
    return run.trace(p, run.path, sent, applied, reported, scored, weighted=weighted)
