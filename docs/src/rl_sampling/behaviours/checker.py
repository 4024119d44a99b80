"""The findings that are about the checker's input, and not about one system."""

from rl_sampling.behaviours.model import Page, keeping

PAGE = Page("guides/check-a-config")

BEHAVIOURS = (
    PAGE.section("no-adapter", "No adapter", keeping("check this by hand, then pass --ignore no-adapter")),
    PAGE.section("unknown-release", "Unknown release"),
    PAGE.section("unknown-layout", "Unknown layout"),
    PAGE.section("unknown-value", "Unknown value"),
    PAGE.section("stray-key", "Stray key"),
)
