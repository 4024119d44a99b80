"""TRL's GRPO, async GRPO and RLOO trainers. Keys are the fields of their config classes."""

import math
from typing import Any

from rl_sampling.distribution import RAW, Distribution
from rl_sampling.errors import Unsupported
from rl_sampling.filters import Temperature
from rl_sampling.frameworks import trl_sampling as sampling
from rl_sampling.frameworks import trl_server
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl_config import (
    CORRECTION,
    EXTRAS,
    MASK,
    SERVER_MODE,
    construct,
    corrects,
    grammar_key,
    has_min_p,
    named_trainer,
    unknown_key,
)
from rl_sampling.frameworks.trl_releases import BATCHING, PAGED, PROPOSAL, SERVER
from rl_sampling.frameworks.trl_releases import Release as Release
from rl_sampling.frameworks.trl_trainers import ASYNC, GRPO, RLOO
from rl_sampling.stages import Metric, Trace
from rl_sampling.values import Config, Params

PATHS = ("grpo-transformers", "grpo-continuous-batching", "grpo-vllm", "async-grpo", "rloo-transformers", "rloo-vllm")
METRIC = Metric("sampling/sampling_logp_difference/mean", lambda reported, scored: abs(math.log(scored / reported)))


def paths(release: Release) -> tuple[str, ...]:
    if release.version == PROPOSAL:
        return ("async-grpo",)
    needs = {
        "grpo-continuous-batching": release.batching_fields,
        "async-grpo": release.async_fields,
        "rloo-transformers": release.has_rloo,
        "rloo-vllm": release.has_rloo,
    }
    return tuple(path for path in PATHS if needs.get(path, True))


def infer_path(release: Release, config: Config) -> str:
    """A trainer that has no adapter gets a path of its own name, which is not among `PATHS`."""
    trainer = named_trainer(config)
    if trainer not in (GRPO, RLOO):
        return "async-grpo" if trainer == ASYNC else trainer.lower()
    if config.get("use_vllm"):
        return f"{trainer.lower()}-vllm"
    batches = trainer == GRPO and (config.get(BATCHING) or config.get(PAGED))
    return "grpo-continuous-batching" if batches else f"{trainer.lower()}-transformers"


def stray(release: Release, keys: tuple[str, ...], config: Config) -> str | None:
    """The error for a key that nothing reads, given the keys that lead to it. None where it is accepted."""
    section, inner, *_ = (*keys, "")
    trainer = named_trainer(config)
    if section == f"{trainer}Trainer":
        return f"{section}.__init__() got an unexpected keyword argument '{inner}'"
    if section != EXTRAS or trainer == ASYNC or EXTRAS not in release.named_fields:
        return unknown_key(trainer, release, section, config)
    is_served = config.get("vllm_mode", release.vllm_modes[0]) == SERVER and release.uses_vllms_server
    return f"Unexpected keyword argument '{inner}'" if config.get("use_vllm") and not is_served else None


def request(run: Run[Release], config: Config, greedy: bool) -> dict[str, Any]:
    if greedy:
        raise Unsupported("TRL has no greedy flag; write top_k=1")
    p = construct(run, config)
    _replays(run, p)  # for its refusals
    return sampling.sent(run, p)


def trace(run: Run[Release], config: Config) -> Trace:
    p, engine = construct(run, config), sampling.engine_of(run.path)
    replays = _replays(run, p)
    has_own_server = SERVER_MODE in config and engine == "vllm" and sampling.uses_vllms_server(run, p)
    if has_own_server:
        trl_server.start(run, config)
    sent = sampling.sent(run, p)
    applied = sampling.applied(run, p, sent, replays)
    if run.validation:
        return run.trace(p, engine, sent, applied)

    scored = _scored(run, p, applied, replays)
    _blame(run, config, applied)
    run.score(applied, scored, "rloo" if run.path.startswith("rloo") else "kept-set-replay")
    masks = run.path == "grpo-vllm" and run.release.mask_reads_reported and p[MASK] is not None
    if not masks and not corrects(run.path, p):  # then nothing reads the engine's logprobs
        return run.trace(p, engine, sent, applied, None, scored)
    reported = (
        trl_server.reported(run, p, config, applied, replays) if has_own_server else _reported(run, p, applied, replays)
    )
    weighted = not any(p.get(key) for key in run.release.unweighted_by)
    return run.trace(p, engine, sent, applied, reported, scored, weighted=weighted)


def _replays(run: Run[Release], p: Params) -> bool:
    """Whether the trainer renormalises over the sampler's kept set. Only the named fields decide."""
    if not run.release.replays_in or run.path not in ("grpo-vllm", "async-grpo"):
        return False
    filters = p.read("top_p", lambda x: x < 1.0) or p.read("top_k", lambda k: k > 0)
    is_able = sampling.vllm_release(run).returns_kept_sets
    if run.path == "async-grpo":
        return bool(filters and is_able)
    wants = (filters or has_min_p(p)) and p[CORRECTION] and p.read("temperature", lambda t: t > 0)
    replays = bool(wants and is_able and sampling.vllm_mode(run, p) in run.release.replays_in)
    if run.release.guards_more and p[CORRECTION] and not replays and (key := grammar_key(p)):
        message = (
            "Structured outputs with the vLLM importance sampling correction need the candidate set of each sampled "
            "token, which takes vLLM >= 0.28 and, in server mode, a server started with `--return-sampling-mask` "
            f"(and `--enable-scale-out` from vLLM 0.30). Alternatively, set `{CORRECTION}=False`."
        )
        p.refuse(key, message, "trl-guards")
    return replays


def _scored(run: Run[Release], p: Params, applied: Distribution, replays: bool) -> Distribution:
    if not run.release.scores_temperature:
        run.because("applied", "trl-unscored-temperature", "temperature")
        return RAW
    if run.release.checks_temperature and run.path != "async-grpo":
        p.require("temperature", lambda t: t > 0, "temperature must be positive", "greedy-in-trl")
    message = "the trainer divides the logits by temperature={0}, which yields NaN or raises: float division by zero"
    p.require("temperature", lambda t: t + 0.0 != 0, message, "greedy-in-trl")  # the sum raises on None and on text
    return applied.replayed(p["temperature"]) if replays else Distribution(Temperature(p["temperature"]))


def _blame(run: Run[Release], config: Config, applied: Distribution) -> None:
    """Name the behaviour for each step that the trainer may lack, where nothing on the way has named one."""
    if "top_k" not in config and "top_k" not in run.keys:
        run.because("applied", "trl-defaults", "top_k")
    for name in applied.before_temperature.parameters:
        run.because("applied", "trl-penalties" if name in sampling.PENALTIES else "trl-structured-outputs", name)


def _reported(run: Run[Release], p: Params, applied: Distribution, replays: bool) -> Distribution | None:
    if sampling.uses_vllms_server(run, p):
        mask = " --return-sampling-mask" if replays else ""
        run.notes.append(f"Assumes a vLLM server started with --logprobs-mode processed_logprobs{mask}.")
    is_processed = sampling.vllm_mode(run, p) in run.release.processed_in
    reported = run.reported("vllm", applied, "processed_logprobs" if is_processed else None)
    if is_processed:
        run.report(applied, reported, "engine-logprobs", "vllm")
    else:
        run.report(applied, reported, "trl-raw-logprobs", "trl")
    return reported
