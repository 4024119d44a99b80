"""Run the commands of a page's console sessions, among the files that the page gives its reader."""

import contextlib
import re
import shlex
import shutil
import sys
from pathlib import Path

import pages

#: How a page shows a file, so that pasting the block writes it.
HEREDOC = re.compile(r"^cat > (\S+) <<'EOF'\n(.*?)^EOF$", re.DOTALL | re.MULTILINE)
_DOWNLOAD = re.compile(r"\]\(([./\w-]*\bexamples/([^)\s]+))\)")


def provide(page: Path, line: int, folder: Path) -> None:
    """Put into `folder` the examples that the page links, and the files that it shows above `line`."""
    text = page.read_text(encoding="utf-8")
    for address, name in _DOWNLOAD.findall(text):
        shutil.copy(page.parent / address, _with_folders(folder / name))
    for block in pages.blocks(text):
        for name, content in HEREDOC.findall(block.text) if block.start < line else []:
            _with_folders(folder / name).write_text(content, encoding="utf-8")


def run(last_status: int | None, command: str) -> int:
    """Print what the command prints, and return its exit status."""
    match shlex.split(command):
        case ["rl-sampling", *arguments]:
            with contextlib.redirect_stderr(sys.stdout):
                return rl_sampling(arguments)
        case ["cat", name]:
            print(Path(name).read_text(encoding="utf-8"), end="")
        case ["echo", "$?"]:
            print(last_status)
        case _:
            raise ValueError("a console block runs only rl-sampling, cat and echo $?; use an sh block for the rest")
    return 0


def rl_sampling(arguments: list[str]) -> int:
    from rl_sampling.cli import main

    return main(arguments)


def _with_folders(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
