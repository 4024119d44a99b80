"""Find what a project asks for of one package: in a lock file, a requirements file, `pyproject.toml` or `setup.py`."""

import ast
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.errors import Unreadable

#: The files of one folder, the most exact first.
FILES = (
    ".gitmodules",
    *("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"),
    *("requirements.txt", "pyproject.toml", "setup.py"),
    *("*requirements*.txt", "requirements/*.txt", "environment*.y*ml"),
)
#: A lock file may be far larger than a config.
MAX_BYTES = 1 << 24


class Pin(NamedTuple):
    #: As pip takes it, such as `>=1.2,<2`. It is empty for an address.
    specifier: str = ""
    #: The tag, branch or commit of a git address.
    ref: str = ""


def pins_in(file: Path, package: str) -> list[Pin]:
    """List a file's requirements that narrow a package down. A file that cannot be read has none."""
    with suppress(OSError, ValueError, Unreadable), file.open("rb") as opened:
        data = opened.read(MAX_BYTES)
        # pip's rule: PowerShell saves `pip freeze` as UTF-16, with a mark that says so.
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
        if re.search(_spellings(package), text):
            return list(_pins(file, text.replace("\r\n", "\n"), package))
    return []


def pins_among(texts: Iterable[str], package: str) -> Iterator[Pin]:
    """Pick the pins of a package out of requirements as pip takes them."""
    for text in filter(re.compile(_spellings(package)).search, texts):
        if pin := _pin(text.strip(), package):
            yield pin


def _pins(file: Path, text: str, package: str) -> Iterator[Pin]:
    if file.name == ".gitmodules":  # a submodule that is checked out is found as a tree, before this is asked
        return pins_among((f"git+{url}" for url in re.findall(r"url *= *(\S+)", text)), package)
    if "lock" in file.name and file.suffix != ".txt":
        return _locked(text, package)
    if file.suffix == ".toml":
        return _of_project(tomllib.loads(text), package)
    if file.suffix == ".py":
        from rl_sampling.read.python.source import parse  # imported only when used

        constants = (node.value for node in ast.walk(parse(text, file)) if isinstance(node, ast.Constant))
        return pins_among((each for each in constants if isinstance(each, str)), package)
    # What goes is a comment, pip's options, and the dash of a YAML list.
    return pins_among((re.sub(r"(^|\s)#.*|\s--.*|\\$|^\s*-e?\s", "", line) for line in text.splitlines()), package)


def _locked(text: str, package: str) -> Iterator[Pin]:
    """Read only the package's own entries, since parsing a whole lock file takes longer than the check."""
    for entry in re.split(r"\n\[\[packages?\]\]\n", text):
        if version := re.match(rf'name = "{_spellings(package)}"\nversion = "(.+)"', entry):
            commit = re.search(r'(?:git = ".*#|resolved_reference = "|revision = "|commit-id = ")(\w+)"', entry)
            yield Pin(ref=commit[1]) if commit else Pin(f"=={version[1]}")


def _of_project(tables: dict[str, Any], package: str) -> Iterator[Pin]:
    source = _at(tables, "tool", "uv", "sources", package)
    if isinstance(source, dict) and "git" in source:
        yield Pin(ref=str(source.get("tag") or source.get("rev") or source.get("branch") or "HEAD"))
        return
    lists = (_at(tables, "project", "dependencies"), _at(tables, "project", "optional-dependencies"))
    yield from pins_among(_texts([*lists, tables.get("dependency-groups")]), package)


def _at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _pin(text: str, package: str) -> Pin | None:
    from packaging.requirements import InvalidRequirement, Requirement

    name = _spellings(package)
    if re.match(rf"git\+\S*(/{name}(\.git)?/?(@|#|$)|#egg={name}\b)", text):
        text = f"{package} @ {text}"
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    if not re.fullmatch(_spellings(package), requirement.name):
        return None
    if requirement.url:
        ref = re.search(r"://[^/]*/[^@#]*@([^#]+)", requirement.url)
        return Pin(ref=ref[1] if ref else "HEAD")
    return Pin(str(requirement.specifier)) if requirement.specifier else None


def _spellings(package: str) -> str:
    """Give a pattern for a package's name, in which pip tells neither case nor kinds of dash apart."""
    return "(?i:" + "[-_.]".join(re.split(r"[-_.]", package)) + ")"
