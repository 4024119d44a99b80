"""What the TRL probe tries, as (path, behaviour, arguments). Nested keys are dotted."""

# Long enough for a default top_k of 50 to show.
LONG_LOGITS = [-index / 8 for index in range(52)]
CHECKPOINT = {"do_sample": True, "temperature": 0.6, "top_p": 0.95, "top_k": 4, "min_p": 0.2, "repetition_penalty": 1.3}
FILTERS = {"temperature": 0.8, "top_p": 0.9, "top_k": 4, "min_p": 0.05}
COLOCATED, SERVER = {"vllm_mode": "colocate"}, {"vllm_mode": "server"}
NO_CORRECTION = {"vllm_importance_sampling_correction": False}
MASK = {"off_policy_mask_threshold": 0.1}
GRAMMARS = [{"vllm_guided_decoding_regex": "a|b"}, {"vllm_structured_outputs_regex": "a|b"}]
GRAMMAR_INSIDE = {"generation_kwargs.structured_outputs.regex": "a"}
INSIDE = {"temperature": 0.7, "generation_kwargs.temperature": 0.5, "generation_kwargs.top_k": 3}
GUARDED = [{"top_p": 0.9}, {"min_p": 0.05}, {"repetition_penalty": 1.3}]


def _each(path: str, behaviour: str, *configs: dict, **more: object) -> list[tuple[str, str, dict]]:
    return [(path, behaviour, {"config": config, **more}) for config in configs]


REQUESTS = [
    *_each("grpo-transformers", "grpo-paths", {}, {"top_k": None}, INSIDE),
    *_each("grpo-vllm", "grpo-paths", {}, {"top_k": None}, {"top_k": None, **COLOCATED}, {"top_k": -1}, FILTERS),
    *_each("grpo-vllm", "grpo-paths", {"temperature": None, **COLOCATED}, {"top_p": None, **COLOCATED}),
    *_each("grpo-vllm", "trl-guards", *GUARDED, {"top_p": 0.9, "top_k": -1}, {"top_p": 0.9, **NO_CORRECTION}),
    *_each("grpo-vllm", "trl-structured-outputs", *GRAMMARS, GRAMMAR_INSIDE, {**GRAMMARS[1], "top_k": -1}),
    *_each("grpo-vllm", "trl-structured-outputs", {**GRAMMARS[1], **GRAMMAR_INSIDE, "top_k": 4}),
    *_each(
        "grpo-vllm", "generation-kwargs", {"generation_kwargs.presence_penalty": 0.5, "generation_kwargs.top_p": 0.9}
    ),
    *_each("rloo-vllm", "rloo", {}, {"top_k": None, "repetition_penalty": 1.3}, *GRAMMARS),
    *_each("async-grpo", "async-payload", {}, FILTERS, {"top_k": None}),
    *_each("async-grpo", "trl-guards", *GUARDED),
]

STEPS = [
    *_each(
        "grpo-transformers", "grpo-paths", {"temperature": 0.7}, {**FILTERS, "repetition_penalty": 1.3}, {"top_k": -1}
    ),
    *_each("grpo-transformers", "grpo-paths", {}, {"top_k": None}, logits=LONG_LOGITS),
    *_each("grpo-transformers", "greedy-in-trl", {"temperature": 0.0}, {"generation_kwargs.do_sample": False}),
    *_each("grpo-transformers", "generation-kwargs", INSIDE, {"generation_kwargs.presence_penalty": 1.5}),
    *_each("grpo-transformers", "generation-kwargs", {"generation_kwargs.suppress_tokens": [1]}),
    *_each(
        "grpo-transformers",
        "checkpoint-fills-none",
        {"temperature": 1.0},
        {"temperature": 0.99, "top_k": 0, "min_p": 0.0},
        generation_config=CHECKPOINT,
    ),
    *_each(
        "grpo-transformers",
        "checkpoint-fills-none",
        {},
        generation_config=CHECKPOINT | {"transformers_version": "4.37.0"},
    ),
    *_each("grpo-transformers", "checkpoint-fills-none", {}, generation_config={"suppress_tokens": [1]}),
    *_each("grpo-continuous-batching", "grpo-paths", FILTERS, {"repetition_penalty": 1.3}),
    *_each("grpo-continuous-batching", "checkpoint-fills-none", {"top_k": None}, generation_config=CHECKPOINT),
    *_each(
        "grpo-vllm",
        "trl-raw-logprobs",
        {"temperature": 0.7},
        {"temperature": 0.7, **COLOCATED},
        {"temperature": 0.7, **SERVER},
    ),
    *_each("grpo-vllm", "kept-set-replay", FILTERS, FILTERS | SERVER, FILTERS | NO_CORRECTION, {"top_k": 1}),
    *_each("grpo-vllm", "trl-importance-weight", NO_CORRECTION | MASK, NO_CORRECTION | MASK | {"top_k": 5}),
    *_each("grpo-vllm", "trl-guards", {"repetition_penalty": 1.3, "top_k": 3}),
    *_each("grpo-vllm", "greedy-in-trl", {"temperature": 0.0}),
    *_each("grpo-vllm", "generation-kwargs", INSIDE, INSIDE | {"top_k": 5}),
    *_each("grpo-vllm", "generation-kwargs", {"top_k": 5, "generation_kwargs.allowed_token_ids": [0, 3]}),
    *_each("grpo-vllm", "trl-structured-outputs", *(grammar | {"top_k": 5} for grammar in GRAMMARS)),
    *_each("rloo-transformers", "rloo", FILTERS),
    *_each("rloo-transformers", "rloo", {}, generation_config=CHECKPOINT),
    *_each("rloo-transformers", "rloo", {"use_transformers_paged": True, "repetition_penalty": 1.3, "top_k": None}),
    # Colocated, because in 0.23 RLOO cannot read its server's answer, whatever the sampling.
    *_each("rloo-vllm", "rloo", FILTERS | COLOCATED, INSIDE | COLOCATED, {"temperature": 0.0} | COLOCATED),
    *_each("async-grpo", "async-payload", {"temperature": 0.7}),
    *_each(
        "async-grpo", "kept-set-replay", FILTERS, {"min_p": 0.2, "top_k": -1}, {"top_k": 1, "score_centering": False}
    ),
    *_each("async-grpo", "greedy-in-trl", {"temperature": 0.0}),
]

# A YAML file's keys, and flags.
PARSED = [
    ({"use_vllm": "false", "temperature": "7e-1"}, []),
    ({"use_vllm": True}, ["--use_vllm", "no", "--temperature", "1"]),
    ({"topp": 0.9}, []),
    ({"top_p": 0.9}, []),
    ({}, ["--min_p", "None"]),
    ({}, ["--topp", "0.9"]),
    ({}, ["--generation_kwargs", '{"top_k": 5}']),
]
