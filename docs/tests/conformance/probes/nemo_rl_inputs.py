"""The configs and logits that the NeMo-RL probe tries. Each config lists only what differs from NEUTRAL.

A case is a path, a config and the call's other arguments. A release is given those cases whose path it has.
"""

import itertools
import math
import random
from collections.abc import Iterable, Iterator

NEUTRAL = {"temperature": 1.0, "top_p": 1.0, "top_k": None}
RECIPE = {"temperature": 0.8, "top_p": 0.9, "top_k": 3}
TEMPERED = {"temperature": 0.8, "top_p": 0.9}
VALIDATION = {"val_temperature": 0.5, "val_top_p": 0.75}
LOGITS = [2.0, 1.5, 1.0, 0.0, -0.5, -2.0]

DIRECT = ("vllm", "sglang", "trtllm", "megatron", "dynamo")
HTTP = ("vllm-http", "trtllm-http", "megatron-http", "dynamo-http")
MEGATRON = {"megatron_cfg.enabled": True}
TRAINERS = [{}, {"dtensor_cfg._v2": True}, MEGATRON]
# The launchers that only some releases have, each with a definition that shows it is there.
LAUNCHERS = {
    "ppo": ("setup", "nemo_rl/algorithms/ppo.py"),
    "single-controller": ("MasterConfig", "nemo_rl/algorithms/single_controller_utils/config.py"),
}


def _cases(paths: Iterable[str], configs: Iterable[dict], **rest: object) -> list[tuple[str, dict, dict]]:
    return [(path, config, rest) for path, config in itertools.product(paths, configs)]


def _runs(paths: Iterable[str], *configs: dict) -> list[tuple[str, dict, dict]]:
    return _cases(paths, configs, logits=LOGITS)


_PROCESSED = {"vllm_cfg.logprobs_mode": "processed_logprobs"}
_FUSED = MEGATRON | {"megatron_cfg.use_fused_linear_logprobs": True}
_OPD = MEGATRON | {"on_policy_distillation.enabled": True}
_ASYNC = {"grpo.async_grpo.enabled": True}

# Behaviour: cases that are followed from the config to the trainer's logprobs.
RUNS = {
    "reported-logprobs": [
        *_runs([*DIRECT, *HTTP], {}, {"temperature": 0.8}, TEMPERED, {"top_p": 0.995}),
        *_runs(DIRECT, RECIPE),
        *_runs(
            ["vllm", "dynamo"],
            {"temperature": 0.8, "vllm_cfg.logprobs_mode": None},
            {"temperature": 0.8, "vllm_cfg.logprobs_mode": "raw_logprobs"},
            {"temperature": 0.8} | _PROCESSED,
            RECIPE | _PROCESSED,
        ),
    ],
    "unscored-before-0-6": _runs(["vllm"], *(trainer | {"temperature": 0.8, "top_p": 0.995} for trainer in TRAINERS)),
    "megatron-unconfigured": _runs(["megatron"], {"temperature": 0.5}),
    "megatron-refused": _runs(["megatron"], MEGATRON),
    "temperature-zero": _runs(["vllm"], *(trainer | {"temperature": 0.0} for trainer in TRAINERS)),
    "checkpoint-defaults": _cases(
        ["vllm", "vllm-http", "dynamo"],
        [{}, {"vllm_kwargs.generation_config": "vllm"}],
        logits=LOGITS,
        generation_config={"temperature": 0.6, "top_k": 20, "min_p": 0.05, "repetition_penalty": 1.1},
    ),
    "fused-logprobs": _runs(
        ["vllm"],
        *(_FUSED | {"top_k": top_k} for top_k in (None, -1, 3)),
        _FUSED | {"top_p": 0.9},
        *(_FUSED | RECIPE | {key: False} for key in _FUSED),
    ),
    "fused-temperature": _runs(["vllm"], _FUSED | {"temperature": 0.8}),
    "distillation-teachers": _runs(["vllm"], _OPD | {"temperature": 0.8}, _OPD | {"top_p": 0.995}),
    "engine-arguments": [
        *_runs(
            ["vllm"],
            {"temperature": 0.8, "vllm_kwargs.logprobs_mode": "processed_logprobs"},
            {"temperature": 0.8, "vllm_kwargs.logprobs_mode": "raw_logprobs"} | _PROCESSED,
        ),
        *_runs(["megatron"], {"mcore_generation_config.num_speculative_tokens": 2}),
        *_runs(["vllm", "dynamo"], {"vllm_kwargs.speculative_config.method": "eagle3"}),
    ],
}

# Behaviour: cases that are followed as far as the engine's door.
REQUESTS = {
    "turning-top-k-off": _cases(DIRECT, ({"top_k": top_k} for top_k in (-2, -1, 0, 1, 50, 50.0))),
    "sentinel-table": _cases(DIRECT, [{}, {"top_k": 8000}]),
    "filter-thresholds": _cases(["vllm"], [{"top_k": 7999}, {"top_p": 0.99}, {"top_p": 0.989}]),
    "config-keys": [
        *_cases(["vllm", "megatron"], ({"top_p": top_p} for top_p in (None, 0.0, 1, 1.5))),
        *_cases(["megatron"], ({key: value} for key in NEUTRAL for value in (None, "1", 2.5, "None"))),
    ],
    "greedy": [
        *_cases(DIRECT, [{}, {"temperature": 0.8, "top_p": 0.995}], greedy=True),
        *_cases(HTTP, [{}], greedy=True),
    ],
    "gym-refuses-top-k": [
        *_cases(HTTP, ({"top_k": top_k} for top_k in (-1, 0, 50, 8000))),
        *_cases(["vllm-http"], [{"algorithm": "single-controller", "top_k": 50}]),
    ],
    "paths": [
        *_cases(
            ["sglang"],
            [{"env.should_use_nemo_gym": True}, {"env.should_use_nemo_gym": True, "use_async_rollouts": True}],
        ),
        *_cases(DIRECT, ({"algorithm": name} for name in LAUNCHERS)),
    ],
    "unread-keys": _cases([*DIRECT, "vllm-http"], [{"min_p": 0.1, "repetition_penalty": 1.2, "presence_penalty": 1.5}]),
    "bad-words": [
        *_cases([*DIRECT, "vllm-http"], [{"bad_words": ["wait"]}]),
        *_cases(["vllm"], [{"bad_words": ["wait"], "algorithm": "eval", "eval.num_tests_per_prompt": 1}]),
    ],
    "validation-sampling": [
        *_cases([*DIRECT, *HTTP], [VALIDATION]),
        *_cases(["vllm", "vllm-http"], ({"val_top_k": top_k} for top_k in (-1, 0, 50))),
        *_cases(["vllm"], [{"algorithm": name} | VALIDATION for name in LAUNCHERS]),
        *_cases(["vllm-http"], [{"temperature": 0.8}, {"temperature": 0.8} | VALIDATION], validation=True),
    ],
    "evaluation": [
        *_cases(DIRECT, [{"algorithm": "eval", "eval.num_tests_per_prompt": 1}]),
        *_cases(
            ["vllm"],
            (
                config | {"algorithm": "eval", "eval.num_tests_per_prompt": tests}
                for config in ({"top_p": 0.95}, {"temperature": 0.0}, {"top_k": 1}, {"top_k": -1})
                for tests in (1, 2, 4)
            ),
        ),
    ],
    "logprobs-in-the-loss": _cases(["vllm"], [_ASYNC, _ASYNC | {"loss_fn.use_importance_sampling_correction": True}]),
}

HANDLER = [
    (path, config, {"request": body})
    for path in ("vllm-http", "trtllm-http")
    for config, body in [
        (TEMPERED, TEMPERED),
        (TEMPERED, {}),
        (TEMPERED, {"temperature": 0.8}),
        (TEMPERED, {"top_p": 0.9}),
        (TEMPERED, {"temperature": 1.0, "top_p": 0.9}),
        (TEMPERED, {"temperature": 0.8, "top_p": 1.0}),
        *((TEMPERED, TEMPERED | {"top_k": top_k}) for top_k in (None, -1, 0, 50)),
        (TEMPERED, TEMPERED | {"min_p": 0.05, "repetition_penalty": 1.1, "presence_penalty": 1.5}),
        (RECIPE, TEMPERED),
        (RECIPE, RECIPE),
        (TEMPERED | VALIDATION, {"temperature": 0.5, "top_p": 0.75}),
        (TEMPERED | VALIDATION, {"temperature": 0.5, "top_p": 0.9}),
    ]
]

MASKED = [
    {"logprobs": [-0.5, -math.inf, -2.0, -1.0], "mask": [1.0, 1.0, 1.0, 0.0]},
    {"logprobs": [-0.5, -math.inf], "mask": [1.0, 0.0]},
]

_ON_POLICY_KL = {"loss_fn.use_on_policy_kl_approximation": True}
LOSS = [
    {},
    {"loss_fn.use_importance_sampling_correction": True},
    _ON_POLICY_KL,
    _ON_POLICY_KL | {"loss_fn.reference_policy_kl_penalty": 0},
    _ON_POLICY_KL | {"loss_fn.use_kl_in_reward": True},
    {"grpo.seq_logprob_error_threshold": 2.0},
    {"loss_fn.force_on_policy_ratio": True},
    {"loss_fn.sequence_level_importance_ratios": True, "loss_fn.token_level_loss": False},
]

_IN_REWARD = RECIPE | {"grpo.adv_estimator.name": "reinforce_plus_plus", "loss_fn.use_kl_in_reward": True}
KL_IN_REWARD = [
    *(trainer | _IN_REWARD for trainer in TRAINERS),
    _IN_REWARD | {"grpo.adv_estimator.name": "grpo"},
    _IN_REWARD | {"loss_fn.use_kl_in_reward": False},
    _IN_REWARD | {"loss_fn.reference_policy_kl_penalty": 0},
]

_HALVES = [math.log(probability) for probability in (0.5, 0.25, 0.125, 0.125)]
# Config, logits.
_SCORED = [
    *(({"top_k": top_k}, LOGITS) for top_k in (-1, 0, 1, 3, 6, 7)),
    *(({"top_p": top_p}, LOGITS) for top_p in (None, 0.0, 1e-9, 0.8, 1.5)),
    *(({"temperature": temperature}, LOGITS) for temperature in (0.5, 2.0)),
    ({"top_k": 7, "top_p": 0.8}, LOGITS),
    ({"top_k": 0, "top_p": 0.8}, LOGITS),
    ({"top_k": 3, "top_p": 0.8}, [math.log(probability) for probability in (0.4, 0.3, 0.15, 0.1, 0.05)]),
    ({"top_p": 0.5}, _HALVES),
    ({"top_p": 0.75}, _HALVES),
    ({"top_k": 2}, [2.0, 1.0, 1.0, 1.0, 0.0]),
    ({"top_k": 2, "top_p": 0.99}, [2.0, 1.0, 1.0, 1.0, 0.0]),
    ({"top_k": 1}, [1.0, 1.0, 0.0, -1.0]),
]
# Top-p cuts through equal logits here, so which of them stay is arbitrary.
_TIES = [({"top_p": 0.5}, [0.0] * 4), ({"top_k": 2, "top_p": 0.7}, [2.0, 1.0, 1.0, 1.0, 0.0])]


def scored() -> Iterator[tuple[dict, list[float], bool]]:
    """Config, logits, and whether the cut falls among ties. The trainers take the random cases in turn."""
    yield from ((config, logits, False) for config, logits in _SCORED)
    yield from ((config, logits, True) for config, logits in _TIES)
    for trainer, (config, logits) in zip(itertools.cycle(TRAINERS), itertools.islice(_random_scored(), 36)):
        yield trainer | config, logits, False


def _random_scored() -> Iterator[tuple[dict, list[float]]]:
    rng = random.Random(0)
    while True:
        logits = [hundredths / 100 for hundredths in rng.sample(range(-300, 300), rng.randint(4, 9))]
        config = {
            "temperature": rng.choice([0.6, 0.8, 1.0, 1.3]),
            "top_p": rng.choice([0.5, 0.7, 0.9, 0.95, 1.0]),
            "top_k": rng.choice([None, *range(2, len(logits) + 1)]),
        }
        if not _near_a_boundary(logits, config["temperature"], config["top_p"]):
            yield config, logits


def _near_a_boundary(logits: list[float], temperature: float, top_p: float) -> bool:
    """Whether rounding could decide where top-p cuts, after any top-k."""
    masses = itertools.accumulate(math.exp(logit / temperature) for logit in sorted(logits, reverse=True))
    return top_p < 1 and any(abs(part / whole - top_p) < 1e-4 for part, whole in itertools.combinations(masses, 2))
