"""One config with its overrides, read as its framework reads it. Each framework has a subclass."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from rl_sampling.check.document import Leaf, Tree, Unreadable
from rl_sampling.check.interpolation import resolve
from rl_sampling.check.overrides import Override
from rl_sampling.check.tree import find
from rl_sampling.frameworks import Target
from rl_sampling.params import NEUTRAL, SAMPLING_KEYS, spell

#: One change to a config, as new values by key. It counts as one even where it moves a value between keys.
Edit = dict[str, Any]
REMOVE = object()


def parameter(key: str) -> str:
    """`val_top_k`, `val_kwargs.top_k` and `generation_kwargs.top_k` are all about `top_k`."""
    return key.rpartition(".")[2].removeprefix("val_")


def checked(name: str, leaf: Leaf) -> Leaf:
    """Refuse a sampling value whose meaning would be a guess. A number in quotes is the framework's affair."""
    value, key = leaf.value, parameter(name)
    if key == "do_sample" and not isinstance(value, int | None):
        raise leaf.error(f"{name} is {value!r}; write true or false")
    if key not in NEUTRAL or value is None:
        return leaf
    with suppress(TypeError, ValueError, OverflowError):
        if abs(float(value)) < 1e18:
            return leaf
    text = str(value).strip()
    if text.lower() in ("none", "nil", "null", "~"):
        hint = "which is text; write null, without quotes"
    elif re.fullmatch(r"-?\d+,\d+", text):
        hint = f"which has a decimal comma; write {text.replace(',', '.')}"
    else:
        hint = "which is not a finite number" if text else "which is empty; is a shell variable unset?"
    raise leaf.error(f"{name} is {repr(value)[:60]}, {hint}")


class Launch:
    #: What the keys for validation start with.
    validation_prefix: ClassVar[str] = ""
    #: The sampling keys that the framework has, and how it writes "off".
    neutral: dict[str, Any]
    #: The sections that explain an override that Hydra refuses, a value from the checkpoint, and the engine's logprobs.
    override_section: ClassVar[str] = "overrides"
    inherited_section: ClassVar[str] = "checkpoint-defaults"
    reported_section: ClassVar[str] = "engine-logprobs"

    def __init__(self, base: Tree, overrides: Sequence[Override], target: Target) -> None:
        self.base, self.overrides = base, overrides
        self.target = target._replace(version=target.completed({}).version)
        self.notes: list[str] = []
        #: Overrides of sampling keys that Hydra refuses, each with its error and its replacement.
        self.refused: list[tuple[Override, str, Override | None]] = []
        #: Keys that the framework requires and the config lacks.
        self.missing: list[str] = []
        #: What the adapter needs, by the adapter's keys.
        self.leaves: dict[str, Leaf] = {}
        self.tree = self.compose()
        self.read()
        self.values = {key: leaf.value for key, leaf in self.leaves.items()}
        self.target = self.target.completed(self.values)

    @staticmethod
    def parents(path: Path, defaults: Leaf) -> list[Path | None]:
        """The files that `defaults` names, in the order of merging. None stands for the file's own keys."""
        return [None]

    def compose(self) -> Tree:
        """The config after its overrides."""
        raise NotImplementedError

    def read(self) -> None:
        """Fill `leaves`, or leave it empty if the config has no generation settings."""
        raise NotImplementedError

    def name(self, key: str) -> str:
        """The full name of one of the adapter's keys."""
        return key

    def unscored_section(self, key: str) -> str:
        """The section that explains why the trainer does not follow the sampler in this key."""
        raise NotImplementedError

    def ignored_section(self, key: str) -> str:
        """The section that explains why the sampler does not follow this key."""
        raise NotImplementedError

    def remedies(self) -> Iterator[Edit]:
        """Changes worth trying that keep the sampling that was asked for."""
        yield from ()

    def source(self, key: str, validation: bool = False) -> str:
        """The key that gives the engine this parameter."""
        own = self.validation_prefix + key
        return own if validation and own in self.values else key

    @property
    def sampling_keys(self) -> list[str]:
        """The sampling keys that the user wrote."""
        return [key for key, leaf in self.leaves.items() if leaf.file and parameter(key) in SAMPLING_KEYS]

    def take(self, *keys: str, optional: bool = False) -> None:
        """Read these keys where they exist. An optional one cannot change the verdict, so it may be unresolved."""
        for key in keys:
            try:
                if leaf := resolve(self.tree, self.name(key)):
                    self.leaves[key] = checked(self.name(key), leaf)
            except Unreadable:
                if not optional:
                    raise

    def hydra(self, tree: Tree, within: str = "") -> Tree:
        """Apply the overrides. Only those of sampling keys under `within` are held to Hydra's rules."""
        for override in self.overrides:
            watched = parameter(override.name) in (*SAMPLING_KEYS, "logprobs_mode", "generation_config")
            if watched and override.name.startswith(within) and (refusal := override.refusal(tree)):
                self.refused.append((override, *refusal))
            else:
                tree = override.apply(tree)
        return tree

    def as_overrides(self, edit: Edit) -> list[Override]:
        changes = {self.name(key): value for key, value in edit.items()}
        return [
            Override("~", name) if value is REMOVE else Override(self.plus(name), name, spell(value))
            for name, value in changes.items()
        ]

    def plus(self, name: str) -> str:
        return "+" if find(self.tree, name) is None else ""

    def edited(self, edit: Edit) -> "Launch":
        target = self.target._replace(path="") if "backend" in edit else self.target
        return type(self)(self.base, [*self.overrides, *self.as_overrides(edit)], target)
