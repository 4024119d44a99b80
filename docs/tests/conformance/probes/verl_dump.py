"""The guide's lines that write a dump, added to verl's module as the guide says, in one step of its real trainer."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from unittest.mock import patch

from . import observe, verl_config
from .dumps import SNIPPETS, written_by
from .verl_stand_ins import RESPONSE, Engine, find, has

CONFIG = {"temperature": 0.8, "calculate_log_probs": True}
ENGINE_LOGPROBS = [-0.5 * (1 + token) for token in RESPONSE]
METRICS = ("training/rollout_probs_diff_mean", "training/rollout_probs_diff_max")


def rows(version: str) -> Iterator[dict]:
    if has("utils.debug.metrics"):
        given = {"target": f"verl/vllm@{version}", "config": CONFIG}
        yield observe("write-a-dump", "dump", given, lambda: written_by(_step))


def _step() -> dict[str, float]:
    from . import verl_trainers

    find("trainer.ppo.v1.trainer_sync:PPOTrainerSync")  # loaded first, so that no later step keeps the lines
    module, batches = importlib.import_module("verl.utils.debug.metrics"), []
    original, added = module.calculate_debug_metrics, {}
    exec((SNIPPETS / "dump_verl.py").read_text(encoding="utf-8"), added)

    def watched(data):
        batches.append(data)
        return added["calculate_debug_metrics"](data)

    with ExitStack() as stack:
        # A trainer that is loaded already has its own name for the function.
        for name, loaded in list(sys.modules.items()):
            if name.startswith("verl.") and vars(loaded).get("calculate_debug_metrics") is original:
                stack.enter_context(patch.object(loaded, "calculate_debug_metrics", watched))
        verl_trainers.run(verl_config.with_values("vllm", CONFIG), Engine(ENGINE_LOGPROBS))
    logged = original(batches[0])
    return {name: logged[name] for name in METRICS}
