"""NeMo-RL: a config followed from the launcher to the loss. `nemo_keys` says how its keys are named here."""

from typing import Any

from rl_sampling.distribution import RAW, asked
from rl_sampling.frameworks import nemo_engine, nemo_gym, nemo_launcher, nemo_trainer
from rl_sampling.frameworks.nemo_keys import DEFAULTS as DEFAULTS
from rl_sampling.frameworks.nemo_keys import GYM, NEVER_GENERATE, algorithm
from rl_sampling.frameworks.nemo_releases import PATHS as PATHS
from rl_sampling.frameworks.nemo_releases import Release as Release
from rl_sampling.frameworks.run import Run
from rl_sampling.parameters import PARAMETERS
from rl_sampling.stages import Metric, Trace
from rl_sampling.values import Config, Params, grouped

METRIC = Metric("token_mult_prob_error", lambda reported, scored: max(reported / scored, scored / reported))


def paths(release: Release) -> tuple[str, ...]:
    return release.paths


def infer_path(release: Release, config: Config) -> str:
    """SGLang has no server for NeMo-Gym, so its one path refuses that pair."""
    backend = config.get("backend", "vllm")
    return f"{backend}-http" if config.get(GYM) and backend != "sglang" else str(backend)


def stray(release: Release, keys: tuple[str, ...], config: Config) -> str | None:
    """The error for a key that nothing reads, given the keys that lead to it. Only vLLM refuses one."""
    *place, key = keys
    if place[-2:] == ["generation", "vllm_kwargs"] and config.get("backend", "vllm") == "vllm":
        return f"EngineArgs.__init__() got an unexpected keyword argument '{key}'"
    return None


def request(run: Run[Release], config: Config, greedy: bool) -> dict[str, Any]:
    p = nemo_launcher.launched(run.release, config)
    return {} if algorithm(p) in NEVER_GENERATE else _sent(run, p, greedy)


def trace(run: Run[Release], config: Config) -> Trace:
    release, backend = run.release, run.path.removesuffix("-http")
    engine = "vllm" if backend == "dynamo" else backend
    p = nemo_launcher.launched(release, config)
    if algorithm(p) in NEVER_GENERATE:
        _follow_without_generation(run, p)
        return run.trace(p, engine, {}, RAW)
    sent = _sent(run, p, greedy=False)
    nemo_engine.check_start(release, backend, p)
    applied = run.sample(engine, nemo_engine.served(run, p, nemo_engine.without_placeholders(run, p, sent)))
    nemo_engine.check_arguments(run, p, applied)
    if run.validation or algorithm(p) == "eval":
        return run.trace(p, engine, sent, applied)
    if algorithm(p) == "distillation":  # its loss compares two models' logits, and has no logprobs of sampled tokens
        nemo_trainer.follow_teacher(run, p)
        return run.trace(p, engine, sent, applied)
    scored = nemo_trainer.scored(release, p)
    nemo_trainer.check_teacher_pool(release, p, scored)
    run.score(applied, scored, _why_unscored(release, p))
    reported = nemo_engine.reported(run, p, engine, applied)
    nemo_trainer.follow_reward(run, p, scored)
    weighted = nemo_trainer.weighted(release, p)
    return run.trace(p, engine, sent, applied, reported, scored, weighted=weighted, outside=nemo_trainer.OUTSIDE)


def _sent(run: Run[Release], p: Params, greedy: bool) -> dict[str, Any]:
    release, backend = run.release, run.path.removesuffix("-http")
    nemo_launcher.check(release, run.path, p)
    for name in (name for name in grouped(p) if name in PARAMETERS and name not in DEFAULTS):
        run.because("sent", "bad-words" if name == "bad_words" else "unread-keys", name)
    if run.validation and release.validation_keys and algorithm(p) == "grpo":
        run.keys |= {name: f"val_{name}" for name in DEFAULTS}
    elif run.validation:
        for name in DEFAULTS:
            run.because("sent", "validation-sampling", name, key=f"val_{name}")
    values = Params("nemo-rl", {name: p[run.keys.get(name, name)] for name in DEFAULTS}, "config-keys")
    if run.path != backend:
        return nemo_gym.rollout(run, p, values, greedy)
    if backend == "megatron" and not release.configures_megatron:
        run.because("sent", "megatron-unconfigured", *DEFAULTS)
        return {}
    sent = _direct(backend, values, greedy)
    if backend == "vllm" and release.sends_bad_words and p.get("bad_words") and algorithm(p) != "eval":
        sent["bad_words"] = p["bad_words"]
    return sent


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


def _why_unscored(release: Release, p: Params) -> str:
    if nemo_trainer.fused(release, p):
        return "fused-temperature"
    return "off-and-greedy-values" if release.trainer_filters else "unscored-before-0-6"


def _follow_without_generation(run: Run[Release], p: Params) -> None:
    """No engine starts, but the trainer reads the generation section all the same."""
    scored = nemo_trainer.scored(run.release, p)
    for name in PARAMETERS:
        if asked(name, p.get(name)).effective:
            effect = f" The trainer still scores [{scored}]." if name in scored.by_parameter() else ""
            what = f"{p[name]} is written, but this run never generates.{effect}"
            run.because("sent", "runs-without-generation", name, what=what)
