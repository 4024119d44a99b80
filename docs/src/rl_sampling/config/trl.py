"""Read a flat TRL config, as `TrlParser` does. Keys that belong to the user's script are left alone."""

import json
from pathlib import Path
from typing import Any

import yaml

from rl_sampling.behaviours.model import REMOVE
from rl_sampling.config.document import Leaf, Tree, Unknown
from rl_sampling.config.launch import Launch
from rl_sampling.config.settings import FLAG, Key, Settings, checked, text_at
from rl_sampling.config.strays import Layout
from rl_sampling.config.tree import plain, put
from rl_sampling.frameworks.trl import CORRECTION, OFF, Release, defaults
from rl_sampling.parameters import PARAMETERS

EXTRAS = "generation_kwargs"
#: Keys that only GRPOConfig has, and that only AsyncGRPOConfig has.
GRPO_KEYS = ("use_vllm", "use_transformers_continuous_batching", "use_transformers_paged", "vllm_mode", CORRECTION)
ASYNC_KEYS = ("max_staleness", "max_inflight_tasks", "weight_sync_steps", "queue_maxsize")
GENERATION_KEYS = (*PARAMETERS, EXTRAS, *GRPO_KEYS, *ASYNC_KEYS, "num_generations", "max_completion_length")
LAYOUT = Layout((*PARAMETERS, EXTRAS), foreign=rf"({EXTRAS}|env|model_init_kwargs)\.")
_FLAGS = dict.fromkeys(["yes", "true", "t", "y", "1"], True) | dict.fromkeys(["no", "false", "f", "n", "0"], False)


def recognises(own: Tree) -> bool:
    return any(key in own for key in (*GRPO_KEYS, *ASYNC_KEYS))


def parents(path: Path, defaults: Leaf) -> list[Path | None]:
    return [None]


def fits(settings: Settings, release: Release) -> bool:
    return True


def read(launch: Launch, release: Release, path: str) -> Settings:
    tree = _with_extras_parsed(launch.base)
    for override in launch.overrides:
        whole = put(tree, override.name, None)  # on TRL's command line a mapping replaces the file's
        tree = _with_extras_parsed(override.apply(whole))
    path = path or ("async-grpo" if any(key in tree for key in ASYNC_KEYS) else "")
    keys = _keys(path, release)
    if tree and not any(key in tree for key in GENERATION_KEYS):
        return Settings(tree, keys, {})
    leaves = {"temperature": Leaf(1.0)}  # the default, so that a config of defaults alone is checked
    leaves |= {key: _argument(key, checked(key, _leaf(tree[key]))) for key in keys if key in tree and key != EXTRAS}
    notes, extras = [], tree.get(EXTRAS)
    if isinstance(extras, dict):
        leaves[EXTRAS] = _leaf(extras)._replace(source={})
        for key in PARAMETERS:
            if key in extras:
                leaves[f"{EXTRAS}.{key}"] = checked(f"{EXTRAS}.{key}", _leaf(extras[key]))
        if others := [key for key in extras if key not in PARAMETERS]:
            notes.append(f"Passed on to the engine and not checked: {EXTRAS} {', '.join(others)}.")
    elif extras is not None:
        leaves[EXTRAS] = _leaf(extras)
    model = text_at(tree, "model_name_or_path")
    return Settings(tree, keys, leaves, path, strays=LAYOUT.strays(tree), model=model, notes=notes, hydra=False)


def _keys(path: str, release: Release) -> dict[str, Key]:
    fields = defaults(path, release)
    keys = {name: Key(name, "training", OFF[name] if name in fields else REMOVE) for name in PARAMETERS}
    keys |= {f"{EXTRAS}.{name}": Key(f"{EXTRAS}.{name}", "training") for name in PARAMETERS} | {EXTRAS: Key(EXTRAS)}
    if path != "async-grpo":
        keys |= {name: Key(name, choices=FLAG) for name in GRPO_KEYS}
        keys["vllm_mode"] = Key("vllm_mode", choices=("colocate", "server"))
    return keys


def _leaf(entry: Tree | Leaf) -> Leaf:
    """TRL reads YAML with PyYAML alone, for which 8e-1 is text."""
    if isinstance(entry, dict):
        return next(map(_leaf, entry.values()), Leaf(None))._replace(source=plain(entry))
    from_file = entry.line and isinstance(entry.value, float) and isinstance(entry.source, yaml.ScalarNode)
    return entry._replace(source=yaml.safe_load(entry.source.value) if from_file else entry.value)


def _argument(key: str, leaf: Leaf) -> Leaf:
    """argparse gives a field's type to text, and to everything on the command line."""
    value: Any = leaf.value
    if isinstance(value, Unknown):
        return leaf
    if key in OFF and value is not None and (isinstance(value, str) or not leaf.line):
        kind = PARAMETERS[key].kind
        try:
            return leaf._replace(source=kind(str(value)))
        except ValueError:
            raise leaf.error(f"{key}: invalid {kind.__name__} value: {str(value)!r}") from None
    if key in GRPO_KEYS and key != "vllm_mode" and isinstance(value, str):
        if value.lower() not in _FLAGS:
            raise leaf.error(f"{key} is {value!r}; write true or false")
        return leaf._replace(source=_FLAGS[value.lower()])
    return leaf


def _with_extras_parsed(tree: Tree) -> Tree:
    leaf = tree.get(EXTRAS)
    if not isinstance(leaf, Leaf) or leaf.value is None:
        return tree
    try:
        return tree | {EXTRAS: {key: leaf._replace(source=value) for key, value in json.loads(leaf.value).items()}}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise leaf.error(f"{EXTRAS} must be a mapping, or JSON such as '{{\"top_k\": 20}}'") from None
