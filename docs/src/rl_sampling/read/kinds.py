"""Tell what language a file is in."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from rl_sampling.read.document import MAX_BYTES

Kind = Literal["yaml", "json", "toml", "shell", "python"]
KINDS: dict[str, Kind] = {
    **dict.fromkeys([".yaml", ".yml"], "yaml"),
    **dict.fromkeys([".sh", ".bash", ".slurm", ".sbatch", ".sub"], "shell"),
    ".json": "json",
    ".toml": "toml",
    **dict.fromkeys([".py", ".ipynb"], "python"),
}


def kind_of(path: Path) -> Kind:
    """Tell a file's kind by its suffix, or else by a first line that starts with `#!`."""
    if path.suffix.lower() in KINDS:
        return KINDS[path.suffix.lower()]
    shebang = re.match(rb"(\xef\xbb\xbf)?#![^\r\n]*", start_of(path))
    if not shebang:
        return "yaml"
    return "python" if re.search(rb"python|uv run", shebang[0]) else "shell"


def start_of(path: Path) -> bytes:
    """Read a file up to the limit of size. It is empty for a pipe, which can be read only once."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(MAX_BYTES)
    return b""
