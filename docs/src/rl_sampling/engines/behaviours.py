"""The engines' behaviours. A remedy that needs a framework's key is in that framework's `REMEDIES`."""

from rl_sampling.engines import vllm
from rl_sampling.model.behaviour import Page, changing, hazardous
from rl_sampling.model.hazard import Harm, Hazard

PAGE = Page("design-docs/engines")

GREEDY_TRAINING = hazardous(
    "greedy-training",
    "Training is greedy",
    Hazard(
        harm=Harm.REPEATS,
        what="Only the likeliest token can be drawn, so a prompt's completions are identical, "
        "and none has an advantage over its group.",
        instead="Train with a temperature above 0, and a top-k other than 1.",
    ),
)

BEHAVIOURS = (
    GREEDY_TRAINING,
    PAGE.section("accepted-ranges", "Accepted ranges"),
    PAGE.section("off-and-greedy-values", "Off and greedy values"),
    PAGE.section("temperature-floor", "A tiny temperature is not greedy", changing({"{key}": vllm.FLOOR})),
    PAGE.section("filter-order", "Filter order"),
    PAGE.section("ties-and-boundaries", "Ties and boundaries"),
    PAGE.section("repetition-penalty", "Repetition penalty"),
    PAGE.section("presence-penalty", "Is a presence penalty safe against looping?"),
    PAGE.section("constraints", "Structured output and other constraints"),
    PAGE.section("speculative-decoding", "Speculative decoding"),
    PAGE.section("other-keys", "Seeds, stop strings and other keys"),
    PAGE.section("older-releases", "Older releases"),
    PAGE.section("engine-logprobs", "Which logprobs does an engine report?"),
    PAGE.section("omitted-fields", "Omitted fields come from the checkpoint"),
    PAGE.section("hidden-top-k", "transformers applies top-k 50 by default"),
)
