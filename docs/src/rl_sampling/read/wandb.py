"""The `config.yaml` that Weights & Biases saves with a run, in which each top-level value sits under `value`."""

from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read.document import Leaf, Tree

_OWN_KEYS = ("_wandb", "wandb_version")
_TRAINERS = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty", "generation_kwargs")


def is_saved(tree: Tree) -> bool:
    """Whether this is the file as it is saved, or a part that was copied from it."""
    entries = [entry for key, entry in tree.items() if key not in _OWN_KEYS]
    wrapped = [isinstance(entry, dict) and "value" in entry and entry.keys() <= {"value", "desc"} for entry in entries]
    return any(wrapped) and (all(wrapped) or any(key in tree for key in _OWN_KEYS))


def unwrapped(tree: Tree) -> Tree:
    """The run's own config."""
    own = {key: _value(entry) for key, entry in tree.items() if key not in _OWN_KEYS}
    has_model = "transformers_version" in own or "model_type" in own
    return {key: entry for key, entry in own.items() if not has_model or not _is_the_models(key, entry)}


def _is_the_models(key: str, entry: Tree | Leaf) -> bool:
    """Whether a key is one of the model's, which transformers logs with the trainer's and which is never read."""
    return key not in _TRAINERS and (key in PARAMETERS or isinstance(entry, dict))


def _value(entry: Tree | Leaf) -> Tree | Leaf:
    return entry.get("value", entry) if isinstance(entry, dict) else entry
