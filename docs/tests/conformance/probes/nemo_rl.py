"""NeMo-RL: a config followed through the launcher's guards to the engine's door, and to the trainer's logprobs."""

import contextlib
import io
import os
from collections.abc import Callable, Iterator
from functools import partial
from unittest import mock

from . import nemo_rl_inputs as inputs
from . import nemo_rl_launch as launcher
from . import nemo_rl_loader, observe
from . import nemo_rl_paths as generation
from . import nemo_rl_trainers as trainers
from .nemo_rl_checkout import holding


def rows(version: str) -> Iterator[dict]:
    def row(behaviour: str, call: Callable, path: str, config: dict, **rest: object) -> dict:
        config = inputs.NEUTRAL | config
        given = {"target": f"nemo-rl/{path}@{version}", "config": config, **rest}
        with contextlib.redirect_stdout(io.StringIO()):
            return observe(behaviour, call.__name__, given, partial(call, path, config, **rest))

    available = paths()
    yield observe("paths", "paths", {"target": f"nemo-rl@{version}"}, paths)
    for behaviour, call, cases in [
        *((behaviour, run, cases) for behaviour, cases in inputs.RUNS.items()),
        *((behaviour, request, cases) for behaviour, cases in inputs.REQUESTS.items()),
        ("http-rollouts", handler, inputs.HANDLER),
    ]:
        for path, config, rest in cases:
            if path in available and _has_launcher(config):
                yield row(behaviour, call, path, config, **rest)
    for config, logits, ties in inputs.scored():
        yield row("filtered-logprobs", scored, "vllm", config, logits=logits) | ({"ties": True} if ties else {})
    for trainer in inputs.TRAINERS if not generation.has_gym() else ():  # the later releases' vLLM has one engine
        config = {"temperature": 0.8} | trainer
        yield row("logprob-variables", scored_with_old_engine, "vllm", config, logits=inputs.LOGITS)
    if holding(*trainers.MASK_OUT):
        for given in inputs.MASKED:
            yield observe("outside-the-kept-set", "masked", given, partial(trainers.masked, **given))
    for config in inputs.LOSS:
        yield row("logprobs-in-the-loss", weighted, "vllm", config)
    for config in inputs.KL_IN_REWARD:
        yield row("kl-in-the-reward", reward, "vllm", config, logits=inputs.LOGITS)
    yield from nemo_rl_loader.rows(version)


def paths() -> list[str]:
    """The backends, and those of them that NeMo-Gym accepts."""
    found = []
    for backend in generation.backends():
        gym = launcher.master_config(f"{backend}-http", inputs.NEUTRAL)
        accepted = generation.has_gym() and "error" not in observe("", "", {}, partial(launcher.check_gym, gym))
        found += [backend, f"{backend}-http"] if accepted else [backend]
    return found


def _has_launcher(config: dict) -> bool:
    entry = inputs.LAUNCHERS.get(config.get("algorithm"))
    return entry is None or bool(holding(*entry))


def _started(path: str, config: dict) -> launcher.Section:
    master = launcher.master_config(path, launcher.typed(config))
    launcher.check(master)
    generation.check_backend(master.policy.generation)
    return master


def _sent(master: launcher.Section, greedy: bool = False, validation: bool = False) -> dict:
    cfg = master.policy.generation
    if master.algorithm == "eval":
        return generation.evaluation(cfg)
    if not master.env.should_use_nemo_gym:
        return generation.direct(cfg, greedy)
    body = generation.gym(cfg, greedy, validation)
    return generation.HANDLERS[cfg.backend](cfg, body) if cfg.backend in generation.HANDLERS else body


def run(path: str, config: dict, logits: list[float], generation_config: dict | None = None) -> dict:
    """The whole way: the engine's arguments, its request, and what the trainer makes of the same logits.

    The checkpoint's `generation_config` is for the engine, which the replay gives the recorded request and arguments.
    """
    master = _started(path, config)
    result = {"engine": generation.engine_arguments(master.policy.generation), "sent": _sent(master)}
    result["scored"] = trainers.probabilities(trainers.worker(master.policy, logits), len(logits))
    if master.on_policy_distillation and holding("is_opd_enabled", "nemo_rl/algorithms/opd.py"):
        # The teacher is a Megatron worker with a copy of the policy's config, and is given tokens without masks.
        trainers.probabilities(trainers.worker(master.policy, logits), len(logits), with_masks=False)
    return result


def request(path: str, config: dict, greedy: bool = False, validation: bool = False) -> dict:
    return _sent(_started(path, config), greedy, validation)


def handler(path: str, config: dict, request: dict) -> dict:
    cfg = launcher.master_config(path, config).policy.generation
    return generation.HANDLERS[cfg.backend](cfg, request)


def scored(path: str, config: dict, logits: list[float]) -> list[float]:
    """The trainer alone, since an engine would refuse some of these values first."""
    return trainers.probabilities(trainers.worker(launcher.master_config(path, config).policy, logits), len(logits))


def scored_with_old_engine(path: str, config: dict, logits: list[float]) -> list[float]:
    with mock.patch.dict(os.environ, NRL_VLLM_USE_V1="0"):
        return scored(path, config, logits)


def weighted(path: str, config: dict) -> bool:
    return trainers.loss_reads_engine_logprobs(launcher.master_config(path, config))


def reward(path: str, config: dict, logits: list[float]) -> list[float] | None:
    """The reference policy's probabilities, where the advantages depend on them."""
    master = launcher.master_config(path, config)
    if not trainers.reward_reads_reference(master):
        return None
    return trainers.reference_probabilities(trainers.worker(master.policy, logits), len(logits))
