"""Read a verl launch: Hydra overrides, over verl's defaults or over a config file."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path

from rl_sampling.frameworks import variables
from rl_sampling.frameworks.settings import FLAG, Key, Missing, Refusal, Settings, compose, take
from rl_sampling.frameworks.verl import adapter, fork, guards, layout, plugins, start
from rl_sampling.frameworks.verl import overrides as refusals
from rl_sampling.frameworks.verl.entry import OWN_CONFIGS, Entry, entry_of
from rl_sampling.frameworks.verl.facts import Facts
from rl_sampling.frameworks.verl.keys import (
    HYDRA,
    ROLLOUT,
    VAL,
    defaults,
    names,
    rollout_section,
)
from rl_sampling.frameworks.verl.layout import section
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.frameworks.verl.start import NULL, SET
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read import hydra_defaults
from rl_sampling.read.document import MISSING, Leaf, Tree, Unknown
from rl_sampling.read.inheritance import Composed, Files
from rl_sampling.read.interpolation import text_at
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.strays import Stray
from rl_sampling.read.tree import find, merge, put

NO_TEMPERATURE = Missing("temperature", "the trainer reads it straight from the config", "verl-no-such-key")
DELETED = Leaf(Unknown("deleted, so that some of verl's code takes a default of its own, and some raises"))
NO_ENGINE = Leaf(Unknown("not set, though verl requires it"))
RUNTIME_ENV = "ray_kwargs.ray_init.runtime_env.env_vars"


def recognises(own: Tree) -> bool:
    defaults = own.get("defaults")
    parents = defaults.value if isinstance(defaults, Leaf) else []
    return "actor_rollout_ref" in own or (isinstance(parents, list) and any(name in parents for name in OWN_CONFIGS))


def load(files: Files, path: Path, overrides: Sequence[Override]) -> Composed:
    return hydra_defaults.compose(files, path, overrides, OWN_CONFIGS)


def fits(settings: Settings[Facts], release: Release) -> bool:
    """Whether the release has the launch's entry point and keys. A sampling key that it lacks is judged instead."""
    if not adapter.has_entry(release, settings.facts.entry):
        return False
    if any(refusals.is_for_other_releases(refusal.override, release.like) for refusal in settings.refused):
        return False
    rollout = section(settings.tree, ROLLOUT)
    written = {key for key, entry in rollout.items() if _is_written(entry)} - set(PARAMETERS)
    if not release.has_val_kwargs and any(leaf.file for key, leaf in settings.leaves.items() if key.startswith(VAL)):
        return False
    if not release.has_config_class:
        return "_target_" not in written
    of_any_release = names("RolloutConfig") | names("rollout")
    return written.isdisjoint(of_any_release - names("RolloutConfig", release.like) - names("rollout", release.like))


def _is_written(entry: Tree | Leaf) -> bool:
    if isinstance(entry, Leaf):
        return entry.file is not None
    return not entry or any(map(_is_written, entry.values()))


def read(launch: Launch, release: Release, path: str) -> Settings[Facts]:
    root = release.root
    entry = entry_of(launch, root)
    checkout = fork.sections(root, entry.verls_config) if root else {}
    rollout = rollout_section(entry.name)
    tree, refused = _composed(launch, release, entry, checkout)
    _require_sections(tree, rollout)
    usual = {*names("rollout", release.like), *names("RolloutConfig", release.like), *section(checkout, ROLLOUT)}
    if text_at(tree, f"{rollout}._target_", launch.environment).partition(".")[0] not in ("", "verl"):
        usual.update(section(entry.base, rollout))  # a config class of the user's own takes them
    strays = _strays(tree, release, rollout) if entry.has_known_keys else []
    misspelt = {stray.name for stray in strays}
    further = {key: own for key, own in layout.further(tree, rollout, usual).items() if own.name not in misspelt}
    keys = layout.listed(rollout) | further

    if getattr(find(tree, keys["name"].name), "value", None) == MISSING:
        tree = put(tree, keys["name"].name, NULL)
    leaves = {"model_engine": Leaf("megatron")} if entry.megatron else {}
    valued = {name: key for name, key in keys.items() if not _stands_in(find(tree, key.name))}
    leaves |= take(tree, valued, launch.environment)
    if "name" not in leaves and not path and release.has_config_class and rollout == ROLLOUT:
        leaves["name"], keys["name"] = NO_ENGINE, keys["name"]._replace(choices=("vllm", "sglang"))
    missing = [] if "temperature" in leaves else [NO_TEMPERATURE]
    own = defaults(release)
    leaves |= {key: DELETED for key in HYDRA if key in own and key not in leaves and key != "temperature"}
    found, places = variables.of_workers(
        launch, tree, variables.SGLANG, [RUNTIME_ENV] if release.has_runtime_env else []
    )
    facts = Facts(entry.name, entry.not_found, found, plugins.found(launch, root, leaves))
    return Settings(
        tree=tree,
        keys=_for_the_phases_that_run(release, keys, leaves, facts),
        leaves=leaves,
        facts=facts,
        beside=places,
        path=path,
        refused=refused,
        missing=missing,
        strays=strays,
        model=text_at(tree, rollout.removesuffix("rollout") + "model.path", launch.environment),
    )


def _stands_in(entry: Tree | Leaf | None) -> bool:
    return entry is SET or entry is NULL


def _strays(tree: Tree, release: Release, rollout: str) -> list[Stray]:
    """Find the stray keys. None is said to stand for a key that this release would refuse or never read."""
    return [
        stray if guards.takes(release, stray.meant.removeprefix(f"{rollout}.")) else stray._replace(meant="")
        for stray in layout.layout(rollout).strays(tree)
    ]


def _composed(launch: Launch, release: Release, entry: Entry, checkout: Tree) -> tuple[Tree, list[Refusal]]:
    """The overrides, over the launch's config, over the defaults of its release and its copy of verl."""
    rollout = rollout_section(entry.name)
    base = merge(start.defaults_of(release, entry.verls_config), entry.base)
    if not entry.has_known_keys:
        return reduce(lambda tree, override: override.apply(tree), launch.overrides, base), []
    tree, refused = _applied(launch, release, rollout, base, checkout)
    taken = [each.override.name for each in refused if _may_be_either(each.override, release, entry, base)]
    if not taken:
        return tree, refused
    # With no value, neither form of an override is refused.
    return _applied(launch, release, rollout, reduce(lambda tree, name: put(tree, name, NULL), taken, base), checkout)


def _applied(launch: Launch, release: Release, rollout: str, base: Tree, checkout: Tree) -> tuple[Tree, list[Refusal]]:
    """Apply the overrides that Hydra takes, and list the others."""
    missing = list(refusals.of_missing_keys(launch.overrides, release.like, merge(checkout, base)))
    taken = [override for override in launch.overrides if override not in (refusal.override for refusal in missing)]
    tree, refused = compose(base, taken, launch.environment, layout.layout(rollout), refusals.explained_by)
    return tree, missing + refused


def _may_be_either(override: Override, release: Release, entry: Entry, base: Tree) -> bool:
    """Whether `base` would have an override refused that the launch's real config takes."""
    name, root, config = override.name, release.root, entry.verls_config
    if override.prefix == "+" and isinstance(find(base, name), Leaf) and find(entry.base, name) is None:
        return entry.is_whole or bool(root and release.is_tree and fork.lacks_key(root, config, name))
    if override.prefix or root is None:
        return False
    return find(base, name) is None and fork.has_key(root, config, name)


def _require_sections(tree: Tree, rollout: str) -> None:
    """Refuse a section that a slip of indentation, or a colon with no space after it, has made null or text."""
    for name in (rollout.partition(".")[0], rollout, f"{rollout}.val_kwargs"):
        found = find(tree, name)
        if isinstance(found, Leaf) and not isinstance(found.value, Unknown) and "${" not in str(found.value):
            raise found.error(f"{name} must be a section of keys; check the indentation and the space after a colon")


def _for_the_phases_that_run(
    release: Release, keys: Mapping[str, Key], leaves: Mapping[str, Leaf], facts: Facts
) -> dict[str, Key]:
    """Mark the keys of a phase that never runs as asking for nothing. Any value of one is as good as another."""
    known = {key: leaf.value for key, leaf in leaves.items() if not isinstance(leaf.value, Unknown)}
    runs = {
        "training": adapter.trains(release, known, facts) or facts.only_generates,
        "validation": adapter.validates(release, known, facts),
    }
    idle = {name: key for name, key in keys.items() if not runs.get(key.asks, True)}
    return {**keys} | {name: key._replace(asks="", choices=_any_value(name)) for name, key in idle.items()}


def _any_value(name: str) -> tuple[object, ...]:
    """List the values to try. verl checks the training temperature against `val_kwargs.do_sample` in any phase."""
    return {"temperature": (1.0, 0), f"{VAL}do_sample": FLAG}.get(name, (HYDRA.get(name),))
