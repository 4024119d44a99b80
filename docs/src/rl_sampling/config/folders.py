"""Which files of a folder are worth reading, and as what."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from rl_sampling.config.document import MAX_BYTES

Kind = Literal["yaml", "json", "shell", "python"]
KINDS: dict[str, Kind] = {
    **dict.fromkeys([".yaml", ".yml"], "yaml"),
    **dict.fromkeys([".sh", ".bash", ".slurm", ".sbatch", ".sub"], "shell"),
    ".json": "json",
    ".py": "python",
}
#: A file of these kinds is parsed only if it holds one of these, which keeps a large folder quick.
_WORDS = {
    "json": rb'"(actor_rollout_ref|use_vllm|generation)"',
    "shell": rb"\bverl|actor_rollout_ref|examples/|policy\.generation|grpo|GRPO|rloo|use_vllm|num_generations",
    "python": rb"GRPOConfig|RLOOConfig|from trl|import trl",
}


class Contents(NamedTuple):
    files: list[Path]
    #: Links to other folders, which are not entered.
    links: list[Path]


def kind_of(path: Path) -> Kind:
    """By the suffix, or else by a first line that starts with `#!`."""
    if path.suffix.lower() in KINDS:
        return KINDS[path.suffix.lower()]
    first = re.match(rb"(\xef\xbb\xbf)?#![^\r\n]*", start_of(path))
    return "yaml" if not first else "python" if re.search(rb"python|uv run", first[0]) else "shell"


def contents(folder: Path) -> Contents:
    """Of the hidden folders, only Hydra's is entered. Installed packages are left out too."""
    found = Contents([], [])
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name == ".hydra" or not re.match(r"\.|site-packages$", name))
        found.links.extend(Path(root, name) for name in folders if os.path.islink(os.path.join(root, name)))
        known = (Path(root, name) for name in sorted(names) if os.path.splitext(name)[1] in KINDS)
        found.files.extend(filter(_may_matter, known))
    return found


def _may_matter(path: Path) -> bool:
    kind = KINDS[path.suffix]
    if kind == "yaml":
        return path.is_file() or not path.exists()
    without_comments = re.sub(rb"(?m)^[ \t]*#.*", b"", start_of(path))
    return re.search(_WORDS[kind], without_comments) is not None


def start_of(path: Path) -> bytes:
    """As much of a file as may be read. Nothing for a pipe, which can be read only once."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(MAX_BYTES)
    return b""
