"""The guide's trainer that writes a dump, in one step of TRL's real GRPO."""

import inspect
import runpy
from collections.abc import Iterator
from unittest.mock import patch

from . import observe, trl_trainers
from .dumps import SNIPPETS, written_by
from .tiny_model import checkpoint
from .trl_vllm import Draws

# With two iterations, TRL scores the batch once more, before it trains on it.
CONFIGS = ({"temperature": 0.8}, {"temperature": 0.8, "num_iterations": 2})
METRICS = ("sampling/sampling_logp_difference/mean", "sampling/sampling_logp_difference/max")


def rows(version: str) -> Iterator[dict]:
    """None for a release that does not hand the engine's logprobs to the loss."""
    if 'output["sampling_per_token_logps"]' in inspect.getsource(trl_trainers.exported("GRPOTrainer")):
        for config in CONFIGS:
            given = {"target": f"trl/grpo-vllm@{version}", "config": config}
            yield observe("write-a-dump", "dump", given, lambda config=config: written_by(lambda: _step(config)))


def _step(config: dict) -> dict[str, float]:
    trainers, exported = [], trl_trainers.exported

    class Watched(runpy.run_path(str(SNIPPETS / "dump_trl.py"))["DumpingTrainer"]):
        def compute_loss(self, *args, **kwargs):
            trainers.append(self)
            return super().compute_loss(*args, **kwargs)

    with patch.object(trl_trainers, "exported", lambda name: Watched if name == "GRPOTrainer" else exported(name)):
        trl_trainers.first_loss("grpo-vllm", config, checkpoint(), Draws(nudge=-0.2))
    return {name: trainers[0]._metrics["train"][name][-1] for name in METRICS}
