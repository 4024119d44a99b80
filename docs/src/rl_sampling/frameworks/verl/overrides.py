"""Which overrides Hydra refuses in a verl launch. Only some sections of verl's config are known here in full."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from rl_sampling.frameworks.settings import Refusal
from rl_sampling.frameworks.verl import layout
from rl_sampling.frameworks.verl.entry import OWN_CONFIGS
from rl_sampling.frameworks.verl.keys import CORRECTION, ROLLOUT, TIS_CAP, full_name, names, switches_in
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.read.document import Tree
from rl_sampling.read.overrides import Override
from rl_sampling.read.tree import find

#: The start of an override's name, where `keys.toml` says whether it exists.
KNOWN_IN_FULL = re.compile(
    rf"({ROLLOUT}\.\w+|{CORRECTION}\w+|algorithm\.rollout_\w+|{full_name(TIS_CAP)}|distillation|model_engine)\b"
)


def of_missing_keys(overrides: Sequence[Override], version: str, base: Tree) -> Iterator[Refusal]:
    """The overrides with no plus whose key neither the release nor `base` has. `compose` judges the sampling keys."""
    added, switches = set(), {key.name for key in layout.listed(ROLLOUT).values()}
    for override in overrides:
        head = _head(override.name)
        if override.prefix:
            added.add(head)
        exists = not head or head in added or head in _known(version) or find(base, head) is not None
        if not exists and layout.layout(ROLLOUT).meant(override.name) is None and (refusal := override.refusal({})):
            # A key that no release has may be an attempt at a sampling setting.
            about_sampling = override.name in switches or head not in _known("")
            yield Refusal(override, *refusal, about_sampling, explained_by(override))


def is_for_other_releases(override: Override, version: str) -> bool:
    """Whether a release lacks an override's key or wants another prefix for it, and some other release takes it."""
    if override.name in layout.layout(ROLLOUT).switches:
        return not _takes(version, override) and any(_takes(other, override) for other in Release.VERSIONS)
    return _head(override.name) in _known("") - _known(version)


def _takes(version: str, override: Override) -> bool:
    """Whether either of a release's configs lets an override set a switch."""
    states = [switches_in(config, version).get(override.name) for config in OWN_CONFIGS]
    if override.prefix == "+":
        return not all(states)
    return override.prefix == "++" or any(state is not None for state in states)


def explained_by(override: Override) -> str:
    """The id of the behaviour that explains why Hydra refuses an override."""
    if override.prefix == "+":
        return "verl-key-exists"
    if override.name.startswith("algorithm.rollout_") or override.name == full_name(TIS_CAP):
        return "verl-rollout-correction"
    return "penalty-needs-a-plus" if override.name == full_name("repetition_penalty") else "verl-no-such-key"


def _head(name: str) -> str:
    match = KNOWN_IN_FULL.match(name)
    return match[0] if match else ""


@cache
def _known(version: str) -> frozenset[str]:
    """The full names that a release has or, given none, that any has."""
    sections = {"top": "", "rollout": f"{ROLLOUT}.", "algorithm": "algorithm.", "rollout_correction": CORRECTION}
    return frozenset(section + name for table, section in sections.items() for name in names(table, version))
