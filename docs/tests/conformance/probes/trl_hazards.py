"""What TRL's real trainers do with the settings that spoil a run while the distributions agree."""

import contextlib
import math
import sys
from unittest.mock import MagicMock, patch

import torch

from .tiny_model import checkpoint
from .trl_inputs import COLOCATED, FILTERS, SERVER
from .trl_trainers import built, class_of, first_loss, sample
from .trl_vllm import Draws

SLEEPING = COLOCATED | {"vllm_enable_sleep_mode": True}
LOGPROBS = "generation_kwargs.logprobs"


def weights(path: str, config: dict) -> list[str]:
    """The weights that vLLM holds in each of two generations within one optimiser step."""
    draws = Draws()
    with built(path, config, checkpoint(), draws) as trainer:
        sample(trainer)
        trainer.model.eval()  # in training, the first batch would be reused
        sample(trainer)
    return draws.weights


def repeats(path: str, config: dict) -> bool:
    """Whether a group reaches vLLM as several requests that have the config's seed."""
    draws, seeds = Draws(), []
    with patch.object(draws, "request", lambda **params: seeds.append(params.get("seed")) or params):
        first_loss(path, config, checkpoint(), draws)
    return seeds == [config["generation_kwargs.seed"]] and max(draws.requests, default=1) > 1


def misreads(path: str, config: dict) -> bool:
    """Whether the loss changes when vLLM also returns the logprobs of the likeliest tokens."""
    losses = [first_loss(path, each, checkpoint(), Draws()).value for each in (config, config | {LOGPROBS: 0})]
    return not math.isclose(*losses, abs_tol=1e-6)


def drops_weight(path: str, config: dict) -> bool:
    """Whether the trainer calls Liger's loss without the importance weight. Liger itself needs a GPU."""
    loss = MagicMock(return_value=(torch.tensor(0.0), [torch.tensor(0.0)]))
    module = sys.modules[class_of(path, "Trainer").__module__]
    with contextlib.ExitStack() as stack:
        stack.enter_context(patch.object(module, "is_liger_kernel_available", lambda: True))
        stack.enter_context(patch.object(module, "LigerFusedLinearGRPOLoss", lambda **options: loss, create=True))
        stack.enter_context(patch("transformers.trainer.apply_liger_kernel", create=True))
        stack.enter_context(patch("transformers.trainer.is_liger_kernel_available", lambda: True, create=True))
        stack.enter_context(
            patch.dict(
                sys.modules, dict.fromkeys(["liger_kernel", "liger_kernel.transformers"], MagicMock(__spec__=True))
            )
        )
        trainer = stack.enter_context(built(path, config, checkpoint(), Draws()))
        inputs = sample(trainer)
        trainer.compute_loss(trainer.model, inputs)
    return not any(value is inputs["importance_sampling_ratio"] for value in loss.call_args.kwargs.values())


def nan_logprob(path: str, config: dict) -> str:
    """How a step ends in which vLLM reports a logprob of NaN."""
    try:
        return "nan" if math.isnan(first_loss(path, config, checkpoint(), Draws(nudge=math.nan)).value) else "finite"
    except RuntimeError as error:
        return str(error)


def without_mask(path: str, config: dict) -> dict[int, float]:
    """What the trainer scores when its server returns no kept sets."""
    loss = first_loss(path, config, checkpoint(), Draws(server_has_mask=False))
    return {token: round(math.exp(logprob), 6) for token, logprob in sorted(loss.logprobs.items())}


def cases() -> list[tuple]:
    """Each call with its path, behaviour and config. One with a field that the release lacks is passed over."""
    correcting = {"vllm_importance_sampling_correction": True}
    found = [
        (weights, "grpo-vllm", "trl-sleep-mode", SLEEPING),
        (weights, "rloo-vllm", "trl-sleep-unsynced", SLEEPING),
        *(
            (repeats, "grpo-vllm", "trl-shared-seed", mode | {"generation_kwargs.seed": 7})
            for mode in (COLOCATED, SERVER)
        ),
        (repeats, "rloo-vllm", "trl-shared-seed", COLOCATED | {"generation_kwargs.seed": 7}),
        *((misreads, "grpo-vllm", "trl-likeliest-logprob", mode | {LOGPROBS: 2}) for mode in (COLOCATED, SERVER)),
        (nan_logprob, "grpo-vllm", "trl-importance-weight", COLOCATED | correcting),
        (without_mask, "grpo-vllm", "trl-server-mask", SERVER | FILTERS),
        (without_mask, "async-grpo", "trl-server-mask", FILTERS),
    ]
    if hasattr(class_of("grpo-vllm", "Trainer"), "compute_liger_loss"):
        key = "use_liger_loss" if hasattr(class_of("grpo-vllm", "Config"), "use_liger_loss") else "use_liger_kernel"
        found.append((drops_weight, "grpo-vllm", "trl-liger-loss", COLOCATED | correcting | {key: True}))
    return found
