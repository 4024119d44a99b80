"""TRL's behaviours."""

from rl_sampling.frameworks.trl import hazards
from rl_sampling.model.behaviour import REMOVE, VALUE, Page, changing, keeping

PAGE = Page("design-docs/trl")
#: Wide enough to cut next to nothing that top-p, min-p or a grammar keeps, and the value that TRL's own error suggests.
BOUND = keeping({"top_k": 512})
COLOCATE = keeping({"vllm_mode": "colocate"})
#: Each supplies one of the things that replay needs.
TO_REPLAY = (BOUND, COLOCATE, keeping({"vllm_importance_sampling_correction": True}), keeping({"use_vllm": True}))
NO_TOP_K = tuple(keeping({"top_k": off}) for off in (None, -1, 0))

BEHAVIOURS = (
    PAGE.section("kept-set-replay", "Top-k, top-p and min-p", *TO_REPLAY),
    PAGE.section("trl-guards", "Settings that TRL refuses", BOUND),
    PAGE.section(
        "generation-kwargs",
        "Sampling keys in generation_kwargs",
        keeping({"{key}": REMOVE, "{parameter}": VALUE}),
    ),
    PAGE.section("trl-penalties", "Repetition, presence and frequency penalties"),
    PAGE.section("trl-structured-outputs", "Structured outputs and banned tokens", *TO_REPLAY),
    PAGE.section("greedy-in-trl", "Greedy decoding and temperature 0"),
    PAGE.section("trl-importance-weight", "When vLLM's logprobs reach the loss"),
    PAGE.section(
        "trl-raw-logprobs",
        "Raw logprobs in 0.23.0 to 0.27.0",
        COLOCATE,
        changing({"vllm_importance_sampling_correction": False}),
    ),
    PAGE.section(
        "trl-server-flags",
        "Flags for a vLLM server of your own",
        keeping("start the server with --logprobs-mode processed_logprobs"),
    ),
    PAGE.section(
        "trl-server-mask",
        "The server returns no kept set",
        keeping("start the server with --return-sampling-mask, and from vLLM 0.30 --enable-scale-out"),
        COLOCATE,
    ),
    PAGE.section("trl-server-conflict", "Server flags that change the sampling", keeping("remove {key}")),
    PAGE.section("trl-own-keys", "Keys that change the engine's answer", keeping("remove {key}")),
    PAGE.section("grpo-paths", "Off values on each engine"),
    PAGE.section("checkpoint-fills-none", "Values that come from the checkpoint"),
    PAGE.section("checkpoint-replaces-defaults", "The checkpoint replaces temperature 1.0"),
    PAGE.section("trl-defaults", "Top-k is 50 by default before 0.18", *NO_TOP_K, keeping({"use_vllm": True})),
    PAGE.section("trl-unscored-temperature", "The trainer ignores temperature before 0.16"),
    PAGE.section("trl-fields", "Fields that a release lacks"),
    PAGE.section("rloo", "Does this hold for RLOO?"),
    PAGE.section("async-payload", "Async GRPO", keeping({"generation_kwargs": REMOVE, "{parameter}": VALUE})),
    PAGE.section(
        "other-trainers",
        "Other trainers",
        keeping("check this trainer by hand, then pass --ignore other-trainers"),
    ),
    *hazards.BEHAVIOURS,
)
