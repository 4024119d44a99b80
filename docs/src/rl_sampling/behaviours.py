"""Every behaviour by its id: the frameworks', the engines', and those that belong to no one system."""

from rl_sampling.engines import behaviours as engines
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.behaviour import Behaviour, Page, Remedy, keeping

PAGE = Page("guides/check-a-config")

#: The findings that are about the checker's input.
_OF_INPUT = (
    PAGE.section("no-adapter", "The backend, trainer or release is not covered"),
    PAGE.section("unknown-release", "Which release is checked?"),
    PAGE.section("unknown-layout", "The layout is not known"),
    PAGE.section("unknown-value", "A value is known only by running"),
    PAGE.section("unknown-checkpoint", "The checkpoint is not at hand"),
    PAGE.section(
        "changed-code",
        "The sampling code was changed",
        keeping("read those lines; if they leave this launch's sampling alone, pass --ignore changed-code"),
    ),
    PAGE.section("other-framework", "The launch is for another framework"),
    PAGE.section("stray-key", "A key is misspelt or in the wrong section"),
    Page("guides/check-a-script").section(
        "cut-off",
        "A setting is cut off from its launch",
        keeping("end each line of the command with a backslash, and move comments and blank lines out of it"),
    ),
)
#: What a run logs, and how its logprobs are got at. These sections have sources and recorded cases, and no findings.
_OF_LOGS = (
    Page("guides/diagnose-a-run").section("write-a-dump", "Write a dump"),
    Page("guides/diagnose-a-run").section("metrics", "Each framework's metrics"),
    Page("design-docs/importance-sampling").section("which-mode", "Which importance-sampling mode to use"),
)
_OF_FRAMEWORKS = [behaviour for framework in FRAMEWORKS.values() for behaviour in framework.behaviours]

BEHAVIOURS: dict[str, Behaviour] = {
    behaviour.id: behaviour for behaviour in (*_OF_FRAMEWORKS, *engines.BEHAVIOURS, *_OF_INPUT, *_OF_LOGS)
}


def remedies(id: str, framework: str) -> tuple[Remedy, ...]:
    """List what may clear a finding: its behaviour's own remedies, then the framework's for an engine's behaviour."""
    return (*BEHAVIOURS[id].remedies, *FRAMEWORKS[framework].remedies.get(id, ()))
