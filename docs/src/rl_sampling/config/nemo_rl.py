"""Read a NeMo-RL training or evaluation config."""

import re
from pathlib import Path

from rl_sampling.config import nemo_keys
from rl_sampling.config.document import Leaf, Tree, Unknown
from rl_sampling.config.interpolation import locate, with_environment
from rl_sampling.config.launch import Launch
from rl_sampling.config.nemo_keys import EVALUATION, TRAINING
from rl_sampling.config.settings import Key, Missing, Settings, compose, take, text_at
from rl_sampling.config.tree import MISSING, find
from rl_sampling.frameworks.nemo_engine import bans_only_placeholders
from rl_sampling.frameworks.nemo_keys import DEFAULTS, GYM, NEVER_GENERATE, VALIDATION_KEYS
from rl_sampling.frameworks.nemo_releases import Release
from rl_sampling.parameters import parameter_of
from rl_sampling.values import spell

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


def parents(path: Path, defaults: Leaf) -> list[Path | None]:
    value = defaults.value
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise defaults.error("defaults must name a file or a list of files")
    return [*(path.parent / name for name in names), None]


def fits(settings: Settings, release: Release) -> bool:
    values = settings.values
    return (
        any(key in values for key in VALIDATION_KEYS) == release.validation_keys
        and values.get("algorithm", "grpo") in release.launchers
        and (values.get("backend") != "megatron" or release.megatron_generates)
    )


def read(launch: Launch, release: Release, path: str) -> Settings:
    section = EVALUATION if "generation" in launch.base and not _trains(launch.base) else TRAINING
    layout = nemo_keys.layout(section)
    base = with_environment(launch.base, launch.environment)
    tree, refused = compose(base, launch.overrides, layout, lambda _: "overrides")
    algorithm = "eval" if section == EVALUATION else _launcher(launch.entry, tree)
    if algorithm not in NEVER_GENERATE:
        _require_section(tree, section)
    keys = nemo_keys.sampling(section, algorithm not in NEVER_GENERATE)
    written = find(tree, section)  # most keys are absent, which is quicker to see here
    likely = {key: own for key, own in keys.items() if not isinstance(written, dict) or key.split(".")[0] in written}
    leaves = take(tree, likely)
    if not leaves and not text_at(tree, f"{section}.backend"):
        return Settings(tree, keys, {}, refused=refused)

    switches = nemo_keys.switches(section, algorithm, release.patches_vllm, "bad_words" in leaves)
    leaves |= {"algorithm": Leaf(algorithm), "megatron_cfg.enabled": Leaf(False)} | take(tree, switches)
    notes = []
    if "backend" not in leaves and not path and algorithm not in NEVER_GENERATE:
        notes.append(f"{section}.backend is not set, and NeMo-RL requires it; vllm was assumed.")
    if (path or text_at(tree, f"{section}.backend")).startswith(("vllm", "dynamo")):
        _require_section(tree, f"{section}.vllm_cfg")
        _require_section(tree, f"{section}.vllm_kwargs")

    uses_gym = path.endswith("-http") if path else GYM in leaves and leaves[GYM].value
    requests = nemo_keys.gym_requests(tree) if uses_gym else {}
    arguments = nemo_keys.engine_arguments(tree, section)
    leaves = _as_written(tree, arguments) | leaves | take(tree, requests)
    keys = arguments | keys | switches | requests
    for key in [key for key, leaf in leaves.items() if _bans_placeholders(key, leaf)]:
        keys[key] = keys[key]._replace(asks="")
        notes.append(
            f"{keys[key].name} bans only placeholders, which a model almost never samples, so it was left out."
        )

    missing = _missing(release, algorithm, tree, leaves)
    model = text_at(tree, "policy.model_name" if section == TRAINING else "generation.model_name")
    return Settings(tree, keys, leaves, path, refused, missing, layout.strays(tree), model, notes=notes)


def _trains(tree: Tree) -> bool:
    return locate(tree, TRAINING)[1] is not None


def _launcher(entry: str, tree: Tree) -> str:
    """The script says which it is. A config alone says so by its sections."""
    if script := SCRIPT.fullmatch(Path(entry).name):
        return "single-controller" if script[1] == "grpo_single_controller" else script[1]
    return next((launcher for name, launcher in LAUNCHERS.items() if isinstance(tree.get(name), dict)), "grpo")


def _require_section(tree: Tree, name: str) -> None:
    """A slip in the YAML turns a section into null or text, which then replaces the parent's section."""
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


def _as_written(tree: Tree, keys: dict[str, Key]) -> dict[str, Leaf]:
    """An engine argument is judged by its name, so it is not resolved, and may be a value that only running gives."""
    leaves = {}
    for key, (name, *_) in keys.items():
        entry = find(tree, name)
        if isinstance(entry, Leaf):
            leaves[key] = entry._replace(source=True) if isinstance(entry.source, Unknown) else entry
        else:
            leaves |= take(tree, {key: keys[key]})
    return leaves


def _bans_placeholders(key: str, leaf: Leaf) -> bool:
    return parameter_of(key) == "bad_words" and bans_only_placeholders(leaf.value)


def _missing(release: Release, algorithm: str, tree: Tree, leaves: dict[str, Leaf]) -> list[Missing]:
    """Only GRPO reads the validation keys. The other launchers demand them with all else that a whole config has."""
    demands_validation = release.validation_keys and (algorithm == "grpo" or "cluster" in tree)
    required = (*DEFAULTS, *VALIDATION_KEYS) if demands_validation else DEFAULTS
    return [
        Missing(key, "Field required" if release.checks_types else f"KeyError: '{key}'", "config-keys")
        for key in required
        if key not in leaves
    ]
