"""What a framework's reader makes of a launch, and the steps that the readers share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from rl_sampling.errors import Unreadable
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.read.document import Leaf, Tree, Unknown
from rl_sampling.read.environment import Environment
from rl_sampling.read.interpolation import resolve
from rl_sampling.read.numbers import checked
from rl_sampling.read.overrides import Override
from rl_sampling.read.strays import Layout, Stray

F = TypeVar("F")
FLAG = (False, True)


class Key(NamedTuple):
    """A key that a reader looks for."""

    #: Its full, dotted name in the user's config.
    name: str
    #: The phase in which it asks something of the sampler. A switch, or another model's key, has none.
    asks: Literal["training", "validation", ""] = ""
    #: What turns it off, or stands for it where it is required and absent.
    off: Any = REMOVE
    #: One value of each kind that it can have, to try where only running could tell. Without any, it could be anything.
    choices: tuple[Any, ...] = ()
    #: Its names in other releases.
    renamed: tuple[str, ...] = ()
    #: Whether it names the engine, so that another value is another path.
    selects_path: bool = False
    #: Whether it is a teacher model's, and so none of the policy's written values.
    of_teacher: bool = False


class Refusal(NamedTuple):
    """An override that Hydra refuses."""

    override: Override
    message: str
    #: What to write in its place, if anything.
    instead: Override | None
    #: Whether it is one of the reader's keys, or an attempt at one.
    about_sampling: bool
    behaviour: str


class Missing(NamedTuple):
    """A key that the framework requires and the config lacks."""

    key: str
    #: Upstream's error.
    message: str
    behaviour: str


@dataclass(frozen=True, kw_only=True)
class Settings(Generic[F]):
    #: The config after its overrides.
    tree: Tree
    #: Every key that was looked for, by the adapter's name for it.
    keys: Mapping[str, Key]
    #: Those that have a value.
    leaves: Mapping[str, Leaf]
    facts: F
    #: Where the facts were written, by the names that findings give them. One may hold an `Unknown`.
    beside: Mapping[str, Leaf] = field(default_factory=dict)
    #: False for a config that has no sampling setting at all.
    samples: bool = True
    #: The path, where the launch shows it and the adapter could not infer it from `values`.
    path: str = ""
    refused: Sequence[Refusal] = ()
    missing: Sequence[Missing] = ()
    strays: Sequence[Stray] = ()
    #: The checkpoint, as a folder or a name on Hugging Face.
    model: str = ""
    #: Its branch, tag or commit there.
    revision: str = ""
    notes: Sequence[str] = ()
    #: Whether an override of a key that the config lacks needs Hydra's `+`.
    hydra: bool = True

    @cached_property
    def values(self) -> dict[str, Any]:
        """The adapter's config."""
        return {key: leaf.value for key, leaf in self.leaves.items()}

    @cached_property
    def by_name(self) -> dict[str, Any]:
        """The same values, by their full names."""
        return {self.name(key): value for key, value in self.values.items()}

    @cached_property
    def unknown(self) -> dict[str, Unknown]:
        """The keys and facts that only running could give."""
        values = self.values | {name: leaf.value for name, leaf in self.beside.items()}
        return {key: value for key, value in values.items() if isinstance(value, Unknown)}

    def name(self, key: str) -> str:
        return self.keys[key].name if key in self.keys else key


def compose(
    tree: Tree,
    overrides: Sequence[Override],
    environment: Environment,
    layout: Layout,
    section: Callable[[Override], str],
) -> tuple[Tree, list[Refusal]]:
    """Apply overrides as Hydra does. One that it refuses is still applied, unless it is about sampling.

    `section` gives the id of the behaviour that explains the refusal of an override.
    """
    refused = []
    for override in overrides:
        about_sampling = _is_about_sampling(layout, override.name, *override.names)
        # Of a partial tree only the sampling keys are known, so the others cannot be held to Hydra's rules.
        if (about_sampling or layout.whole) and (refusal := override.refusal(tree, environment)):
            message, instead = refusal
            if (meant := layout.meant(override.name)) and meant != override.name:
                instead = override._replace(name=meant)
            refused.append(Refusal(override, message, instead, about_sampling, section(override)))
            if about_sampling:
                continue
        tree = override.apply(tree)
    return tree, refused


@lru_cache(maxsize=4096)  # the scripts of a folder override the same keys
def _is_about_sampling(layout: Layout, name: str, *inner: str) -> bool:
    """Whether an override is, given its name and those of the keys that it sets."""
    return name in layout.switches or any(layout.meant(each) is not None for each in (name, *inner))


def take(tree: Tree, keys: Mapping[str, Key], environment: Environment) -> dict[str, Leaf]:
    """Resolve the keys that exist. One that has choices may stay unresolved, since it may not matter."""
    leaves = {}
    for key, wanted in keys.items():
        try:
            if leaf := resolve(tree, wanted.name, environment):
                leaves[key] = checked(wanted.name, leaf, wanted.off)
        except Unreadable as error:
            if not wanted.choices:
                raise
            leaves[key] = Leaf(Unknown(f"not resolved ({error})"))
    return leaves
