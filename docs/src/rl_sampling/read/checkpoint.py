"""A checkpoint's `generation_config.json`: the one that is given, or the one that is on this disk."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import Leaf, read_bytes
from rl_sampling.read.numbers import checked

NAME = "generation_config.json"
#: transformers and vLLM take the sampling keys from this file where a checkpoint lacks the other.
FALLBACK = "config.json"


class Checkpoint(NamedTuple):
    file: str
    values: dict[str, Any]


def load(path: Path) -> Checkpoint:
    """Read the file, given its path or its folder's."""
    file = (_file_in(path) or path / NAME) if os.path.isdir(path) else path
    try:
        values = json.loads(read_bytes(file))
    except json.JSONDecodeError as error:
        raise Unreadable(file, f"not JSON: {error.msg}", error.lineno) from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(file, f"not JSON: {error}") from None
    if not isinstance(values, dict):
        raise Unreadable(file, "must hold a JSON object")
    return Checkpoint(str(file), {key: checked(key, Leaf(value, str(file))).value for key, value in values.items()})


def on_disk(model: str, revision: str, folder: Path) -> Checkpoint | None:
    """Find the file of a model that is a local folder, or in Hugging Face's cache. `folder` is the launch's own."""
    if not model:
        return None
    file = _file_in(folder / os.path.expanduser(model)) or _cached(model, revision)
    return load(file) if file else None


def _file_in(folder: Path) -> Path | None:
    return next((folder / name for name in (NAME, FALLBACK) if os.path.isfile(folder / name)), None)


def _cached(model: str, revision: str) -> Path | None:
    repository = _hub_cache() / f"models--{model.replace('/', '--')}"
    ref = repository / "refs" / (revision or "main")
    commit = os.fsdecode(read_bytes(ref)).strip() if os.path.isfile(ref) else revision
    file = _file_in(repository / "snapshots" / commit)
    # The cache holds only the files that were asked for, and marks those that the repository lacks.
    lacks_own = os.path.exists(repository / ".no_exist" / commit / NAME)
    return file if file and (file.name == NAME or lacks_own) else None


def _hub_cache() -> Path:
    """Where huggingface_hub keeps models. Importing it to ask would take longer than the whole check."""
    home = os.environ.get("HF_HOME") or os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or os.path.join(home, "hub")
    return Path(os.path.expanduser(cache))
