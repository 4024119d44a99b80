"""From the command's arguments to launches: which files, which framework, which checkpoint."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rl_sampling.check.document import Leaf, Tree, Unreadable, read_bytes
from rl_sampling.check.inheritance import Files
from rl_sampling.check.launch import Launch, checked
from rl_sampling.check.nemo_rl import NemoLaunch
from rl_sampling.check.overrides import Override
from rl_sampling.check.tree import find
from rl_sampling.check.trl import ASYNC_KEYS, EXTRAS, GRPO_KEYS, TrlLaunch
from rl_sampling.check.verl import OWN_CONFIGS, VerlLaunch
from rl_sampling.frameworks import FRAMEWORKS, Target
from rl_sampling.params import NEUTRAL, SAMPLING_KEYS

LAUNCHES: dict[str, type[Launch]] = {"nemo-rl": NemoLaunch, "trl": TrlLaunch, "verl": VerlLaunch}
VERL_SECTIONS = ("actor_rollout_ref", "trainer", "algorithm")
ASK = "cannot tell which framework this is for; pass --target nemo-rl, --target trl or --target verl"


def configs_in(folder: Path) -> Iterator[Path]:
    """The YAML files below a folder. Of the hidden folders, only Hydra's is entered."""
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name == ".hydra" or not name.startswith("."))
        paths = (Path(root, name) for name in sorted(names) if name.endswith((".yaml", ".yml")))
        yield from (path for path in paths if path.is_file() or not path.exists())


def launches(
    files: Files, path: Path | None, overrides: Sequence[Override], target: Target | None, all_paths: bool
) -> list[Launch]:
    """The launch that a file describes, or one for each path. There is none for a file of no known framework."""
    own = files.own(path) if path else {}
    if not isinstance(own, dict):
        raise own.error("a config must be a mapping of keys to values")
    framework = _framework(own) or ("verl" if any(o.name.startswith("actor_rollout_ref") for o in overrides) else "")
    if target and framework and framework != target.framework:
        raise Unreadable(path or "--target", f"this is a {framework} config, but --target names {target.framework}")
    if not target and not framework:
        if not path or any(key in own for key in (*SAMPLING_KEYS, EXTRAS, "num_generations")):
            raise Unreadable(path or "no file was given", ASK)
        return []
    target = target or Target(framework)
    kind = LAUNCHES[target.framework]
    if path is None and kind is NemoLaunch:
        raise Unreadable("--target nemo-rl", "give the config file that the launch would use")
    tree = files.inherited(path, kind.parents) if path else {}
    if path and not tree and not overrides and not framework:
        return []
    if kind is VerlLaunch and tree and not _framework(own) and tree.keys().isdisjoint(VERL_SECTIONS):
        return []  # verl's defaults would make any YAML file look like a config
    launch = kind(tree, overrides, target)
    if not all_paths or not launch.leaves:
        return [launch]
    paths = [name for name, versions in FRAMEWORKS[target.framework].PATHS.items() if launch.target.version in versions]
    return [kind(tree, overrides, target._replace(path=name)) for name in paths] or [launch]


def _framework(own: Tree) -> str:
    defaults = own.get("defaults")
    parents = defaults.value if isinstance(defaults, Leaf) else []
    if "actor_rollout_ref" in own or (isinstance(parents, list) and any(name in parents for name in OWN_CONFIGS)):
        return "verl"
    if any(key in own for key in (*GRPO_KEYS, *ASYNC_KEYS)):
        return "trl"
    names = parents if isinstance(parents, list) else [parents]
    inherits = any(isinstance(name, str) and name.endswith((".yaml", ".yml")) for name in names)
    evaluates = "generation" in own and ("eval" in own or find(own, "generation.backend") is not None)
    return "nemo-rl" if inherits or evaluates or isinstance(own.get("policy"), dict) else ""


def hydra_config(name: str | None, folder: Path | None) -> Path | None:
    """The file behind Hydra's `--config-name`, unless it is one of verl's own."""
    stem = (name or OWN_CONFIGS[0]).removesuffix(".yaml")
    file = (folder or Path()) / f"{stem}.yaml"
    if stem in OWN_CONFIGS and not (folder and file.is_file()):
        return None
    if not file.is_file():
        raise Unreadable(file, "--config-name names no file here; give --config-path as an absolute path")
    return file


def generation_config(path: Path) -> dict[str, Any]:
    """The sampling keys of a checkpoint's `generation_config.json`."""
    file = path / "generation_config.json" if path.is_dir() else path
    try:
        values = json.loads(read_bytes(file))
    except json.JSONDecodeError as error:
        raise Unreadable(file, f"not JSON: {error.msg}", error.lineno) from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(file, f"not JSON: {error}") from None
    if not isinstance(values, dict):
        raise Unreadable(file, "must hold a JSON object")
    return {key: checked(key, Leaf(values[key], str(file))).value for key in NEUTRAL if key in values}
