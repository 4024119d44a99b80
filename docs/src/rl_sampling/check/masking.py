"""Take the text of a launch's own values out of its result, wherever an adapter or a fix has repeated it."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from rl_sampling.check.judgement import Judgement
from rl_sampling.engines import ENGINES, vllm
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.target import Target
from rl_sampling.model.constraints import Constraint
from rl_sampling.model.distribution import Distribution
from rl_sampling.read.secrets import HIDDEN, is_public

#: The values of switches that no key's choices list, since each is judged as another is.
_WORDS = (
    *FRAMEWORKS,
    *ENGINES,
    *vllm.LOGPROBS_MODES,
    "raw_logits",
    "processed_logits",
    "auto",
    "hf",
    "sequence",
    "unknown",
)
#: Shorter text tells nothing, and would be found inside our own words.
_SHORTEST = 4


class Mask:
    def __init__(self, judgement: Judgement) -> None:
        self._judgement = judgement

    def value(self, value: Any) -> Any:
        """Give a value with each text in it hidden, unless it is a number or a switch's word."""
        if isinstance(value, Mapping):
            return {key: self.value(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(inner) for inner in value]
        return value if isinstance(value, bool | float | None) or self._is_public(str(value)) else HIDDEN

    def text(self, text: str) -> str:
        """Give a sentence with the launch's own texts hidden."""
        for private in self._private:
            if private in text:
                text = re.sub(rf"(?<![\w.-]){re.escape(private)}(?![\w-])", HIDDEN, text)
        return text

    def distribution(self, distribution: Distribution) -> Distribution:
        """Give a distribution to show, with the text in its constraints hidden."""
        steps = (
            step.of(step.key, self.value(json.loads(step.value))) if isinstance(step, Constraint) else step
            for step in distribution.steps
        )
        return Distribution(*steps)

    def target(self, target: Target) -> Target:
        """Give a target whose path is hidden if it is no backend's name, but a value of the user's."""
        return target if target.path in target.adapter.PATHS else target._replace(path=self.text(target.path))

    def _is_public(self, text: str) -> bool:
        return is_public(text) or is_public(text, self._words)

    @cached_property
    def _words(self) -> set[str]:
        choices = (choice for key in self._judgement.settings.keys.values() for choice in key.choices)
        return {*_WORDS, *self._judgement.target.adapter.PATHS, *(each for each in choices if isinstance(each, str))}

    @cached_property
    def _private(self) -> list[str]:
        """Each text as it may be spelt in a message, the longest first."""
        settings, launch = self._judgement.settings, self._judgement.case.launch
        values = [
            *settings.values.values(),
            *(stray.leaf.value for stray in settings.strays),
            *(refusal.override.text for refusal in settings.refused),
            *(flag.text for server in launch.servers for flag in server.flags),
        ]
        texts = {text for text in _texts(values) if len(text) >= _SHORTEST and not self._is_public(text)}
        return sorted({spelling for text in texts for spelling in (text, repr(text)[1:-1])}, key=len, reverse=True)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(inner)
