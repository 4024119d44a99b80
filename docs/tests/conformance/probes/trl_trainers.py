"""TRL's real trainers, built by their real constructors from a flat config."""

import asyncio
import importlib
import inspect
import sys
from collections.abc import Sequence
from typing import Any
from unittest.mock import MagicMock, patch

from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer

from .placeholders import nested
from .tiny_model import LOGITS, PROMPT, SCRATCH, checkpoint
from .trl_stand_ins import Session

ON_A_CPU = {"output_dir": SCRATCH.name, "use_cpu": True, "bf16": False, "report_to": "none", "max_steps": 1}
PATHS = {
    "grpo-transformers": {},
    "grpo-continuous-batching": {
        "use_transformers_continuous_batching": True,
        "transformers_continuous_batching_config": {"num_blocks": 8, "max_batch_tokens": 16},
    },
    "grpo-vllm": {"use_vllm": True, "vllm_mode": "colocate"},
}


def reward(completions: list[str], **columns: Any) -> list[float]:
    return [0.0] * len(completions)


def _construct(trainer_class: type, args: Any, folder: str) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.response_template = {}
    dataset = Dataset.from_dict({"prompt": [PROMPT]})
    return trainer_class(folder, reward_funcs=reward, args=args, train_dataset=dataset, processing_class=tokenizer)


def grpo_trainer(
    path: str, config: dict, logits: Sequence[float] = LOGITS, generation_config: dict | None = None
) -> Any:
    from trl import GRPOConfig, GRPOTrainer

    args = GRPOConfig(**ON_A_CPU, **PATHS[path], max_completion_length=1, **nested(config))
    # Colocation looks for a free port and exports RANK and the like, which would make the next trainer distributed.
    with patch("trl.generation.vllm_generation.ensure_master_addr_port"), patch.dict("os.environ"):
        trainer = _construct(GRPOTrainer, args, checkpoint(logits, generation_config))
    if trainer.use_vllm:
        trainer.vllm_generation.sync_weights = MagicMock()
    return trainer


def home_of(name: str) -> Any:
    """The module that exports a class: the async ones were experimental at first."""
    import trl

    return trl if hasattr(trl, name) else importlib.import_module("trl.experimental.async_grpo")


def async_loop(config: dict) -> Any:
    """The rollout loop, from the arguments that the trainer would send to its child process."""
    home = home_of("AsyncGRPOTrainer")
    args = home.AsyncGRPOConfig(**ON_A_CPU, **nested(config))
    load = AutoModelForCausalLM.from_pretrained
    with (
        patch.object(AutoModelForCausalLM, "from_pretrained", lambda folder, **gpu_options: load(folder)),
        patch("torch.cuda.get_device_name", return_value="none"),
    ):
        worker = _construct(home.AsyncGRPOTrainer, args, checkpoint()).rollout_worker

    loop_class = getattr(worker, "_loop_cls", None) or sys.modules[type(worker).__module__]._AsyncRolloutLoop
    parameters = inspect.signature(loop_class).parameters.values()
    queues = {parameter.name: MagicMock(value=0) for parameter in parameters if parameter.default is parameter.empty}
    loop = loop_class(**queues | worker._loop_kwargs)
    loop.session = Session()
    if hasattr(loop, "_check_sampling_replay"):
        asyncio.run(loop._check_sampling_replay())
    return loop
