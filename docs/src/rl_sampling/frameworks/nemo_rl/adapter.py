"""NeMo-RL: a config followed from the launcher to the loss. `keys` says how its keys are named here."""

from typing import Any

from rl_sampling.frameworks.nemo_rl import engine, guards, gym, hazards, trainer
from rl_sampling.frameworks.nemo_rl import request as direct
from rl_sampling.frameworks.nemo_rl.facts import Facts
from rl_sampling.frameworks.nemo_rl.keys import BY_SEQUENCE, CORRECTION, DEFAULTS, GYM, SAMPLES, backend_of
from rl_sampling.frameworks.nemo_rl.releases import PATHS as PATHS
from rl_sampling.frameworks.nemo_rl.releases import Release
from rl_sampling.frameworks.run import Run
from rl_sampling.model.distribution import RAW, asked
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import Config, Params, grouped


def paths(release: Release) -> tuple[str, ...]:
    return release.paths


def facts_of(config: Config) -> Facts:
    return Facts("eval" if SAMPLES in config else "grpo")


def infer_path(release: Release, config: Config, facts: Facts) -> str:
    """Name the backend's path. SGLang has no server for NeMo-Gym, so its one path refuses that pair."""
    backend = config.get("backend", "vllm")
    return f"{backend}-http" if config.get(GYM) and backend != "sglang" else str(backend)


def stray(release: Release, keys: tuple[str, ...], config: Config, facts: Facts) -> str | None:
    """The error for a key that nothing reads, given the keys that lead to it. Only vLLM refuses one."""
    *place, key = keys
    if place[-2:] == ["generation", "vllm_kwargs"] and config.get("backend", "vllm") == "vllm":
        return f"EngineArgs.__init__() got an unexpected keyword argument '{key}'"
    return None


def request(run: Run[Release, Facts], config: Config, greedy: bool) -> dict[str, Any]:
    p = guards.launched(run, config)
    return _sent(run, p, greedy) if run.facts.generates else {}


def trace(run: Run[Release, Facts], config: Config) -> Trace:
    release, backend = run.release, backend_of(run.path)
    sampler = "vllm" if backend == "dynamo" else backend
    p = guards.launched(run, config)
    if not run.facts.generates:
        _follow_without_generation(run, p)
        return run.trace(p, sampler, {}, RAW)
    if trainer.takes_no_step(release, p):
        run.validation = True
        run.notes.append("The run takes no training step, so what is sent is the request of its validation.")
    sent = _sent(run, p, greedy=False)
    engine.check_start(release, backend, p)
    applied = run.sample(sampler, engine.served(run, p, engine.without_placeholders(run, p, sent)))
    engine.check_arguments(run, p, applied)
    if run.validation or run.facts.launcher == "eval":
        return run.trace(p, sampler, sent, applied)
    # Distillation's loss compares two models' logits, and has no logprobs of sampled tokens.
    if run.facts.launcher == "distillation":
        trainer.follow_teacher(run, p)
        return run.trace(p, sampler, sent, applied)
    scored = trainer.scored_with_old_engine(release, p) if engine.is_old(run, p) else trainer.scored(release, p)
    trainer.check_teacher_pool(release, p, scored)
    run.compare_scored(applied, scored, _why_unscored(release, p))
    reported = engine.reported(run, p, sampler, applied)
    trainer.follow_reward(run, p, scored)
    hazards.record(run, p, sent)
    return run.trace(
        p,
        sampler,
        sent,
        applied,
        reported,
        scored,
        weighted=trainer.weighted(release, p, run.facts),
        by_sequence=bool(p.get(CORRECTION) and p.get(BY_SEQUENCE)),
        outside=trainer.OUTSIDE,
    )


def _sent(run: Run[Release, Facts], p: Params, greedy: bool) -> dict[str, Any]:
    release, backend = run.release, backend_of(run.path)
    guards.check(run, p)
    for name in (name for name in grouped(p) if name in PARAMETERS and name not in DEFAULTS):
        run.because("sent", "bad-words" if name == "bad_words" else "unread-keys", name)
    if run.validation and release.validation_keys and run.facts.launcher == "grpo":
        run.keys |= {name: f"val_{name}" for name in DEFAULTS}
    elif run.validation:
        for name in DEFAULTS:
            run.because("sent", "validation-sampling", name, key=f"val_{name}")
    values = Params("nemo-rl", {name: p[run.keys.get(name, name)] for name in DEFAULTS}, "config-keys")
    if run.path != backend:
        return gym.rollout(run, p, values, greedy)
    if backend == "megatron" and not release.configures_megatron:
        run.because("sent", "megatron-unconfigured", *DEFAULTS)
        return {}
    typed = _typed_for_megatron(values) if backend == "megatron" and not greedy else values
    sent = direct.sent(backend, **typed, greedy=greedy)
    if backend == "vllm" and release.sends_bad_words and p.get("bad_words") and run.facts.launcher != "eval":
        sent["bad_words"] = p["bad_words"]
    return sent


def _typed_for_megatron(values: Params) -> dict[str, Any]:
    """Convert the filters to numbers, as Megatron's worker does. The other workers pass them on as they are."""
    kinds = {"top_k": int, "top_p": float}
    return values | {name: values.read(name, kind) for name, kind in kinds.items() if values[name] is not None}


def _why_unscored(release: Release, p: Params) -> str:
    if trainer.fused(release, p):
        return "fused-temperature"
    return "off-and-greedy-values" if release.trainer_filters else "unscored-before-0-6"


def _follow_without_generation(run: Run[Release, Facts], p: Params) -> None:
    """Record each written value as unused. No engine starts, though the trainer reads them all the same."""
    scored = trainer.scored(run.release, p)
    for name in PARAMETERS:
        if asked(name, p.get(name)).effective:
            effect = f" The trainer still scores [{scored}]." if name in scored.by_parameter() else ""
            what = f"{p[name]} is written, but this run never generates.{effect}"
            run.because("sent", "runs-without-generation", name, what=what)
