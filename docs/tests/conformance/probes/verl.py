"""verl: what Hydra composes, what the rollouts send, and what the trainer scores.

verl is imported inside the functions, once the stand-ins for Ray and the engines are in place.
"""

import asyncio
import contextlib
import importlib
import inspect
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from packaging.version import Version

from . import observe, rounded, verl_stand_ins
from . import verl_inputs as inputs
from .placeholders import sampling_keys, sent_by
from .tiny_model import LOGITS, PROMPT_IDS


def rows(version: str) -> Iterator[dict]:
    verl_stand_ins.install(version)
    from .verl_rollouts import ENGINES

    def row(behaviour: str, call: Callable, engine: str, **given: Any) -> dict:
        target = {"target": f"verl/{engine}@{version}"}
        return observe(behaviour, call.__name__.replace("_", "-"), target | given, partial(call, engine, **given))

    for engine in ENGINES:
        for behaviour, cases in inputs.REQUESTS.items():
            for config, validation in cases:
                yield row(behaviour, request, engine, config=config, **({"validation": True} if validation else {}))
        for config, body in inputs.SERVER:
            yield row("verl-drops-the-penalty", server, engine, config=config, request=body)
        if Version(version) >= Version("0.9"):
            yield row("verl-drops-the-penalty", custom_loop, engine, config=inputs.CUSTOM_LOOP)
    for overrides in inputs.OVERRIDES:
        yield row("penalty-needs-a-plus", compose, "vllm", overrides=overrides)
    for config in inputs.SCORED:
        yield row("full-vocabulary-trainer", scored, "vllm", config=config, logits=LOGITS)
    for name in ("RolloutConfig", "SamplingConfig"):
        yield row("penalty-needs-a-plus", fields, "vllm", name=name)


def fields(engine: str, name: str) -> list[str]:
    from verl.workers.config import rollout

    return sorted(inspect.signature(getattr(rollout, name)).parameters)


def compose(engine: str, overrides: list[str]) -> dict:
    from . import verl_rollouts

    rollout = verl_rollouts.compose(engine, overrides).actor_rollout_ref.rollout
    return sampling_keys(rollout) | {
        f"val_kwargs.{key}": value for key, value in sampling_keys(rollout.val_kwargs).items()
    }


def request(engine: str, config: dict, validation: bool = False) -> dict:
    from verl.utils.config import validate_config

    from . import verl_rollouts

    whole = verl_rollouts.compose(engine, _overrides(config))
    validate_config(whole, use_reference_policy=False, use_critic=False)
    if whole.actor_rollout_ref.rollout.mode == "sync":
        return sent_by(lambda: verl_rollouts.run_synchronous(whole, validation))
    return sent_by(lambda: asyncio.run(verl_rollouts.run_agent_loop(whole, validation)))


def server(engine: str, config: dict, request: dict) -> dict:
    from . import verl_rollouts

    generate = verl_rollouts.server(verl_rollouts.compose(engine, _overrides(config))).generate
    return sent_by(lambda: asyncio.run(generate(PROMPT_IDS, dict(request), request_id="0")))


def custom_loop(engine: str, config: dict) -> dict:
    """A request from a user who has the loop's two files in the working directory."""
    sys.modules["verl_penalty_loop"] = importlib.import_module(".verl_penalty_loop", __package__)
    with contextlib.chdir(Path(__file__).parent):
        return request(engine, config)


def scored(engine: str, config: dict, logits: list[float]) -> list[float]:
    from .verl_scoring import logprobs

    return rounded(logprobs(logits, config["temperature"]).exp().flatten())


def _overrides(config: dict) -> list[str]:
    return [f"++{inputs.ROLLOUT}.{key}={json.dumps(value)}" for key, value in config.items()]
