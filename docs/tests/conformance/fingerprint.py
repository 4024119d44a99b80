"""Show the code that matters in a framework's releases: those that share it, one's statements, or two's difference.

``fingerprints/<system>.toml`` has a table for each file or glob. A statement counts if it lies in one of ``symbols``,
or if its code matches ``match``, unless it matches ``ignore``. It counts together with the definitions, conditions
and loops around it. Layout, comments, docstrings and a dataclass field's help do not count.
"""

import argparse
import ast
import copy
import difflib
import hashlib
import json
import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from conformance import ties, upstream

LISTS = Path(__file__).parent / "fingerprints"
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def listed(system: str) -> dict[str, dict]:
    """Return a framework's list of the code that matters."""
    return tomllib.loads((LISTS / f"{system}.toml").read_text(encoding="utf-8"))


def of_list(system: str) -> str:
    """Return a digest of the list itself, by which a test tells that the recorded fingerprints are stale."""
    return _digest(listed(system))


def of_release(system: str, version: str) -> str:
    return _digest(_text(system, version))


def difference(system: str, old: str, new: str) -> str:
    """Return a unified diff of the code that counts in two releases."""
    return "\n".join(difflib.unified_diff(_text(system, old), _text(system, new), old, new, lineterm="", n=1))


def relevant(root: Path, rules: dict[str, dict]) -> list[str]:
    """Return the lines that count in the files under ``root``."""
    files = ((file, _Rule(**rule)) for glob, rule in rules.items() for file in sorted(root.glob(glob)))
    return [line for file, rule in files for line in _lines(file, rule)]


class _Rule(NamedTuple):
    match: str = ""
    ignore: str = ""
    symbols: Sequence[str] = ()

    def counts(self, code: str, scope: str = "") -> bool:
        within = any(f"{scope}.".startswith(f"{symbol}.") for symbol in self.symbols)
        wanted = within or (self.match and re.search(self.match, code))
        return bool(wanted) and not (self.ignore and re.search(self.ignore, code))


def _lines(file: Path, rule: _Rule) -> list[str]:
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".py":
        lines = list(_block(ast.parse(text).body, rule, scope=""))
    elif file.suffix == ".yaml":
        lines = list(filter(rule.counts, _settings(yaml.load(text, yaml.BaseLoader), "")))
    else:
        lines = list(filter(rule.counts, text.splitlines()))
    return [f"# {file.name}", *lines] if lines else []


def _settings(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _settings(inner, f"{key}.{name}" if key else name)
    else:
        yield f"{key}: {value}"


def _block(statements: list[Any], rule: _Rule, scope: str) -> Iterator[str]:
    for statement in statements:
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):  # a docstring
            continue
        inner_scope = f"{scope}.{statement.name}".lstrip(".") if isinstance(statement, DEFINITIONS) else scope
        inner = []
        for name in BLOCKS:
            if lines := [f"    {line}" for line in _block(getattr(statement, name, []), rule, inner_scope)]:
                inner += lines if name == "body" else [f"{name}:", *lines]
        code = _own_code(statement)
        if rule.counts(code, inner_scope):
            # Without this, a guard that began to return or to skip would look unchanged.
            exits = [node for node in getattr(statement, "body", []) if isinstance(node, ast.Return | ast.Continue)]
            is_guard = isinstance(statement, ast.If) and exits
            yield from [f"{code}  # leaves" if is_guard else code, *inner]
        elif inner:
            # A parameter that has nothing to do with sampling should not part two releases.
            yield from [f"{statement.name}:" if isinstance(statement, DEFINITIONS) else code, *inner]


def _own_code(statement: Any) -> str:
    """Return a statement on one line, without the blocks that it holds."""
    bare = copy.copy(statement)
    for name in BLOCKS:
        if hasattr(bare, name):
            setattr(bare, name, [])
    match bare:
        case ast.AnnAssign(value=ast.Call(func=ast.Name(id="field")) as field):
            bare.value = ast.Call(field.func, field.args, [each for each in field.keywords if each.arg != "metadata"])
    return ast.unparse(bare).strip().replace("\n", " ")


def _text(system: str, version: str) -> list[str]:
    return relevant(upstream.files(system, version), listed(system))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m conformance.fingerprint", description=__doc__)
    parser.add_argument("system", choices=sorted(file.stem for file in LISTS.glob("*.toml")))
    parser.add_argument("old", nargs="?", metavar="VERSION")
    parser.add_argument("new", nargs="?", metavar="OTHER")
    options = parser.parse_args()
    if options.new:
        print(difference(options.system, options.old, options.new))
    elif options.old:
        print(*_text(options.system, options.old), sep="\n")
    else:
        groups = defaultdict(list)
        for version in ties.versions(options.system):
            groups[of_release(options.system, version)].append(version)
        print(*(" ".join(group) for group in groups.values()), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except upstream.CannotRun as error:
        sys.exit(str(error))
