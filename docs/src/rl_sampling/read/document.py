"""Read one YAML file into a tree whose leaves remember where they were written."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rl_sampling.errors import Unreadable
from rl_sampling.read import scalars, standard_input
from rl_sampling.read.secrets import outline

MAX_BYTES = 1 << 20
_USUAL_BYTES = 1 << 16
MAX_DEPTH = 50
#: Keys and values in one file, counted after aliases are expanded.
MAX_NODES = 50_000

COMMAND_LINE = "command line"
#: OmegaConf's mark for a value that has yet to be given.
MISSING = "???"
#: How JSON writes an emoji. PyYAML's own parser takes that, and libyaml does not.
_SURROGATE_PAIR = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)


@dataclass(frozen=True)
class Unknown:
    """In place of a value that only running could give."""

    #: Why, as a phrase: "the output of a command".
    reason: str


class Items(tuple["Tree | Leaf", ...]):
    """The source of a leaf that is a list."""


class Leaf(NamedTuple):
    """A value and its origin. A default of the framework has no file."""

    source: Any
    file: str | None = None
    line: int | None = None

    @property
    def value(self) -> Any:
        """Built on demand, since few of a file's values matter here."""
        if self.is_list:
            return [plain(item) for item in self.source]
        if not isinstance(self.source, yaml.ScalarNode):
            return self.source
        try:
            return scalars.value(self.source.tag, self.source.value)
        except ValueError as error:
            raise self.error(str(error)) from None

    @property
    def is_list(self) -> bool:
        return isinstance(self.source, Items)

    @property
    def text(self) -> str:
        """A scalar as it was written, without the cost or the errors of reading it."""
        written = self.source.value if isinstance(self.source, yaml.ScalarNode) else self.source
        return written if isinstance(written, str) else ""

    def error(self, cause: str) -> Unreadable:
        return Unreadable(self.file, cause, self.line)


Tree = dict[str, "Tree | Leaf"]


class SeveralDocuments(Unreadable):
    """A file of several YAML documents, such as a Kubernetes manifest. No framework takes one as its config."""

    def __init__(self, file: str, line: int, documents: list[Tree | Leaf]) -> None:
        super().__init__(
            file, "a config must be a single document, and this line is in a second one, after a ---", line
        )
        self.documents = documents


def plain(entry: Tree | Leaf) -> Any:
    """The values of an entry, without their origins."""
    return {key: plain(inner) for key, inner in entry.items()} if isinstance(entry, dict) else entry.value


def child(entry: Tree | Leaf | None, key: str) -> Tree | Leaf | None:
    """A section's entry under a key, or a list's at an index."""
    if isinstance(entry, dict):
        return entry.get(key)
    items = entry.source if entry and entry.is_list else ()
    return items[int(key)] if items and re.fullmatch("[0-9]{1,9}", key) and int(key) < len(items) else None


def children(entry: Tree | Leaf) -> Iterable[tuple[str, Tree | Leaf]]:
    """A section's entries with their keys, or a list's with their indexes."""
    if isinstance(entry, dict):
        return entry.items()
    return ((str(index), item) for index, item in enumerate(entry.source)) if entry.is_list else ()


def read_bytes(path: Path) -> bytes:
    try:
        with standard_input.opened(path) as file:
            data = file.read(_USUAL_BYTES)  # asking for the whole limit at once would allocate it for each file
            data += file.read(MAX_BYTES + 1 - len(data)) if len(data) == _USUAL_BYTES else b""
    except OSError as error:
        raise Unreadable(path, error.strerror or "cannot be opened") from None
    if len(data) > MAX_BYTES:
        raise Unreadable(path, f"larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def parse(data: bytes, file: str) -> Tree | Leaf:
    """Read YAML, or JSON, as the frameworks do: from UTF-8, and one document only."""
    try:
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), data.decode())
        return _tree(text, file)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            file, "not UTF-8 text, so the framework cannot read it either; save it as UTF-8", line
        ) from None
    except yaml.reader.ReaderError as error:
        cause = f"the character at byte {error.position} is not allowed in YAML; is this file saved as UTF-8 text?"
        raise Unreadable(file, cause) from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if mark and isinstance(error, yaml.scanner.ScannerError):
            # A colon with no plain space after it is noticed a line later. Quoted, a tab or a no-break space shows.
            first = mark.line - cause.startswith("mapping values")
            lines = text.splitlines()[max(first, 0) : mark.line + 1]
            cause += f", in {' and '.join(repr(outline(line[:60])) for line in lines)}" if lines else ""
        raise Unreadable(file, cause, mark.line + 1 if mark else None) from None


def _tree(text: str, file: str) -> Tree | Leaf:
    nodes, builder = list(yaml.compose_all(text, _Loader)), _Builder(file)
    documents = [builder.build(node, node, 0) for node in nodes]
    if documents[1:]:
        raise SeveralDocuments(file, nodes[1].start_mark.line + 1, documents)
    if "\t" in text:  # libyaml takes a tab between tokens; the frameworks use PyYAML's own scanner, which raises
        list(yaml.scan(text, yaml.SafeLoader))
    return documents[0] if documents else {}


class _Loader(yaml.CSafeLoader):
    """Stops at the limits while it parses, since the C parser recurses without one."""

    depth = nodes = 0

    def descend_resolver(self, parent: Any, index: Any) -> None:
        self.depth += 1
        self.nodes += 1
        if self.depth > MAX_DEPTH or self.nodes > MAX_NODES:
            raise _past_limit(parent, self.depth, self.nodes)

    def ascend_resolver(self) -> None:
        self.depth -= 1

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> str:
        """Leave the type of an unquoted scalar open until it is read, which most never are."""
        return scalars.UNTYPED if kind is not yaml.ScalarNode or implicit[0] else scalars.TEXT


class _Builder:
    def __init__(self, file: str) -> None:
        self.file = file
        self.nodes = self.characters = 0

    def build(self, node: yaml.Node, key: yaml.Node, depth: int) -> Tree | Leaf:
        self.nodes += 1 if node is key else 2
        if depth > MAX_DEPTH or self.nodes > MAX_NODES or self.characters > MAX_BYTES:
            raise _past_limit(key, depth, self.nodes)
        if node.tag not in scalars.PLAIN_TAGS:
            raise _problem(node, f"the tag {node.tag} is not plain YAML, and is never run")
        if isinstance(node, yaml.ScalarNode):
            self.characters += len(node.value)
            return Leaf(node, self.file, key.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        items = Items(self.build(item, item, depth + 1) for item in node.value)
        return Leaf(items, self.file, key.start_mark.line + 1)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> Tree:
        """A mapping's own keys win over those that `<<` brings, and in a list of those the first wins."""
        merged: Tree = {}
        own: Tree = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _problem(key, "a key must be plain text")
            self.characters += len(key.value)
            if key.value == "<<" and key.tag != scalars.TEXT:
                for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(section := self.build(source, key, depth), dict):
                        raise _problem(key, "<< takes a mapping or a list of mappings")
                    merged |= section
            elif key.value in own:
                first = next(other for other, _ in node.value if other.value == key.value).start_mark.line + 1
                raise _problem(key, f"duplicate key {key.value}, first given on line {first}; keep one")
            else:
                own[key.value] = self.build(value, key, depth)
        return merged | own if merged else own


def _problem(node: yaml.Node | None, cause: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=node.start_mark if node else None)


def _past_limit(node: yaml.Node | None, depth: int, nodes: int) -> yaml.MarkedYAMLError:
    if depth > MAX_DEPTH:
        return _problem(node, f"nested deeper than the limit of {MAX_DEPTH} levels, or an alias contains itself")
    if nodes > MAX_NODES:
        return _problem(node, f"more than the limit of {MAX_NODES:,} keys and values, with aliases expanded")
    return _problem(node, f"larger than the limit of {MAX_BYTES >> 20} MiB, with aliases expanded")
