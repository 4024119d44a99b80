"""The configs and logits that the NeMo-RL probe tries. Each config lists only what differs from NEUTRAL."""

import itertools
import math
import random
from collections.abc import Iterator

NEUTRAL = {"temperature": 1.0, "top_p": 1.0, "top_k": None}
RECIPE = {"temperature": 0.8, "top_p": 0.9, "top_k": 50}
TEMPERED = {"temperature": 0.8, "top_p": 0.9}
VALIDATION = {"val_temperature": 0.5, "val_top_p": 0.75}

DIRECT = {
    "sentinel-table": [{}, RECIPE, {"temperature": 0.0}, {"min_p": 0.05, "repetition_penalty": 1.1}],
    "turning-top-k-off": [
        *({"top_k": top_k} for top_k in (-2, -1, 0, 1, 50, 50.0)),
        *({"top_p": top_p} for top_p in (None, 0.0, 1, 1.5)),
    ],
}
GREEDY = [{}, RECIPE, {"top_k": 0}]
GYM = [{}, TEMPERED, {"top_k": -1}, {"top_k": 0}, {"top_k": 50}, {"top_p": None}, {"top_p": 1.5}]

# Config, request body.
HANDLER = [
    (TEMPERED, TEMPERED),
    (TEMPERED, {}),
    (TEMPERED, {"temperature": 0.8}),
    (TEMPERED, {"top_p": 0.9}),
    (TEMPERED, {"temperature": 1.0, "top_p": 0.9}),
    (TEMPERED, {"temperature": 0.8, "top_p": 1.0}),
    *((TEMPERED, TEMPERED | {"top_k": top_k}) for top_k in (None, -1, 0, 50)),
    (TEMPERED, TEMPERED | {"min_p": 0.05, "repetition_penalty": 1.1}),
    (RECIPE, TEMPERED),
    (RECIPE, RECIPE),
    (TEMPERED | VALIDATION, {"temperature": 0.5, "top_p": 0.75}),
    (TEMPERED | VALIDATION, {"temperature": 0.5, "top_p": 0.9}),
]

_FUSED = {"megatron_cfg.enabled": True, "megatron_cfg.use_fused_linear_logprobs": True}
# Behaviour: [(path, config)].
GUARDS = {
    "validation-sampling": [
        *((path, {}) for path in ("vllm", "vllm-http")),
        *(
            (path, VALIDATION)
            for path in ("vllm", "vllm-http", "sglang", "trtllm-http", "megatron-http", "dynamo-http")
        ),
        *((path, {"val_top_k": top_k}) for path in ("vllm", "vllm-http") for top_k in (-1, 0, 50)),
        ("vllm", {"val_top_p": 0.75}),
        ("vllm", {"top_k": 50, "val_top_k": 50}),
    ],
    "evaluation": [
        ("vllm", config | {"eval.num_tests_per_prompt": tests})
        for config in ({}, {"temperature": 0.0}, {"top_k": 1}, {"top_k": -1})
        for tests in (1, 4)
    ],
    "fused-logprobs": [
        *(("vllm", _FUSED | {"top_k": top_k}) for top_k in (None, -1, 0, 50)),
        ("vllm", _FUSED | {"top_p": 0.9}),
        ("vllm", _FUSED | {"temperature": 0.8}),
        *(("vllm", _FUSED | RECIPE | {key: False}) for key in _FUSED),
    ],
}

_LOGITS = [2.0, 1.5, 1.0, 0.0, -0.5, -2.0]
_HALVES = [math.log(probability) for probability in (0.5, 0.25, 0.125, 0.125)]
# Config, logits.
SCORED = [
    *(({"top_k": top_k}, _LOGITS) for top_k in (None, -1, 0, 1, 3, 6, 7)),
    *(({"top_p": top_p}, _LOGITS) for top_p in (None, 0.0, 1e-9, 0.8, 1.5)),
    *(({"temperature": temperature}, _LOGITS) for temperature in (0.0, 0.5, 2.0)),
    ({"top_k": 7, "top_p": 0.8}, _LOGITS),
    ({"top_k": 0, "top_p": 0.8}, _LOGITS),
    ({"temperature": 0.8, "top_p": 0.9, "top_k": 3}, _LOGITS),
    ({"top_k": 3, "top_p": 0.8}, [math.log(probability) for probability in (0.4, 0.3, 0.15, 0.1, 0.05)]),
    ({"top_p": 0.5}, _HALVES),
    ({"top_p": 0.75}, _HALVES),
    ({"top_k": 2}, [2.0, 1.0, 1.0, 1.0, 0.0]),
    ({"top_k": 2, "top_p": 0.99}, [2.0, 1.0, 1.0, 1.0, 0.0]),
    ({"top_k": 1}, [1.0, 1.0, 0.0, -1.0]),
]
# Top-p cuts through equal logits here, so which of them stay is arbitrary.
SCORED_TIES = [({"top_p": 0.5}, [0.0] * 4), ({"top_k": 2, "top_p": 0.7}, [2.0, 1.0, 1.0, 1.0, 0.0])]

# Logprobs, mask.
MASKED = [([-0.5, -math.inf, -2.0, -1.0], [1.0, 1.0, 1.0, 0.0]), ([-0.5, -math.inf], [1.0, 0.0])]


def random_scored(count: int = 120) -> Iterator[tuple[dict, list[float]]]:
    rng = random.Random(0)
    while count:
        logits = [hundredths / 100 for hundredths in rng.sample(range(-300, 300), rng.randint(4, 9))]
        config = {
            "temperature": rng.choice([0.6, 0.8, 1.0, 1.3]),
            "top_p": rng.choice([0.5, 0.7, 0.9, 0.95, 1.0]),
            "top_k": rng.choice([None, *range(2, len(logits) + 1)]),
        }
        if not _near_a_boundary(logits, config["temperature"], config["top_p"]):
            count -= 1
            yield config, logits


def _near_a_boundary(logits: list[float], temperature: float, top_p: float) -> bool:
    """Whether rounding could decide where top-p cuts, after any top-k."""
    masses = itertools.accumulate(math.exp(logit / temperature) for logit in sorted(logits, reverse=True))
    return top_p < 1 and any(abs(part / whole - top_p) < 1e-4 for part, whole in itertools.combinations(masses, 2))


UNREAD = {"min_p": 0.1, "repetition_penalty": 1.2}
SCHEMA = [{key: value} for key in NEUTRAL for value in (None, "1", 1.0, 2.5, "None")]
LOGPROBS_MODES = [
    {},
    {"vllm_cfg.logprobs_mode": None},
    {"vllm_cfg.logprobs_mode": "processed_logprobs"},
    {"vllm_kwargs.logprobs_mode": "processed_logprobs"},
    {"vllm_cfg.logprobs_mode": "raw_logprobs", "vllm_kwargs.logprobs_mode": "processed_logprobs"},
]
