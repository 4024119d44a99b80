"""Compose a config from its `defaults` list as Hydra does, with the groups that lie in the config's own folder.

An option of a group that is not there is taken for the framework's own, whose sampling defaults the adapter has.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import MAX_DEPTH, MISSING, Leaf, Tree, read_bytes
from rl_sampling.read.inheritance import MAX_PARENTS, Composed, Files
from rl_sampling.read.overrides import Override
from rl_sampling.read.tree import merge, put

SELF = "_self_"
_OTHER_GROUP = re.compile(r"\$\{([\w/]+)\}")
#: Hydra looks for `# @package` only until the first other line, even if that is a comment.
_HEADER = re.compile(rb"(?:\s*#[ \t]*@.*\n)*?\s*#[ \t]*@package[ \t]+(\S+)")

#: A file, and its own keys in their package.
Layer = tuple[Path, Tree]


class _Default(NamedTuple):
    """One entry of a `defaults` list. `group` is a folder from the root, and `package` the section that it fills."""

    group: str
    package: str
    options: list[str]
    #: Whether `@` named the package, which then wins over the file's own `# @package`.
    is_placed: bool = False
    #: An entry with no colon names a file, and no override changes it.
    is_file: bool = False
    overrides: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.group, self.package


def compose(files: Files, path: Path, overrides: Sequence[Override], provided: Collection[str]) -> Composed:
    """`provided` names the framework's own top-level configs, which are never read."""
    composition = _Composition(files, path.parent, provided)
    picks = [each for each in overrides if composition.is_group(each)]
    appended = []
    for pick in reversed(picks):
        default = _default({pick.name: None if pick.prefix == "~" else pick.value}, "", "")
        if pick.prefix == "+":
            appended.append(default)
        else:
            composition.choices.setdefault(default.key, default)
    layers = [layer for default in appended for layer in composition.layers_of(default, (path,))]
    layers += composition.layers(path, "", "", ())
    # What is still not used replaces an option that the framework's own config picked, and so lies lowest.
    for default in [each for key, each in composition.choices.items() if key not in composition.used]:
        layers += composition.layers_of(default, (path,))
    tree: Tree = {}
    for _, layer in reversed(layers):
        tree = merge(tree, layer)
    lineage = list(dict.fromkeys([path, *(file for file, _ in layers)]))
    return Composed(tree, lineage, [each for each in overrides if each not in picks])


class _Composition:
    """Walks the lists backwards, as Hydra does, so that an `override` is known before the entry that it changes."""

    def __init__(self, files: Files, root: Path, provided: Collection[str]) -> None:
        self.files, self.root, self.provided = files, root, provided
        self.choices: dict[tuple[str, str], _Default] = {}
        self.used: set[tuple[str, str]] = set()
        self.read = 0

    def is_group(self, override: Override) -> bool:
        folder = self.root / override.name.partition("@")[0]
        return os.path.isdir(folder) and any(folder.glob("*.yaml")) and not isinstance(override.value, dict)

    def layers(self, file: Path, group: str, package: str, chain: tuple[Path, ...]) -> Iterator[Layer]:
        """A file's own keys and those of its defaults, each in its package, the one that wins first."""
        own = self.files.mapping(file)
        listed = own.get("defaults", Leaf([]))
        if isinstance(listed, dict) or not isinstance(entries := listed.value, list):
            raise Unreadable(file, "defaults must be a list")
        if package.count(".") >= MAX_DEPTH:
            raise Unreadable(file, f"its package is nested deeper than the limit of {MAX_DEPTH} levels")
        self.read += 1
        if file in chain:
            names = " -> ".join(each.name for each in (*chain, file))
            raise Unreadable(file, f"defaults: these files form a cycle: {names}")
        if max(self.read, len(entries)) > MAX_PARENTS:
            raise Unreadable(file, f"defaults: more than the limit of {MAX_PARENTS} parents, with repeats counted")
        entries = entries if SELF in entries else [*entries, SELF]
        try:
            defaults = [None if entry == SELF else _default(entry, group, package) for entry in entries]
        except ValueError as error:
            raise listed.error(f"defaults: {error}") from None
        for default in reversed(defaults):
            if default is None:
                keys = put(own, "defaults", None)
                yield file, put({}, package, keys) if package else keys
            elif default.overrides:
                self.choices.setdefault(default.key, default)
            else:
                yield from self.layers_of(default, (*chain, file), [each for each in defaults if each])

    def layers_of(self, default: _Default, chain: tuple[Path, ...], beside: Sequence[_Default] = ()) -> Iterator[Layer]:
        """`beside` holds the other entries of its list, whose options it may use, as in `${engine}_actor`."""
        if not default.is_file:
            self.used.add(default.key)
        for written in reversed(self._options(default)):
            option = _OTHER_GROUP.sub(lambda match: self._option_of(match[1], beside) or match[0], written)
            file = self.root / default.group / f"{option.removesuffix('.yaml')}.yaml"
            if file.stem in self.provided:
                continue
            if os.path.isfile(file):
                header = None if default.is_placed else _HEADER.match(read_bytes(file)[:512])
                package = _package("", header[1].decode(errors="replace")) if header else default.package
                yield from self.layers(file, default.group, package, chain)
            elif default.is_file and not default.is_placed:
                raise Unreadable(chain[-1], f"defaults: the parent {file} does not exist")
            elif (option == MISSING or "${" in option) and os.path.isdir(file.parent):
                raise Unreadable(chain[-1], f"defaults: {default.group} is {option[:60]}; add {default.group}=OPTION")

    def _options(self, default: _Default) -> list[str]:
        return (default if default.is_file else self.choices.get(default.key, default)).options

    def _option_of(self, group: str, defaults: Sequence[_Default]) -> str:
        return next((option for each in defaults if each.group == group for option in self._options(each)), "")


def _default(entry: Any, group: str, package: str) -> _Default:
    """Read `name`, `group/name@package` or `{override group@package: option}`, in a file of that group and package."""
    if isinstance(entry, str):
        name, at, placed = entry.partition("@")
        folder, file = posixpath.split(name)
        return _default({folder + at + placed: file}, group, package)._replace(is_file=True)
    if not isinstance(entry, dict) or len(entry) != 1:
        raise ValueError(f"{str(entry)[:60]} is neither a name nor one `group: option`")
    ((key, option),) = entry.items()
    *keywords, last = key.split(" ")
    folder, at, placed = last.partition("@")
    options = option if isinstance(option, list) else [] if option is None else [option]
    return _Default(
        posixpath.join(group, folder).strip("/"),
        _package(package, placed if at else folder.strip("/").replace("/", ".")),
        [str(each) for each in options],
        is_placed=bool(at),
        overrides="override" in keywords,
    )


def _package(outer: str, written: str) -> str:
    """A package is inside that of the file that names it, unless it starts at `_global_`."""
    keys = f"{outer}.{written}".rpartition("_global_")[2].split(".")
    return ".".join(key for key in keys if key not in ("", "_here_"))
