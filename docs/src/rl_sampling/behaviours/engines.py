"""The engines' behaviours."""

from rl_sampling.behaviours.model import REMOVE, Page, changing, keeping
from rl_sampling.engines import vllm

PAGE = Page("design-docs/engines")
#: Where the frameworks put vLLM's mode. A key that a framework lacks is passed over.
MODES = ("vllm_cfg.logprobs_mode", "logprobs_mode", "engine_kwargs.vllm.logprobs_mode")
NO_SPECULATION: tuple[dict[str, object], ...] = (
    {"mcore_generation_config.num_speculative_tokens": 0},
    {"vllm_kwargs.speculative_config": REMOVE},
    {"engine_kwargs.vllm.speculative_config": REMOVE},
)

BEHAVIOURS = (
    PAGE.section("accepted-ranges", "Accepted ranges"),
    PAGE.section("off-and-greedy-values", "Off and greedy values"),
    PAGE.section("temperature-floor", "A tiny temperature is not greedy", changing({"{key}": vllm.FLOOR})),
    PAGE.section("filter-order", "Filter order"),
    PAGE.section("ties-and-boundaries", "Ties and boundaries"),
    PAGE.section("repetition-penalty", "Repetition penalty"),
    PAGE.section("presence-penalty", "Is a presence penalty safe against looping?"),
    PAGE.section("constraints", "Structured output and other constraints"),
    PAGE.section("speculative-decoding", "Speculative decoding", *map(keeping, NO_SPECULATION)),
    PAGE.section("other-keys", "Seeds, stop strings and other keys"),
    PAGE.section("older-releases", "Older releases"),
    PAGE.section(
        "engine-logprobs",
        "Which logprobs does an engine report?",
        *(keeping({key: "processed_logprobs"}) for key in MODES),
    ),
    PAGE.section("omitted-fields", "Omitted fields come from the checkpoint"),
    PAGE.section("hidden-top-k", "transformers applies top-k 50 by default"),
)
