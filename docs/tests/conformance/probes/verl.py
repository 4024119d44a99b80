"""verl: what Hydra composes, and one step of the real trainer, from the config to the batch that the actor learns from.

The probe's other modules import verl, so they are imported once the stand-ins for Ray and the engines are in place.
"""

import asyncio
import contextlib
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial, reduce
from pathlib import Path
from typing import Any

import torch
import transformers
from omegaconf import OmegaConf

from . import observe, rounded, verl_config, verl_dump, verl_stand_ins
from . import verl_inputs as inputs
from .placeholders import sampling_keys
from .tiny_model import LOGITS, PROMPT_IDS
from .verl_stand_ins import RESPONSE, Engine, find, has, has_synchronous_rollout, is_first_release

PENALTIES = ("presence_penalty", "frequency_penalty")
#: What the engine answers: the model's own logprobs, and ones that are far from them.
TRUE_LOGPROBS = torch.tensor(LOGITS).log_softmax(0)[RESPONSE].tolist()
OTHER_LOGPROBS = [0.0] * len(RESPONSE)
#: What the loss reads from the batch.
LOSS_INPUTS = ("old_log_probs", "response_mask", "advantages", "rollout_is_weights")


def rows(version: str) -> Iterator[dict]:
    verl_stand_ins.install(version)
    from . import verl_hazards
    from .verl_rollouts import ENGINES

    def row(behaviour: str, call: Callable, engine: str = "vllm", **given: Any) -> dict:
        target = {"target": f"verl/{engine}@{version}"}
        return observe(behaviour, call.__name__.replace("_", "-"), target | given, partial(call, engine, **given))

    synchronous, loops = has_synchronous_rollout(), has("experimental.agent_loop")
    for engine in ENGINES:
        for mode in [{}, {"mode": "async"}] if synchronous and loops else [{}]:
            for behaviour, config in _cases(inputs.STEPS):
                yield row(behaviour, step, engine, config=config | mode, logits=LOGITS)
            for behaviour, config in _cases(inputs.VALIDATIONS):
                yield row(behaviour, request, engine, config=config | mode, validation=True)
            if has("trainer.ppo.ray_trainer") and not is_first_release():  # the others never ask for a greedy response
                yield row("do-sample-is-ignored", request, engine, config=inputs.RECIPE | mode, greedy=True)
        if not synchronous:
            yield row("verl-drops-the-penalty", server, engine, config=inputs.PENALTY, request=inputs.WITHOUT_PENALTY)
        if has("workers.config"):  # before, only the data can choose a loop
            for options in ({}, {"validation": True}, {"agent_name": "single_turn_agent"}):
                yield row("verl-custom-loop", custom_loop, engine, config=inputs.CUSTOM_LOOP, **options)
    for cases in (inputs.VLLM_STEPS, *(cases for module, cases in inputs.STEPS_BY_MODULE.items() if has(module))):
        for behaviour, config in _cases(cases):
            if config.get("trainer.use_v1", True) or has("trainer.ppo.ray_trainer"):
                yield row(behaviour, step, config=config, logits=LOGITS)
    if not has("workers.config"):  # the rollout gives way to a registry of servers in the release that adds this
        yield from (row("verl-hf-rollout", step, "hf", config=config, logits=LOGITS) for config in inputs.HF_STEPS)
        for given in inputs.HF_REQUESTS:
            yield row("verl-hf-rollout", sample, "hf", **given, transformers=transformers.__version__, logits=LOGITS)
    if not synchronous:
        yield row("verl-sync-removed", step, config={"mode": "sync"}, logits=LOGITS)
    for config in inputs.PHASES:
        yield row("verl-val-only", phases, config=config)
    for config in inputs.TEACHERS if has("experimental.teacher_loop") else ():
        yield row("verl-teacher-temperature", teacher, config=config)
    for behaviour, overrides in _cases(inputs.OVERRIDES):
        yield row(behaviour, compose, overrides=overrides)
    if has("workers.config"):
        yield from (row(behaviour, verl_hazards.group, config=config) for behaviour, config in _cases(inputs.GROUPS))
    if find("workers.engine_workers:CheckpointEngineRegistry"):
        for behaviour, config in _cases(inputs.TRANSFERS):
            yield row(behaviour, verl_hazards.sends_adapter, config=config)
    for config in inputs.REFERENCES if has("workers.engine_workers") else ():
        yield row("verl-extra-keys", verl_hazards.reference, config=config)
    for name in verl_config.NAMES:
        yield row("verl-key-exists", switches, name=name)
    for name in inputs.SECTIONS:
        yield row("verl-no-such-key", keys, name=name)
    for key in inputs.STRAYS:
        yield row("verl-extra-keys", stray, key=key)
    for name in ("RolloutConfig", "SamplingConfig") if has("workers.config") else ():
        yield row("verl-extra-keys", fields, name=name)
    yield from verl_dump.rows(version)


def _cases(by_behaviour: dict[str, list]) -> Iterator[tuple[str, Any]]:
    return ((behaviour, config) for behaviour, configs in by_behaviour.items() for config in configs)


def step(engine: str, config: dict, logits: list[float]) -> dict:
    """Take the step twice. The engine's logprobs enter the loss if other ones give the actor another batch."""
    from . import verl_actors, verl_trainers

    stand_in, whole = Engine(TRUE_LOGPROBS), verl_config.with_values(engine, config)
    batch = verl_trainers.run(whole, stand_in)
    tensors = _tensors(batch)
    kept = "rollout_log_probs" in tensors
    again = verl_config.with_values(engine, config)  # a step in bypass mode edits its config
    other = _tensors(verl_trainers.run(again, Engine(OTHER_LOGPROBS))) if kept else tensors
    scored = dict(zip(RESPONSE, verl_actors.response_logprobs(whole, batch).exp(), strict=True))
    return {
        "sent": sampling_keys(stand_in.requests[0], PENALTIES),
        "logprobs_mode": stand_in.logprobs_mode,
        "kept": kept,
        "weighted": any(str(tensors.get(name)) != str(other.get(name)) for name in LOSS_INPUTS),
        "scored": rounded(scored[token] for token in range(len(logits))),
    }


def _tensors(batch: Any) -> dict[str, list]:
    columns = getattr(batch, "batch", batch).items()
    return {name: column[0].tolist() for name, column in columns if torch.is_tensor(column)}


def request(engine: str, config: dict, validation: bool = False, greedy: bool = False, **columns: str) -> dict:
    from . import verl_trainers

    stand_in, whole = Engine(TRUE_LOGPROBS), verl_config.with_values(engine, config | (inputs.REMAX if greedy else {}))
    verl_trainers.run(whole, stand_in, validation=validation, **columns)
    return sampling_keys(stand_in.requests[-1], PENALTIES)


def sample(engine: str, config: dict, checkpoint: dict, validation: bool = False, **for_replay: Any) -> list[float]:
    """What the `hf` rollout samples its first token from."""
    from . import verl_trainers

    stand_in = Engine(TRUE_LOGPROBS, checkpoint)
    verl_trainers.run(verl_config.with_values(engine, config), stand_in, validation=validation)
    return rounded(stand_in.sampled)


def server(engine: str, config: dict, request: dict) -> dict:
    from . import verl_rollouts

    stand_in = Engine(TRUE_LOGPROBS)
    generate = verl_rollouts.server(verl_config.with_values(engine, config), stand_in).generate
    asyncio.run(generate(PROMPT_IDS, dict(request), request_id="0"))
    return sampling_keys(stand_in.requests[0])


def custom_loop(engine: str, config: dict, **options: Any) -> dict:
    """A request from a user who has the loop's two files in the working directory."""
    sys.modules["verl_penalty_loop"] = importlib.import_module(".verl_penalty_loop", __package__)
    with contextlib.chdir(Path(__file__).parent):
        return request(engine, config, **options)


def phases(engine: str, config: dict) -> list[str]:
    from . import verl_trainers

    return verl_trainers.phases(verl_config.with_values(engine, config))


def teacher(engine: str, config: dict) -> float:
    """The temperature in a request to the distillation teacher."""
    distillation = verl_config.unresolved(config).distillation
    loss = verl_config.as_workers_take_it(distillation.distillation_loss)
    params = find("experimental.teacher_loop.teacher_manager:_get_teacher_sampling_params")
    return params(distillation.teacher_models.teacher_model, loss)["temperature"]


def compose(engine: str, overrides: list[str]) -> dict:
    rollout = verl_config.compose(overrides).actor_rollout_ref.rollout
    validation = {f"val_kwargs.{key}": value for key, value in sampling_keys(rollout.get("val_kwargs", {})).items()}
    return sampling_keys(rollout) | validation


def keys(engine: str, name: str) -> list[str]:
    """The keys of a section that an override may set without a plus, in either of verl's two configs."""
    section, pattern = inputs.SECTIONS[name]
    found = [OmegaConf.select(verl_config.defaults(config), section, default=()) for config in verl_config.NAMES]
    return sorted({key for keys in found for key in keys if re.match(pattern, key)})


def switches(engine: str, name: str) -> dict[str, bool]:
    """The reader's switches that one of verl's configs has, each with whether it has a value."""
    config = OmegaConf.to_container(verl_config.defaults(name))
    found = {}
    for key in map(verl_config.full_name, inputs.SWITCHES.split()):
        *parents, last = key.split(".")
        section = reduce(lambda outer, part: outer.get(part) or {}, parents, config)
        if last in section:
            found[key] = section[last] not in (None, "???")
    return found


def stray(engine: str, key: str) -> None:
    """Take a step with a sampling key that is misspelt or misplaced."""
    request(engine, {key: 0.7})


def fields(engine: str, name: str) -> list[str]:
    return sorted(inspect.signature(find(f"workers.config.rollout:{name}")).parameters)
