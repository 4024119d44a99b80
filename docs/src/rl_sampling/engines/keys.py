"""Which of the keys that reach an engine are modelled, harmless, refused or not covered."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from rl_sampling.errors import Unsupported
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.model.values import Config, Params, pick, without_none


@dataclass(frozen=True)
class Keys:
    """One engine's table in `keys.toml`, which describes the fields."""

    engine: str
    harmless: Collection[str]
    served: Collection[str] = ()
    foreign: Collection[str] = ()
    arguments: Collection[str] = ()
    unmodelled: Config = field(default_factory=dict)

    def lacks(self, key: str, takes: Collection[str]) -> bool:
        """Whether this is another engine's key."""
        return key in self.foreign or (key in PARAMETERS and key not in takes and key not in self.unmodelled)

    def require_covered(self, params: Config, takes: Collection[str]) -> None:
        for key, value in params.items():
            if key not in takes and key not in self.harmless and not self._is_idle(key, value):
                message = f"the {self.engine} adapter does not model {key!r}, which may change what is sampled"
                raise Unsupported(f"{message}; it takes {', '.join(takes)}", key, "other-keys")

    def require_harmless(self, arguments: Config) -> None:
        for key, value in without_none(arguments).items():
            if not self._is_idle(key, value) and not _is_harmless_argument(self.engine, key):
                message = f"{self.engine}'s argument {key!r} is not known to leave sampling alone"
                raise Unsupported(message, key, "other-keys")

    def _is_idle(self, key: str, value: Any) -> bool:
        return key in self.unmodelled and value in (None, self.unmodelled[key])


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def keys_of(engine: str) -> Keys:
    return Keys(engine, **_tables()[engine])


@cache
def _is_harmless_argument(engine: str, key: str) -> bool:
    patterns = keys_of(engine).arguments
    # Compiling a pattern is slow, so one is tried only if the key holds its longest plain part.
    likely = (pattern for pattern in patterns if max(re.split("[*?]", pattern), key=len) in key)
    return key in patterns or any(fnmatchcase(key, pattern) for pattern in likely)


def passed_on(engine: str, body: Config, takes: Collection[str]) -> dict[str, Any]:
    """The fields of a request that a server hands to its engine. It ignores null, and the parameters that it lacks."""
    keys = keys_of(engine)
    return {key: v for key, v in without_none(body).items() if key not in keys.served and not keys.lacks(key, takes)}


def openai_request(engine: str, defaults: Config, takes: Collection[str], body: Config) -> dict[str, Any]:
    """The parameters of an OpenAI-style request, whose numbers pass a pydantic model, over the server's defaults."""
    given = passed_on(engine, body, takes)
    numbers = pick(given, *(key for key in takes if PARAMETERS[key].kind in (int, float)))
    return {**defaults, **given, **Params(engine, numbers).coerced()}
