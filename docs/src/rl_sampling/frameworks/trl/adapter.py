"""TRL's GRPO, async GRPO and RLOO trainers. Keys are the fields of their config classes."""

from typing import Any

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl import engine, hazards, server, trainer
from rl_sampling.frameworks.trl.facts import Facts
from rl_sampling.frameworks.trl.guards import construct, corrects, unknown_key
from rl_sampling.frameworks.trl.keys import ASYNC, EXTRAS, GRPO, MASK, RLOO, WEIGHT_MODE, Trainer, of_config
from rl_sampling.frameworks.trl.releases import BATCHING, PAGED, PROPOSAL, SERVER, Release
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import Config

PATHS = ("grpo-transformers", "grpo-continuous-batching", "grpo-vllm", "async-grpo", "rloo-transformers", "rloo-vllm")


def paths(release: Release) -> tuple[str, ...]:
    if release.version == PROPOSAL:
        return ("async-grpo",)
    needs = {
        "grpo-continuous-batching": release.batching_fields,
        "async-grpo": release.has_async,
        "rloo-transformers": release.has_rloo,
        "rloo-vllm": release.has_rloo,
    }
    return tuple(path for path in PATHS if needs.get(path, True))


def facts_of(config: Config) -> Facts:
    """Tell the trainer by the config's keys. With no sign of another, it is GRPO."""
    return Facts(of_config(config, lambda key: str(config.get(key))) or Trainer(GRPO))


def infer_path(release: Release, config: Config, facts: Facts) -> str:
    """Name the trainer's path. One that has no adapter gets a path of its own name, which is not among `PATHS`."""
    name = facts.trainer.name
    if name not in (GRPO, RLOO):
        return "async-grpo" if name == ASYNC else name.lower()
    if config.get("use_vllm"):
        return f"{name.lower()}-vllm"
    batches = name == GRPO and (config.get(BATCHING) or config.get(PAGED))
    return "grpo-continuous-batching" if batches else f"{name.lower()}-transformers"


def stray(release: Release, keys: tuple[str, ...], config: Config, facts: Facts) -> str | None:
    section, inner, *_ = (*keys, "")
    name = facts.trainer.name
    if section == f"{name}Trainer":
        return f"{section}.__init__() got an unexpected keyword argument '{inner}'"
    if section != EXTRAS or name == ASYNC or EXTRAS not in release.named_fields:
        return unknown_key(name, release, section, facts)
    is_served = config.get("vllm_mode", release.vllm_modes[0]) == SERVER and release.uses_vllms_server
    return f"Unexpected keyword argument '{inner}'" if config.get("use_vllm") and not is_served else None


def request(run: Run[Release, Facts], config: Config, greedy: bool) -> dict[str, Any]:
    if greedy:
        raise Unsupported("TRL has no greedy flag; write top_k=1")
    p = construct(run, config)
    trainer.require_replayed_grammar(run, p, replays=trainer.wants_replay(run, p))
    return engine.sent_by(run, p)


def trace(run: Run[Release, Facts], config: Config) -> Trace:
    p, sampler = construct(run, config), engine.engine_of(run.path)
    wants_replay = trainer.wants_replay(run, p)
    flags = server.flags(run, p, wants_replay=wants_replay)
    if flags is not None:
        server.start(run, flags)
    replays = wants_replay and (flags is None or server.returns_kept_sets(run, p, flags))
    trainer.require_replayed_grammar(run, p, replays=replays)
    sent = engine.sent_by(run, p)
    applied = engine.applied(run, p, sent, flags, replays=replays)
    hazards.require_plain_answer(run, p)
    if run.validation:
        return run.trace(p, sampler, sent, applied)

    hazards.of_sampling(run, p)
    scored = trainer.scored(run, p, applied, replays)
    trainer.blame(run, config, applied)
    if wants_replay and not replays:
        run.compare_scored(applied, scored, "trl-server-mask", "The server does not return the tokens that it kept.")
    else:
        run.compare_scored(applied, scored, "rloo" if run.path.startswith("rloo") else "kept-set-replay")
    masks = run.path == "grpo-vllm" and run.release.mask_reads_reported and p.get(MASK) is not None
    if not masks and not corrects(run.path, p):  # then nothing reads the engine's logprobs
        return run.trace(p, sampler, sent, applied, None, scored)
    reported = engine.reported_by(run, p, applied) if flags is None else server.reported(run, p, flags, applied)
    hazards.of_logprobs(run, p, config)
    is_corrected = run.path == "grpo-vllm" and corrects(run.path, p)
    return run.trace(
        p,
        sampler,
        sent,
        applied,
        reported,
        scored,
        weighted=not hazards.liger_key(run, p),
        by_sequence=is_corrected and str(p.get(WEIGHT_MODE)).startswith("sequence"),
        metered=run.release.async_logs_gap if run.path == "async-grpo" else is_corrected,
    )
