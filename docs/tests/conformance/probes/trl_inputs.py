"""The configs that the TRL probe tries. Nested keys are dotted."""

from .tiny_model import LOGITS

# Long enough for transformers' default top_k of 50 to show.
LONG_LOGITS = [-index / 8 for index in range(64)]
CHECKPOINT = {"do_sample": True, "temperature": 0.6, "top_p": 0.85, "top_k": 4, "min_p": 0.2, "repetition_penalty": 1.3}
NO_CORRECTION = {"vllm_importance_sampling_correction": False}

VALUES = [
    {},
    {"temperature": 0.8, "top_p": 0.9, "top_k": 50, "min_p": 0.05},
    {"temperature": 0.0},
    {"top_k": None},
    {"top_k": -1},
    {"top_k": 50},
    {"min_p": 0.0},
    {"do_sample": False},
]
RARE_VALUES = [{"temperature": None}, {"temperature": -1.0}, {"top_p": None}, {"top_p": 1.5}, {"topp": 0.9}]
GUARDS = [{"top_p": 0.9}, {"min_p": 0.05}, {"repetition_penalty": 1.1}]
VLLM_GUARDS = [
    {"top_p": 0.9, "top_k": -1},
    {"top_p": 0.9, "top_k": None},
    {"min_p": 0.05, "top_k": -1},
    {"repetition_penalty": None},
    {"top_p": 0.9, "repetition_penalty": 1.1},
]
UNCORRECTED = [{**config, **NO_CORRECTION} for config in [*GUARDS, {"top_k": None}]]
GENERATION_KWARGS = [
    {"temperature": 0.7, "top_k": 50, "generation_kwargs.temperature": 0.5, "generation_kwargs.top_k": 5},
    {"generation_kwargs.top_p": 0.9, "generation_kwargs.min_p": 0.05, "generation_kwargs.repetition_penalty": 1.3},
    {"generation_kwargs.presence_penalty": 0.5, "generation_kwargs.min_p": None},
    {"generation_kwargs.do_sample": False},
]

REQUESTS = {
    "grpo-transformers": {
        "grpo-paths": VALUES + RARE_VALUES,
        "trl-guards": GUARDS,
        "generation-kwargs": GENERATION_KWARGS,
    },
    "grpo-continuous-batching": {
        "grpo-paths": VALUES[:5],
        "trl-guards": [{"top_p": 0.9, "repetition_penalty": 1.1}],
        "generation-kwargs": GENERATION_KWARGS[:1],
    },
    "grpo-vllm": {
        "grpo-paths": VALUES + RARE_VALUES,
        "trl-guards": GUARDS + VLLM_GUARDS + UNCORRECTED,
        "generation-kwargs": GENERATION_KWARGS,
    },
    "async-grpo": {
        "async-payload": [*VALUES, *RARE_VALUES, {"temperature": 0.7}],
        "trl-guards": [*GUARDS, *VLLM_GUARDS[:3], NO_CORRECTION],
        "generation-kwargs": [{"generation_kwargs.top_k": 5}],
    },
}

_NONE = dict.fromkeys(["temperature", "top_p", "top_k", "repetition_penalty"])
# Config, the checkpoint's generation config, logits.
APPLIED = [
    ({}, CHECKPOINT, LOGITS),
    ({"min_p": 0.0}, CHECKPOINT, LOGITS),
    ({"top_k": None, "min_p": 0.0}, CHECKPOINT, LOGITS),
    (_NONE, CHECKPOINT, LOGITS),
    ({"top_k": None}, None, LONG_LOGITS),
    ({"top_k": -1}, None, LOGITS),
    ({"temperature": 0.8, "top_p": 0.95, "top_k": 5, "min_p": 0.2, "repetition_penalty": 1.3}, None, LOGITS),
]

SCORED = {
    "grpo-transformers": [
        {"temperature": 0.7, "top_p": 0.8, "top_k": 2, "repetition_penalty": 1.3},
        {"temperature": 0.7, "generation_kwargs.temperature": 0.5},
    ],
    "grpo-continuous-batching": [{"temperature": 0.7, "top_k": 2}],
    "grpo-vllm": [
        {"temperature": 0.7, "generation_kwargs.temperature": 0.5, "generation_kwargs.top_k": 2},
        {"top_p": 0.8, **NO_CORRECTION},
        {"temperature": 0.0},
    ],
}

_REPLAYS = [
    {},
    {"top_k": 50},
    {"top_p": 0.9, "top_k": -1},
    {"min_p": 0.05, "top_k": -1},
    {"top_k": 50, "temperature": 0.0},
]
REPLAYS = {
    "grpo-transformers": [{"top_k": 50}],
    "grpo-vllm": [*_REPLAYS, {"top_k": 50, **NO_CORRECTION}, {"generation_kwargs.top_k": 5}],
    "async-grpo": _REPLAYS,
}
