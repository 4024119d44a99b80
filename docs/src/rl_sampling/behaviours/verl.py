"""verl's behaviours."""

from rl_sampling.behaviours.model import Page, changing, keeping

PAGE = Page("design-docs/verl")

BEHAVIOURS = (
    PAGE.section("penalty-needs-a-plus", "Penalty needs a plus"),
    PAGE.section("verl-drops-the-penalty", "verl drops the penalty"),
    PAGE.section("top-k-per-engine", "Top-k per engine"),
    PAGE.section("do-sample-is-ignored", "Do-sample is ignored", keeping({"mode": "async"})),
    PAGE.section(
        "verl-validation",
        "verl validation",
        keeping({"val_kwargs.do_sample": True}),
        changing({"val_kwargs.temperature": 1.0}),
    ),
    PAGE.section("full-vocabulary-trainer", "Full-vocabulary trainer"),
)
