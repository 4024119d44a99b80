"""A fork may have any mix of the features that have marks. No adapter may take one to come with another."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.target import Target
from rl_sampling.model.releases import SourceTree

NEMO = {"temperature": 0.7, "top_p": 1.0, "top_k": None, "val_temperature": 0.7, "val_top_p": 1.0, "val_top_k": None}
CONFIGS = {
    "trl": [
        {"temperature": 0.7},
        {"top_p": 0.9, "top_k": 20},
        {"vllm_mode": "server"},
        {"vllm_enable_sleep_mode": True},
    ],
    "verl": [{"temperature": 0.7}, {"mode": "async", "top_k": 20}, {"calculate_log_probs": True, "model.lora_rank": 8}],
    "nemo-rl": [NEMO, NEMO | {"top_p": 0.9, "val_top_p": 0.9}],
}


@pytest.mark.parametrize("name", CONFIGS)
def test_any_mix_gives_a_trace_or_a_refusal(name):
    framework, draw, traced = FRAMEWORKS[name], random.Random(0), 0
    versions = framework.releases.VERSIONS
    for _ in range(400):
        version, config = draw.choice(versions), draw.choice(CONFIGS[name])
        borrowed = tuple(
            (feature, draw.choice(versions)) for feature in framework.checkout.marks if draw.random() < 0.3
        )
        tree = SourceTree(Path("absent"), (version,), borrowed)
        target = Target(name, draw.choice(framework.adapter.PATHS), version, tree)
        with suppress(Rejected, Unsupported):
            target.trace(config, framework.adapter.facts_of(config), validation=draw.random() < 0.3)
            traced += 1
    assert traced > 50
