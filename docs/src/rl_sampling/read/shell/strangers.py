"""The files that a program may change, when nothing is known of it but what it is handed and its source."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from rl_sampling.read.kinds import start_of
from rl_sampling.read.shell.command import PYTHONS
from rl_sampling.read.shell.disk import Disk
from rl_sampling.read.shell.words import HOLE, Place, Text, Value, not_followed, spelled

_ENDING = r"\.(?:ya?ml|sh|bash|slurm|sbatch|pbs|env|py)\b|generation_config\.json"
_HAS_FILE = re.compile(_ENDING)
_FILE = re.compile(rf"(?<![\w./{HOLE}-])[\w./{HOLE}-]*?(?:{_ENDING})")
#: Python code that may write such a file.
_WRITES = ("dump(", "OmegaConf.save", "write_text", ".write(", ".writelines(", "shutil.", "fileinput", "subprocess")
_OPENS = re.compile(r"""open\([^\n]{0,200}["'][wa]\+?["']""")
_PYTHON = re.compile(rf"\b({PYTHONS}|uv|pytest)\b|^\S*\.py\b")
#: The file after one of these is the program's input.
_READ = re.compile(r"--?(config|cfg|recipe|input|runtime.env)\w*|-[cr]")


def note_writes(disk: Disk, command: Sequence[Value], given: Value | None, place: Place) -> None:
    """Note each config, script or source that a program names, unless it is seen not to write any."""
    texts = [spelled(word) for word in command]
    is_python = _PYTHON.search(" ".join(texts[:2])) is not None
    own = next((text for text in texts if text.endswith(".py")), "") if is_python else ""
    source = disk.located(own) if own else None
    code = start_of(source).decode(errors="replace") if source else spelled(given or ())
    code += "".join(text for before, text in pairwise(texts) if before == "-c" and not own)
    may_write = any(sign in code for sign in _WRITES) or _OPENS.search(code)
    if is_python and (source or (code and not own)) and not may_write:
        return
    is_editor = texts[0].endswith("perl") and any(re.match("-[a-z]*i", text) for text in texts)
    names = _files_in(code)
    if source:  # its names may be relative to anything
        names = [f"{HOLE}/{os.path.basename(name)}" for name in names if not name.endswith(".py")]
    for before, text in pairwise(texts):
        is_input = not source and _READ.fullmatch(text.partition("=")[0] if "=" in text else before)
        if text != own and not is_input:
            names += [text] if is_editor and not text.strip(HOLE) else _files_in(text)
    gap = not_followed("a name", place)
    for name in names:
        pieces = tuple(piece for text in name.split(HOLE) for piece in (gap, Text(text, place)))[1:]
        disk.write(pieces, place, is_any=is_editor)


def _files_in(text: str) -> list[str]:
    """List the names of files in a text. An address stands for the file that a download would make."""
    names = _FILE.findall(text) if _HAS_FILE.search(text) else []
    return [os.path.basename(name) if name.startswith("//") else name for name in names]
