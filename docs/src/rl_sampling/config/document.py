"""Read one YAML file into a tree whose leaves remember where they were written."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rl_sampling.errors import Unreadable

MAX_BYTES = 1 << 20
MAX_DEPTH = 50
#: Keys and values in one file, counted after aliases are expanded.
MAX_NODES = 50_000

COMMAND_LINE = "command line"
_YAML = "tag:yaml.org,2002:"
_TAGS = {*yaml.SafeLoader.yaml_constructors, f"{_YAML}merge", f"{_YAML}value"}


@dataclass(frozen=True)
class Unknown:
    """In place of a value that only running could give."""

    #: Why, as a phrase: "the output of a command".
    reason: str


class Leaf(NamedTuple):
    """A value and its origin. A default of the framework has no file."""

    source: Any
    file: str | None = None
    line: int | None = None

    @property
    def value(self) -> Any:
        """Built on demand, since few of a file's values matter here."""
        if not isinstance(self.source, yaml.Node):
            return self.source
        try:
            return yaml.constructor.SafeConstructor().construct_document(self.source)
        except (yaml.YAMLError, ValueError, KeyError, AttributeError, IndexError):
            raise self.error(f"cannot read this value as {self.source.tag.removeprefix(_YAML)}") from None

    def error(self, cause: str) -> Unreadable:
        return Unreadable(self.file, cause, self.line)


Tree = dict[str, "Tree | Leaf"]


class _Loader(yaml.CSafeLoader):
    """Stops at the limits while it parses, since the C parser recurses without one."""

    depth = nodes = 0

    def descend_resolver(self, parent: Any, index: Any) -> None:
        self.depth += 1
        self.nodes += 1
        if self.depth > MAX_DEPTH or self.nodes > MAX_NODES:
            raise _past_limit(parent, self.depth)

    def ascend_resolver(self) -> None:
        self.depth -= 1


# OmegaConf reads 8e-1 as a number, where PyYAML alone wants 8.0e-1.
_Loader.add_implicit_resolver(f"{_YAML}float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789"))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Unreadable(path, error.strerror or "cannot be opened") from None
    if len(data) > MAX_BYTES:
        raise Unreadable(path, f"larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def parse(data: bytes, file: str) -> Tree | Leaf:
    try:
        node = yaml.compose(data, _Loader)
        return _Builder(file).build(node, node, 0) if node else {}
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if mark and isinstance(error, yaml.scanner.ScannerError):  # quoted, a tab or a no-break space shows
            lines = data.decode(errors="replace").splitlines()
            cause += "".join(f", in {line[:60]!r}" for line in lines[mark.line : mark.line + 1])
        raise Unreadable(file, cause, mark.line + 1 if mark else None) from None
    except yaml.reader.ReaderError as error:
        raise Unreadable(file, f"not UTF-8 text: {error.reason} at byte {error.position}") from None


class _Builder:
    def __init__(self, file: str) -> None:
        self.file = file
        self.nodes = 0

    def build(self, node: yaml.Node, key: yaml.Node, depth: int) -> Tree | Leaf:
        self.nodes += 1 if node is key else 2
        if depth > MAX_DEPTH or self.nodes > MAX_NODES:
            raise _past_limit(key, depth)
        if node.tag not in _TAGS:
            raise _problem(node, f"the tag {node.tag} is not plain YAML, and is never run")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            for item in node.value:
                self.build(item, item, depth + 1)
        return Leaf(node, self.file, key.start_mark.line + 1 if self.file != COMMAND_LINE else None)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> Tree:
        merged: Tree = {}
        own: Tree = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _problem(key, "a key must be plain text")
            if key.tag == f"{_YAML}merge":
                for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(section := self.build(source, key, depth), dict):
                        raise _problem(key, "<< takes a mapping or a list of mappings")
                    merged |= section
            elif key.value in own:
                first = next(other for other, _ in node.value if other.value == key.value).start_mark.line + 1
                raise _problem(key, f"duplicate key {key.value}, first given on line {first}; keep one")
            else:
                own[key.value] = self.build(value, key, depth)
        return merged | own


def _problem(node: yaml.Node, cause: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=node.start_mark)


def _past_limit(node: yaml.Node, depth: int) -> yaml.MarkedYAMLError:
    if depth > MAX_DEPTH:
        return _problem(node, f"nested deeper than the limit of {MAX_DEPTH} levels, or an alias contains itself")
    return _problem(node, f"more than the limit of {MAX_NODES:,} keys and values, with aliases expanded")
