"""TRL: what its trainers send, what generate() then samples from, and what the trainer scores."""

import asyncio
import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import torch

from . import observe, rounded
from . import trl_inputs as inputs
from .placeholders import hand_over, nested, sent_by
from .tiny_model import LOGITS, PROMPT, PROMPT_IDS
from .trl_stand_ins import install_vllm
from .trl_trainers import async_loop, grpo_trainer, home_of


def rows(version: str) -> Iterator[dict]:
    install_vllm(version)

    def row(behaviour: str, call: Any, path: str, **given: Any) -> dict:
        target = {"target": f"trl/{path}@{version}"}
        return observe(behaviour, call.__name__, target | given, partial(call, path, **given))

    for path, behaviours in inputs.REQUESTS.items():
        for behaviour, configs in behaviours.items():
            for config in configs:
                yield row(behaviour, request, path, config=config)
    for path in ("grpo-transformers", "grpo-continuous-batching"):
        for config, checkpoint, logits in inputs.APPLIED:
            given = {"config": config, "generation_config": checkpoint, "logits": logits, "prompt": PROMPT_IDS}
            yield row("checkpoint-fills-none", applied, path, **given)
    for path, configs in inputs.SCORED.items():
        for config in configs:
            behaviour = "greedy-in-trl" if config.get("temperature") == 0 else "generation-kwargs"
            yield row(behaviour, scored, path, config=config, logits=LOGITS)
    for path, configs in inputs.REPLAYS.items():
        for config in configs:
            yield row("kept-set-replay", replays, path, config=config)
    yield row("grpo-paths", fields, "grpo-vllm", name="GRPOConfig")
    yield row("async-payload", fields, "async-grpo", name="AsyncGRPOConfig")


def fields(path: str, name: str) -> list[str]:
    return sorted(inspect.signature(getattr(home_of(name), name)).parameters)


def request(path: str, config: dict) -> dict:
    if path == "async-grpo":
        loop = async_loop(config)
        one_turn = getattr(loop, "generate_one_turn", None) or loop._generate_one_turn
        return sent_by(lambda: asyncio.run(one_turn(PROMPT_IDS)))

    def generate(*args: Any, generation_config: Any, **kwargs: Any) -> None:
        hand_over(**vars(generation_config))

    trainer = grpo_trainer(path, config)
    trainer.model.generate = trainer.model.generate_batch = generate
    return sent_by(lambda: trainer._generate([PROMPT]), nested(config).get("generation_kwargs", ()))


def applied(path: str, config: dict, generation_config: dict | None, logits: list[float], prompt: list[int]) -> list:
    """The weights that transformers draws the first token with."""
    trainer = grpo_trainer(path, config, logits, generation_config)
    with patch("torch.multinomial", wraps=torch.multinomial) as draw:
        trainer._generate([trainer.processing_class.decode(prompt)])
    return rounded(draw.call_args.args[0][0])


def scored(path: str, config: dict, logits: list[float]) -> list[float]:
    """The trainer's probability for each token of the vocabulary as a one-token completion."""
    trainer = grpo_trainer(path, config, logits)
    sequences = torch.tensor([[*PROMPT_IDS, token] for token in range(len(logits))])
    with torch.no_grad():
        logprobs, *_ = trainer._get_per_token_logps_and_entropies(
            trainer.model, sequences, torch.ones_like(sequences), logits_to_keep=1
        )
    return rounded(logprobs.exp().flatten())


def replays(path: str, config: dict) -> bool:
    """Whether the trainer will ask vLLM for each token's kept set. Releases without the feature lack the flags."""
    if path == "async-grpo":
        return getattr(async_loop(config), "sampling_replay", False)
    generation = getattr(grpo_trainer(path, config), "vllm_generation", None)
    return getattr(generation, "return_sampling_mask", False)
