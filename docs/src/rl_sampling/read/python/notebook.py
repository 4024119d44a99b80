"""Split a Jupyter notebook into its Python, its shell commands and what it installs."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read import pip
from rl_sampling.read.python import source
from rl_sampling.read.python.source import Code

#: A notebook holds its outputs too, so it may be far larger than its code.
MAX_BYTES, MAX_CODE = 64 << 20, 1 << 20
#: The most lines of one cell that are not Python. The cell is parsed once more for each.
MAX_MAGICS = 200
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_MAGIC = re.compile(r"(\s*)(?:([\w, ]+=) *)?([!%?].*|(?:pip|cd|ls|conda) +[^=(].*|[\w.]+\?\??)", re.DOTALL)
_CELL_MAGIC = re.compile(r"%%(?:script +)?(\w+) *(.*)")
#: Cell magics whose body is run as Python, and those whose body is run by a shell.
_PYTHON = ("", "capture", "time", "timeit", "prun", "wandb", "python", "python3", "px")
_SHELL = ("bash", "sh", "shell", "sx", "system")


class _Line(NamedTuple):
    text: str
    #: Its line in the notebook's file.
    number: int


class Notebook(NamedTuple):
    #: All its Python, parsed and as text.
    python: Code
    code: str
    #: All its shell commands as one script, each on the line that it has in the file if there is room.
    shell: bytes
    requirements: tuple[str, ...]
    #: The first line of each code cell in the file, with the cell's number among all cells, from 1.
    cells: dict[int, int]
    #: Whether it writes a Python file of its own, which is then among `python`.
    writes_python: bool
    #: The error and the text of each cell that is left out, since it is not Python.
    broken: list[tuple[source.NotPython, str]]

    def cell_at(self, line: int) -> int | None:
        """Number the cell that a line of the file is in, unless several cells share that line."""
        return next((number for first, number in reversed(self.cells.items()) if first <= line), None) or None


def read(path: Path) -> Notebook:
    python: list[_Line] = []
    shell: list[_Line] = []
    cells: dict[int, int] = {}
    broken, writes_python = [], False
    for number, lines in _cells(path):
        cells[lines[0].number] = 0 if lines[0].number in cells else number
        first = next((at for at, line in enumerate(lines) if line.text.strip()[:1] not in ("", "#")), 0)
        magic = _CELL_MAGIC.match(lines[first].text.strip())
        name, body = (magic[1], lines[first + 1 :]) if magic else ("", lines)
        is_script = magic is not None and name in ("writefile", "file") and magic[2].rstrip("'\"").endswith(".py")
        writes_python |= is_script
        if name in _SHELL:
            shell += body
        elif name in _PYTHON or is_script:
            try:
                python += _without_magics(body, shell, path)
            except source.NotPython as error:
                broken.append((error, "\n".join(line.text for line in body)))
    code = "\n".join(line.text for line in python)
    script = Code(path, source.parse(code, path), [line.number for line in python] or [1])
    return Notebook(script, code, _script(shell), tuple(_requirements(shell)), cells, writes_python, broken)


def _cells(path: Path) -> Iterator[tuple[int, list[_Line]]]:
    """Give each code cell's number and its lines."""
    text, cells = _load(path)
    starts = re.finditer(r'"source"\s*:\s*', text)
    at, line, size = 0, 1, 0
    for number, cell in enumerate(cells, 1):
        written = cell.get("source", "")
        pieces = [written] if isinstance(written, str) else written
        if not isinstance(pieces, list) or not all(isinstance(piece, str) for piece in pieces):
            raise Unreadable(path, f"cell {number} has no text as its source")
        if not written:
            continue
        # The same key may stand in an output or in metadata, so the cell's own is told by its value.
        start = next((each.end() for each in starts if _holds(text, each.end(), written)), at)
        code, numbers = "".join(pieces), []
        for piece, string in zip(pieces, _STRING.finditer(text, start), strict=False):
            line, at = line + text.count("\n", at, string.start()), string.start()
            numbers += [line] * piece.count("\n")
        if cell.get("cell_type") == "code":
            size += len(code)
            if size > MAX_CODE:
                raise Unreadable(path, f"its code is larger than the limit of {MAX_CODE >> 20} MiB")
            texts = [each.replace("\r", "") for each in code.split("\n")]
            yield number, [_Line(*pair) for pair in zip(texts, [*numbers, line], strict=False)]


def _holds(text: str, start: int, value: object) -> bool:
    with suppress(ValueError):
        return bool(json.JSONDecoder().raw_decode(text, start)[0] == value)
    return False


def _load(path: Path) -> tuple[str, list[dict[str, Any]]]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise Unreadable(path, f"larger than the limit of {MAX_BYTES >> 20} MiB; clear its outputs")
        text = data.decode("utf-8-sig")
        notebook = json.loads(text)
    except OSError as error:
        raise Unreadable(path, error.strerror or "cannot be opened") from None
    except UnicodeDecodeError:
        raise Unreadable(path, "not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        cause = f"cannot be read as a notebook's JSON: {getattr(error, 'msg', source.TOO_DEEP)}"
        raise Unreadable(path, cause, getattr(error, "lineno", None)) from None
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise Unreadable(path, "has no list of cells; save it in version 4 of the notebook format")
    return text, cells


def _without_magics(lines: list[_Line], shell: list[_Line], path: Path) -> list[_Line]:
    """Give a cell as Python, and add its commands to `shell`.

    Only a line that Python refuses is taken for a magic, so that one inside a string or brackets stays as it is.
    """
    indent = re.match(r"[ \t]*", next((line.text for line in lines if line.text.strip()), ""))
    lines = [line._replace(text=line.text.removeprefix(indent[0] if indent else "")) for line in lines]
    done = 0
    for _ in range(MAX_MAGICS):
        try:
            source.parse("\n".join(line.text for line in lines), path)
            return lines
        except source.NotPython as error:
            refused = min(error.line or 1, len(lines))
            magics = [at for at in range(done, len(lines)) if _MAGIC.fullmatch(lines[at].text)]
            # An odd quote or bracket in a command may be what Python complains of, on another line.
            at = next((at for at in magics if at >= refused - 1), magics[-1] if magics else None)
            if at is None:
                raise source.NotPython(path, error.cause, lines[refused - 1].number if lines else None) from None
        end = next((end for end in range(at, len(lines)) if not lines[end].text.endswith("\\")), len(lines) - 1)
        magic = _MAGIC.fullmatch(lines[at].text)
        assert magic
        commands, statement = _magic(magic[3], [line.text for line in lines[at + 1 : end + 1]], magic[2])
        shell += [_Line(text, line.number) for text, line in zip(commands, lines[at : end + 1], strict=False)]
        lines[at : end + 1] = [_Line(magic[1] + statement, lines[at].number)]
    raise Unreadable(path, f"a cell has more than the limit of {MAX_MAGICS} magics", lines[0].number)


def _magic(first: str, more: list[str], assigned: str | None) -> tuple[list[str], str]:
    """Give the lines of shell code that a magic amounts to, and the Python that takes its place."""
    name, _, rest = first.removeprefix("%").partition(" ")
    statement = f"{assigned} magic()" if assigned else "pass"
    if name in ("time", "timeit", "prun"):
        return [], f"{assigned or ''} {' '.join(each.removesuffix(chr(92)) for each in (rest, *more))}".strip()
    if name in ("env", "set_env"):
        variable = re.match(r"(\w+)[= ]", rest)
        statement = f"import os; os.environ[{variable[1]!r}] = magic()" if variable else statement
    command = {"run": "python", "env": "export", "set_env": "export", "sx": "", "system": ""}.get(name)
    if name in ("pip", "uv", "cd"):
        command = name
    if command is None and not first.startswith("!"):
        return [], statement
    lines = [first.lstrip("!") if command is None else f"{command} {rest}", *more]
    return [re.sub(r"(?<![${])\{[^{}\"']+\}", "$(notebook)", line) for line in lines], statement


def _script(lines: list[_Line]) -> bytes:
    written: list[str] = []
    for text, number in sorted(lines, key=lambda line: line.number):
        if not (written and written[-1].endswith("\\")):
            written += [""] * (number - 1 - len(written))
        written.append(text)
    return "\n".join(written).encode(errors="replace")


def _requirements(lines: list[_Line]) -> Iterator[str]:
    code = _script(lines).decode().replace("\\\n", " ")
    for command in re.split(r"\n+|&&|; ", code):
        with suppress(ValueError):  # a quote that is left open
            yield from pip.requirements(shlex.split(command, comments=True))
