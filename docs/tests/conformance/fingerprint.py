"""Show the code that matters in a framework's releases: those that share it, one's statements, or two's difference.

The framework's ``statements.toml`` says which statements count. Each counts together with the definitions, conditions
and loops around it. Layout, comments, docstrings and a dataclass field's help do not count.
"""

import argparse
import ast
import difflib
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from conformance import ties, upstream
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.trees import files, syntax
from rl_sampling.frameworks.trees.rules import Rule
from rl_sampling.read.python.source import parse

#: One line of a fingerprint: its depth, then texts and nodes.
Line = tuple[Any, ...]


def of_list(system: str) -> str:
    """Return a digest of the list itself, by which a test tells that the recorded fingerprints are stale."""
    return syntax.digest(list(FRAMEWORKS[system].checkout.rules.items()))


def of_release(system: str, version: str) -> str:
    return syntax.digest(_of(system, version))


def difference(system: str, old: str, new: str) -> str:
    """Return a unified diff of the code that counts in two releases."""
    return "\n".join(difflib.unified_diff(_text(system, old), _text(system, new), old, new, lineterm="", n=1))


def relevant(root: Path, rules: Mapping[str, Rule]) -> list[Line]:
    """Return the lines that count in the files under ``root``."""
    lines: list[Line] = []
    for glob, rule in rules.items():
        for file in (root / name for name in files.matching(root, glob)):
            if file.suffix == ".py":
                own = list(_of_python(file, rule))
            else:
                own = [(0, line) for line in rule.lines(file.read_bytes(), str(file))]
            lines += [(0, f"# {file.name}"), *own] if own else []
    return lines


def _of_python(file: Path, rule: Rule) -> Iterator[Line]:
    shown = set()
    for located in syntax.walk(parse(file.read_bytes(), file).body, lambda node: True):
        node = located.node
        if not rule.counts(syntax.one_line(syntax.bare(node)), located.scope):
            continue
        for depth, (outer, block) in enumerate(located.around):
            if outer not in shown:
                # A parameter that has nothing to do with sampling should not part two releases.
                yield depth, f"{outer.name}:" if isinstance(outer, syntax.DEFINITIONS) else syntax.bare(outer)
            if block != "body" and (outer, block) not in shown:
                yield depth, f"{block}:"
            shown |= {outer, (outer, block)}
        shown.add(node)
        # Without this, a guard that began to return or to skip would look unchanged.
        leaves = isinstance(node, ast.If) and any(isinstance(each, ast.Return | ast.Continue) for each in node.body)
        yield len(located.around), syntax.bare(node), "  # leaves" if leaves else ""


def _of(system: str, version: str) -> list[Line]:
    return relevant(upstream.files(system, version), FRAMEWORKS[system].checkout.rules)


def _text(system: str, version: str) -> list[str]:
    return [
        "    " * depth + "".join(part if isinstance(part, str) else syntax.one_line(part) for part in parts)
        for depth, *parts in _of(system, version)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m conformance.fingerprint", description=__doc__)
    parser.add_argument("system", choices=list(FRAMEWORKS))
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
