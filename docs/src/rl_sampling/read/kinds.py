"""Tell what language a file is in."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from rl_sampling.read import standard_input
from rl_sampling.read.document import MAX_BYTES

Kind = Literal["yaml", "json", "toml", "shell", "python"]
KINDS: dict[str, Kind] = {
    **dict.fromkeys([".yaml", ".yml"], "yaml"),
    **dict.fromkeys([".sh", ".bash", ".slurm", ".sbatch", ".sub", ".pbs", ".lsf", ".sge", ".qsub", ".bsub"], "shell"),
    ".json": "json",
    ".toml": "toml",
    **dict.fromkeys([".py", ".ipynb"], "python"),
}
_SHEBANG = re.compile(rb"(?:\xef\xbb\xbf)?#![^\r\n]*")
_OF_SHELL = re.compile(rb"[/ ](ba|da|k|z)?sh\b")
_FIRST_CODE = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?+[ \t]*+([^#\s].{0,500})")
#: How the first line of code starts, in the order in which they are tried.
_STARTS: dict[Kind, bytes] = {
    "yaml": rb"""---|[-{\[] |[{\[]\S|("[^"]*"|'[^']*'|[\w.<-][\w.</@ -]*):(\s|$)""",
    "python": rb"(import|from|def|class) \w|[rf]?[\x22\x27]{3}|@|[\w.]+ = |[\w.]+\((?!\)\s*\{)",
    "shell": rb'[\w./$"{}-]+(=|\(\)| +\S)|\./|\(',
}


def kind_of(path: Path) -> Kind:
    """Tell a file's kind by its suffix, or else by its first line of code."""
    if path.suffix.lower() in KINDS:
        return KINDS[path.suffix.lower()]
    text = start_of(path)
    if shebang := _SHEBANG.match(text):
        return "python" if re.search(rb"python|uv run", shebang[0]) else "shell"
    first = _FIRST_CODE.search(text)
    return next((kind for kind, start in _STARTS.items() if first and re.match(start, first[1])), "yaml")


def is_shell_script(path: Path) -> bool:
    """Whether a file's first line names a shell, or holds a scheduler's options."""
    first = start_of(path, 200)
    shebang = _SHEBANG.match(first)
    return bool(_OF_SHELL.search(shebang[0]) if shebang else re.match(rb"#(SBATCH|PBS|BSUB) ", first))


def start_of(path: Path, size: int = MAX_BYTES) -> bytes:
    """Read a file up to the limit of size. It is empty for a pipe, which can be read only once."""
    with suppress(OSError, ValueError):
        if path == standard_input.PATH:
            return standard_input.opened(path).read(size)
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            with open(path, "rb", buffering=0) as file:
                return file.read(min(size, status.st_size))
    return b""
