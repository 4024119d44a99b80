"""Each framework's changes between releases. `release_view` reads the same data to tag what this writes."""

from collections.abc import Iterator
from functools import partial

from citations import mark
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.frameworks.changes import NO_LONGER, Topic, TopicState, changes
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.scope import in_words
from tables.parts import TABLES, with_main


def _listed(framework: str) -> str:
    blocks = [block for change in changes(framework) for block in _change(change, framework)]
    return "\n\n".join([f"<!-- upgrade: {framework} -->", *blocks])


def _change(change: Topic, framework: str) -> Iterator[str]:
    """Give a title and a list of states, or the one paragraph of a change that has no title."""
    states = [_state(state, framework) for state in change.states if state.does != NO_LONGER]
    if not change.title:
        yield from states
        return
    title = change.title
    if behaviour := BEHAVIOURS.get(change.see):
        title = f"[{title}]({behaviour.page.removeprefix('design-docs/')}.md#{behaviour.id})"
    yield f"**{title}**"
    yield "\n".join(f"- {state}" for state in states)


def label(state: TopicState, framework: str) -> str:
    """Name a state's releases. One run that reaches the newest needs only its start."""
    table = FRAMEWORKS[framework].releases
    is_open = len(state.versions) > 1 and state.versions == table.within(f"{state.versions[0]}..")
    return f"From {state.versions[0]}" if is_open else with_main(in_words(state.versions, table))


def _state(state: TopicState, framework: str) -> str:
    releases = label(state, framework)
    warning = state.effect.value and f"**{state.effect.value}**"
    cited = state.source and mark(state.source)
    return " ".join(filter(None, [f"*{releases}:*", f"{state.does}{cited}", warning, state.write]))


TABLES |= {f"{framework}-changes": partial(_listed, framework) for framework in FRAMEWORKS}
