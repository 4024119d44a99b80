"""Read a NeMo-RL training or evaluation config."""

import re
from collections.abc import Sequence
from pathlib import Path

from rl_sampling.frameworks.nemo_rl import layout
from rl_sampling.frameworks.nemo_rl.engine import bans_only_placeholders
from rl_sampling.frameworks.nemo_rl.facts import NEVER_GENERATE, Facts
from rl_sampling.frameworks.nemo_rl.keys import DEFAULTS, GYM, VALIDATION_KEYS
from rl_sampling.frameworks.nemo_rl.layout import EVALUATION, TRAINING
from rl_sampling.frameworks.nemo_rl.releases import Release
from rl_sampling.frameworks.settings import Key, Missing, Settings, compose, take
from rl_sampling.model.parameters import parameter_of
from rl_sampling.model.values import spell
from rl_sampling.read.document import MISSING, Leaf, Tree, Unknown
from rl_sampling.read.environment import Environment
from rl_sampling.read.inheritance import Composed, Files
from rl_sampling.read.interpolation import locate, text_at
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.tree import find

#: Each launcher's own section of the config. The single controller's config has GRPO's too, so it comes first.
LAUNCHERS = {
    "async_rl": "single-controller",
    **{name: name for name in ("grpo", "ppo", "distillation", *NEVER_GENERATE)},
}
SCRIPT = re.compile(r"run_(?:vlm_)?(grpo_single_controller|grpo|ppo|distillation|sft|dpo|rm)(?:_\w+)?\.py")


def recognises(own: Tree) -> bool:
    defaults = own.get("defaults")
    parents = defaults.value if isinstance(defaults, Leaf) else []
    # Hydra's `defaults` is always a list, and names its files without a suffix.
    suffixed = isinstance(parents, list) and any(str(name).endswith((".yaml", ".yml")) for name in parents)
    inherits = isinstance(parents, str) or suffixed
    evaluates = "generation" in own and ("eval" in own or find(own, "generation.backend") is not None)
    return inherits or evaluates or isinstance(own.get("policy"), dict)


def load(files: Files, path: Path, overrides: Sequence[Override]) -> Composed:
    return files.inherited(path, _parents, overrides)


def _parents(path: Path, defaults: Leaf) -> list[Path | None]:
    value = defaults.value
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise defaults.error("defaults must name a file or a list of files")
    return [*(path.parent / name for name in names), None]


def fits(settings: Settings[Facts], release: Release) -> bool:
    values = settings.values
    return (
        any(key in values for key in VALIDATION_KEYS) == release.validation_keys
        and settings.facts.launcher in release.launchers
        and (values.get("backend") != "megatron" or release.megatron_generates)
    )


def read(launch: Launch, release: Release, path: str) -> Settings[Facts]:
    section = EVALUATION if "generation" in launch.base and not _trains(launch.base) else TRAINING
    places, environment = layout.layout(section), launch.environment
    tree, refused = compose(launch.base, launch.overrides, environment, places, lambda _: "overrides")
    facts = Facts("eval" if section == EVALUATION else _launcher(launch.entry, tree))
    if facts.generates:
        _require_section(tree, section)
    keys = layout.sampling(section, generates=facts.generates)
    leaves = take(tree, _likely(keys, find(tree, section)), environment)
    backend = text_at(tree, f"{section}.backend", environment)
    if not leaves and not backend:
        return Settings(tree=tree, keys=keys, leaves={}, facts=facts, samples=False, refused=refused)

    bans_words = "bad_words" in leaves
    switches = layout.switches(section, facts.launcher, patched_vllm=release.patches_vllm, bans_words=bans_words)
    leaves |= {"megatron_cfg.enabled": Leaf(False)} | take(tree, switches, environment)
    notes = []
    if "backend" not in leaves and not path and facts.generates:
        notes.append(f"{section}.backend is not set, and NeMo-RL requires it; vllm was assumed.")
    if (path or backend).startswith(("vllm", "dynamo")):
        _require_section(tree, f"{section}.vllm_cfg")
        _require_section(tree, f"{section}.vllm_kwargs")

    uses_gym = path.endswith("-http") if path else GYM in leaves and leaves[GYM].value
    requests = layout.gym_requests(tree, environment) if uses_gym else {}
    arguments = layout.engine_arguments(tree, section, environment)
    leaves = _as_written(tree, arguments, environment) | leaves | take(tree, requests, environment)
    keys = arguments | keys | switches | requests
    for key in [key for key, leaf in leaves.items() if _bans_placeholders(key, leaf)]:
        keys[key] = keys[key]._replace(asks="")
        notes.append(
            f"{keys[key].name} bans only placeholders, which a model almost never samples, so it was left out."
        )

    return Settings(
        tree=tree,
        keys=keys,
        leaves=leaves,
        facts=facts,
        path=path,
        refused=refused,
        missing=_missing(release, facts, tree, leaves),
        strays=places.strays(tree),
        model=text_at(tree, "policy.model_name" if section == TRAINING else "generation.model_name", environment),
        notes=notes,
    )


def _likely(keys: dict[str, Key], section: Tree | Leaf | None) -> dict[str, Key]:
    """Leave out the keys that a section plainly lacks. Most are absent, which is quicker to see than to resolve."""
    if not isinstance(section, dict):
        return keys
    return {name: key for name, key in keys.items() if name.partition(".")[0] in section}


def _trains(tree: Tree) -> bool:
    return locate(tree, TRAINING)[1] is not None


def _launcher(entry: str, tree: Tree) -> str:
    """Name the kind of run, by the script or else by the config's sections."""
    if script := SCRIPT.fullmatch(Path(entry).name):
        return "single-controller" if script[1] == "grpo_single_controller" else script[1]
    return next((launcher for name, launcher in LAUNCHERS.items() if isinstance(tree.get(name), dict)), "grpo")


def _require_section(tree: Tree, name: str) -> None:
    """Refuse a section that a slip in the YAML has turned into null or text, which replaces the parent's."""
    reached, entry = locate(tree, name)
    if not isinstance(entry, Leaf):
        return
    value = entry.value
    if isinstance(value, Unknown) or value == MISSING or (isinstance(value, str) and "${" in value):
        return
    if value is None:
        hint = "indent its keys under it, or remove the line"
    else:
        hint = "write each of its keys as `key: value`, with a space after the colon and no dash before it"
    raise entry.error(f"{reached} must be a section, and is {spell(value)[:60]}; {hint}")


def _as_written(tree: Tree, keys: dict[str, Key], environment: Environment) -> dict[str, Leaf]:
    """Take the engine's arguments unresolved. Each is judged by its name, so its value need not be known."""
    leaves = {}
    for key, (name, *_) in keys.items():
        entry = find(tree, name)
        if isinstance(entry, Leaf):
            leaves[key] = entry._replace(source=True) if isinstance(entry.source, Unknown) else entry
        else:
            leaves |= take(tree, {key: keys[key]}, environment)
    return leaves


def _bans_placeholders(key: str, leaf: Leaf) -> bool:
    return parameter_of(key) == "bad_words" and bans_only_placeholders(leaf.value)


def _missing(release: Release, facts: Facts, tree: Tree, leaves: dict[str, Leaf]) -> list[Missing]:
    """List the required keys that are absent. Only GRPO reads the validation keys, but a whole config needs them."""
    demands_validation = release.validation_keys and (facts.launcher == "grpo" or "cluster" in tree)
    required = (*DEFAULTS, *VALIDATION_KEYS) if demands_validation else DEFAULTS
    return [
        Missing(key, "Field required" if release.checks_types else f"KeyError: '{key}'", "config-keys")
        for key in required
        if key not in leaves
    ]
