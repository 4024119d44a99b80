"""TRL's behaviours."""

from rl_sampling.behaviours.model import REMOVE, VALUE, Page, keeping

PAGE = Page("design-docs/trl")
#: Wide enough to cut next to nothing that top-p or min-p keeps, and the value that TRL's own error suggests.
BOUND = keeping({"top_k": 512})

BEHAVIOURS = (
    PAGE.section("generation-kwargs", "Generation kwargs", keeping({"{key}": REMOVE, "{parameter}": VALUE})),
    PAGE.section("async-payload", "Async payload", keeping({"generation_kwargs": REMOVE, "{parameter}": VALUE})),
    PAGE.section("grpo-paths", "GRPO paths"),
    PAGE.section("trl-guards", "TRL guards", BOUND),
    PAGE.section(
        "checkpoint-fills-none", "Checkpoint fills None", keeping("remove {parameter} from generation_config.json")
    ),
    PAGE.section("kept-set-replay", "Kept-set replay", BOUND),
    PAGE.section("greedy-in-trl", "Greedy in TRL"),
)
