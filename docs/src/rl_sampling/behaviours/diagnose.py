"""What a run logs, and how its logprobs are got at. These sections have sources and recorded cases, and no findings."""

from rl_sampling.behaviours.model import Page

PAGE = Page("guides/diagnose-a-run")
WEIGHTS = Page("design-docs/importance-sampling")

BEHAVIOURS = (
    PAGE.section("write-a-dump", "Write a dump"),
    PAGE.section("metrics", "Each framework's metrics"),
    WEIGHTS.section("which-mode", "Which importance-sampling mode to use"),
)
