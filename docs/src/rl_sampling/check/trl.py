"""A flat TRL config, as `TrlParser` reads it. Keys that belong to the user's script are left alone."""

import json
from collections.abc import Iterator
from typing import Any

import yaml

from rl_sampling.check.document import Leaf, Tree
from rl_sampling.check.launch import REMOVE, Edit, Launch, checked, parameter
from rl_sampling.check.tree import plain, put
from rl_sampling.frameworks.trl import ASYNC_FIELDS, CORRECTION, REPLAYING, defaults
from rl_sampling.params import NEUTRAL, SAMPLING_KEYS, pick

EXTRAS = "generation_kwargs"
#: Keys that only GRPOConfig has, and that only AsyncGRPOConfig has.
GRPO_KEYS = ("use_vllm", "use_transformers_continuous_batching", "use_transformers_paged", "vllm_mode", CORRECTION)
ASYNC_KEYS = ("max_staleness", "max_inflight_tasks", "weight_sync_steps", "queue_maxsize")
GENERATION_KEYS = (*SAMPLING_KEYS, EXTRAS, *GRPO_KEYS, *ASYNC_KEYS, "num_generations", "max_completion_length")
_FLAGS = dict.fromkeys(["yes", "true", "t", "y", "1"], True) | dict.fromkeys(["no", "false", "f", "n", "0"], False)


class TrlLaunch(Launch):
    inherited_section = "checkpoint-fills-none"

    def compose(self) -> Tree:
        tree = _with_extras_parsed(self.base)
        for override in self.overrides:
            whole = put(tree, override.name, None)  # on TRL's command line a mapping replaces the file's
            tree = _with_extras_parsed(override.apply(whole))
        if not self.target.path and any(key in tree for key in ASYNC_KEYS):
            self.target = self.target._replace(path="async-grpo")
        return tree

    def read(self) -> None:
        if self.tree and not any(key in self.tree for key in GENERATION_KEYS):
            return
        is_async = self.target.path == "async-grpo"
        self.neutral = pick(NEUTRAL, *ASYNC_FIELDS.get(self.target.version, ())) if is_async else NEUTRAL
        self.leaves["temperature"] = Leaf(1.0)  # the default, so that a config of defaults alone is checked
        for key in (*SAMPLING_KEYS, *(() if is_async else GRPO_KEYS)):
            if key in self.tree:
                self.leaves[key] = _argument(key, checked(key, _leaf(self.tree[key])))
        extras = self.tree.get(EXTRAS)
        if isinstance(extras, dict):
            self.leaves[EXTRAS] = _leaf(extras)._replace(source={})
            for key in SAMPLING_KEYS:
                if key in extras:
                    self.leaves[f"{EXTRAS}.{key}"] = checked(f"{EXTRAS}.{key}", _leaf(extras[key]))
            if others := [key for key in extras if key not in SAMPLING_KEYS]:
                self.notes.append(f"Passed on to the engine and not checked: {EXTRAS} {', '.join(others)}.")
        elif extras is not None:
            self.leaves[EXTRAS] = _leaf(extras)
        if is_async or _leaf(self.tree.get("vllm_mode", {})).value == "server":
            mask = ", and for filters --return-sampling-mask" if self.target.version in REPLAYING else ""
            self.notes.append(f"Assumes a vLLM server started with --logprobs-mode processed_logprobs{mask}.")

    def plus(self, name: str) -> str:
        return ""

    def source(self, key: str, validation: bool = False) -> str:
        return f"{EXTRAS}.{key}" if f"{EXTRAS}.{key}" in self.values else key

    def unscored_section(self, key: str) -> str:
        return "generation-kwargs" if key.startswith(EXTRAS) else "kept-set-replay"

    def ignored_section(self, key: str) -> str:
        return "generation-kwargs" if self.source(parameter(key)).startswith(EXTRAS) else "grpo-paths"

    def remedies(self) -> Iterator[Edit]:
        inside = {key: value for key, value in self.values.items() if key.startswith(f"{EXTRAS}.")}
        for key, value in inside.items():
            yield {key: REMOVE, parameter(key): value}
            if self.values.get("top_k", 0) == 0 and parameter(key) != "top_k":
                yield {key: REMOVE, parameter(key): value, "top_k": 512}
        if EXTRAS in self.values and EXTRAS not in defaults(self.target.path, self.target.version):
            yield {EXTRAS: REMOVE} | {parameter(key): value for key, value in inside.items()}
            yield {EXTRAS: REMOVE}
        if self.values.get("top_k") in (None, 0, -1):
            yield {"top_k": 0}
            yield {"top_k": 512}
        yield {"min_p": 0.0}


def _leaf(entry: Tree | Leaf) -> Leaf:
    """TRL reads YAML with PyYAML alone, for which 8e-1 is text."""
    if isinstance(entry, dict):
        return next(map(_leaf, entry.values()), Leaf(None))._replace(source=plain(entry))
    from_file = entry.line and isinstance(entry.value, float) and isinstance(entry.source, yaml.ScalarNode)
    return entry._replace(source=yaml.safe_load(entry.source.value) if from_file else entry.value)


def _argument(key: str, leaf: Leaf) -> Leaf:
    """argparse gives a field's type to text, and to everything on the command line."""
    value: Any = leaf.value
    if key in NEUTRAL and value is not None and (isinstance(value, str) or not leaf.line):
        kind = type(NEUTRAL[key])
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
