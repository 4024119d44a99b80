"""The findings that are about the checker's input, and not about one system."""

from rl_sampling.behaviours.model import Page, keeping

PAGE = Page("guides/check-a-config")

BEHAVIOURS = (
    PAGE.section("no-adapter", "The backend, trainer or release is not covered"),
    PAGE.section("unknown-release", "Which release is checked?"),
    PAGE.section("unknown-layout", "The layout is not known"),
    PAGE.section("unknown-value", "A value is known only by running"),
    PAGE.section("stray-key", "A key is misspelt or in the wrong section"),
    Page("guides/check-a-script").section(
        "cut-off",
        "A setting is cut off from its launch",
        keeping("end each line of the command with a backslash, and move comments and blank lines out of it"),
    ),
)
