"""The YAML, JSON and TOML files that a script loads."""

from contextlib import suppress
from pathlib import PurePosixPath

import yaml

from rl_sampling.errors import Unreadable
from rl_sampling.read import document, toml
from rl_sampling.read.document import Leaf, Tree
from rl_sampling.read.python.objects import Objects
from rl_sampling.read.python.values import Known, Opaque, Thing, Value, text_of
from rl_sampling.read.shell.words import Place


def opened(run: Objects, name: Value, mode: Value | None, place: Place) -> Thing:
    """Give an open file. One that is opened for writing has contents that are not known from then on."""
    if mode and text_of(mode) not in ("r", "rb", "rt") and isinstance(name, Known):
        run.rewritten.add(PurePosixPath(str(name.value)).name)
    return run.new("file", place, [("name", name)])


def tree_of(run: Objects, name: Value) -> Tree | None:
    """Read the mapping in a file, if the file is at hand."""
    if not isinstance(name, Known) or PurePosixPath(str(name.value)).name in run.rewritten:
        return None
    with suppress(Unreadable, ValueError):  # the second is for a name that no file can have
        path = run.invocation.locate(str(name.value))
        if path and path.suffix == ".toml":
            return toml.read(path)
        if path and isinstance(tree := document.parse(document.read_bytes(path), str(path)), dict):
            return tree
    return None


def loaded(run: Objects, file: Value, place: Place, *, as_yaml: bool) -> Value | None:
    if not isinstance(file, Thing) or file.kind != "file":
        return None
    tree = tree_of(run, file.slots["name"])
    if tree is None:
        return Opaque("from a file that is not at hand, or whose name only running can give", place)
    return as_value(run, tree, place, as_yaml=as_yaml)


def as_value(run: Objects, entry: Tree | Leaf, place: Place, *, as_yaml: bool = True) -> Value:
    if isinstance(entry, dict) or entry.is_list:
        items = [(key, as_value(run, inner, place, as_yaml=as_yaml)) for key, inner in document.children(entry)]
        return run.new("dict", place, items) if isinstance(entry, dict) else run.listed(dict(items).values(), place)
    own = Place(entry.file or "", entry.line)
    try:
        value = entry.value
    except Unreadable:
        return Opaque("a value that cannot be read", own)
    if as_yaml and entry.text and isinstance(value, float):  # to PyYAML, 8e-1 is text
        value = yaml.safe_load(entry.text)
    return Known(value, own, pinned=True)
