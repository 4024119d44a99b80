"""The engines' behaviours."""

from rl_sampling.behaviours.model import Page, changing, keeping
from rl_sampling.engines import vllm

PAGE = Page("design-docs/engines")
#: Where the frameworks put vLLM's mode. A key that a framework lacks is passed over.
MODES = ("vllm_cfg.logprobs_mode", "logprobs_mode", "engine_kwargs.vllm.logprobs_mode")

BEHAVIOURS = (
    PAGE.section("accepted-ranges", "Accepted ranges"),
    PAGE.section("off-and-greedy-values", "Off and greedy values"),
    PAGE.section("temperature-floor", "Temperature floor", changing({"{key}": vllm.FLOOR})),
    PAGE.section("filter-order", "Filter order"),
    PAGE.section("ties-and-boundaries", "Ties and boundaries"),
    PAGE.section("repetition-penalty", "Repetition penalty"),
    PAGE.section("presence-penalty", "Presence and frequency penalties"),
    PAGE.section("constraints", "Structured output and other constraints"),
    PAGE.section("speculative-decoding", "Speculative decoding"),
    PAGE.section("other-keys", "Other keys"),
    PAGE.section("older-releases", "Older releases"),
    PAGE.section("engine-logprobs", "Engine logprobs", *(keeping({key: "processed_logprobs"}) for key in MODES)),
    PAGE.section("omitted-fields", "Omitted fields"),
    PAGE.section("hidden-top-k", "Hidden top-k"),
)
