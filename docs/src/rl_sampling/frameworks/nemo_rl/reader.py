"""Read a NeMo-RL training or evaluation config."""

import re
from collections.abc import Sequence
from pathlib import Path

from rl_sampling.frameworks import variables
from rl_sampling.frameworks.nemo_rl import gym_files, layout, parents, trainer
from rl_sampling.frameworks.nemo_rl.engine import bans_only_placeholders
from rl_sampling.frameworks.nemo_rl.facts import NEVER_GENERATE, Facts
from rl_sampling.frameworks.nemo_rl.keys import DEFAULTS, GYM, GYM_PATHS, USE_V1, VALIDATION_KEYS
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
from rl_sampling.read.secrets import shown
from rl_sampling.read.tree import find

#: Each launcher's own section of the config. The single controller's config has GRPO's too, so it comes first.
LAUNCHERS = {
    "async_rl": "single-controller",
    **{name: name for name in ("grpo", "ppo", "distillation", *NEVER_GENERATE)},
}
SCRIPT = re.compile(r"run_(?:vlm_)?(grpo_single_controller|grpo|ppo|distillation|sft|dpo|rm)(?:_\w+)?\.py")
NO_BACKEND = Leaf(Unknown("not set, though NeMo-RL requires it"))


def recognises(own: Tree) -> bool:
    defaults = own.get("defaults")
    parents = defaults.value if isinstance(defaults, Leaf) else []
    # Hydra's `defaults` is always a list, and names its files without a suffix.
    suffixed = isinstance(parents, list) and any(str(name).endswith((".yaml", ".yml")) for name in parents)
    inherits = isinstance(parents, str) or suffixed
    evaluates = "generation" in own and ("eval" in own or find(own, "generation.backend") is not None)
    return inherits or evaluates or isinstance(own.get("policy"), dict)


def load(files: Files, path: Path, overrides: Sequence[Override]) -> Composed:
    return files.inherited(path, parents.named_by, overrides)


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
    tree, refused = compose(_base(launch, release), launch.overrides, environment, places, lambda _: "overrides")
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
    if (path or backend).startswith(("vllm", "dynamo")):
        _require_section(tree, f"{section}.vllm_cfg")
        _require_section(tree, f"{section}.vllm_kwargs")

    uses_gym = path.endswith("-http") if path else GYM in leaves and leaves[GYM].value
    with_gym, lacks_server = gym_files.laid_under(launch, tree) if uses_gym else (tree, False)
    requests = layout.gym_requests(with_gym, environment) if uses_gym else {}
    # A key in one of Gym's files cannot be removed from here, but the config's null beats it.
    requests |= {name: key._replace(off=None) for name, key in requests.items() if locate(tree, name)[1] is None}
    arguments = layout.engine_arguments(tree, section, environment)
    leaves = _as_written(tree, arguments, environment) | leaves | take(with_gym, requests, environment)
    keys = arguments | keys | switches | requests
    if "backend" not in leaves and not path and facts.generates:
        choices = _usual_backends(release, facts, uses_gym=bool(uses_gym))
        leaves["backend"], keys["backend"] = NO_BACKEND, keys["backend"]._replace(choices=choices)
    if release.validation_keys and trainer.takes_no_step(release, {key: leaf.value for key, leaf in leaves.items()}):
        keys |= {name: keys[name]._replace(asks="") for name in DEFAULTS}
    notes = []
    for key in [key for key, leaf in leaves.items() if _bans_placeholders(key, leaf)]:
        keys[key] = keys[key]._replace(asks="")
        notes.append(
            f"{keys[key].name} bans only placeholders, which a model almost never samples, so it was left out."
        )
    found, beside = variables.of_workers(launch, tree, (USE_V1, *variables.SGLANG), sections=())
    if isinstance(listed := find(tree, GYM_PATHS), Leaf):
        beside[GYM_PATHS] = Leaf(None, listed.file, listed.line)

    return Settings(
        tree=tree,
        keys=keys,
        leaves=leaves,
        facts=Facts(facts.launcher, found, lacks_server),
        beside=beside,
        path=path,
        refused=refused,
        missing=_missing(release, facts, tree, leaves),
        strays=places.strays(tree),
        model=text_at(tree, "policy.model_name" if section == TRAINING else "generation.model_name", environment),
        notes=notes,
    )


def _base(launch: Launch, release: Release) -> Tree:
    """Give the launch's config over its parents, by this release's rules."""
    if release.replaces_sections or not parents.old_rules_may_differ(launch.lineage):
        return launch.base
    return parents.by_old_rules(Files(), launch.lineage[0])


def _usual_backends(release: Release, facts: Facts, *, uses_gym: bool) -> tuple[str, ...]:
    """List the common backends that a run of this kind can have, to try for a config that names none."""
    others = {"grpo": ("sglang", "megatron"), "ppo": ("sglang",), "single-controller": ("sglang",)}
    suffix = "-http" if uses_gym else ""
    usable = (name for name in others.get(facts.launcher, ()) if name + suffix in release.paths)
    return ("vllm", *(name for name in usable if name != "megatron" or release.megatron_generates))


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
    raise entry.error(f"{reached} must be a section, and is {shown(spell(value))}; {hint}")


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
