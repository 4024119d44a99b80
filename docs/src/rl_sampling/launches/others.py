"""The launches of frameworks that have no adapter, with the sampling values that they write."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.others import Other, others
from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.launches import sources
from rl_sampling.read import arguments, toml
from rl_sampling.read.document import Leaf, Tree, Unknown
from rl_sampling.read.inheritance import Files
from rl_sampling.read.interpolation import resolve
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.python import source
from rl_sampling.read.shell import paths
from rl_sampling.read.shell.command import Command
from rl_sampling.read.tree import find, merge

_ADAPTED_SECTIONS = tuple(name for framework in IN_TURN for name in framework.signs.own_sections)
_CONFIG = re.compile(r"(?:(?:--)?config=|@)?([^=\0]+\.(?:ya?ml|json|toml))")
_PROGRAM = re.compile(r"(^|[ /\0])(python[\d.]*|torchrun|deepspeed|accelerate|uv) |\.py\b| -m ")
_NESTED_SETTING = re.compile(r"[+~]*\w+\.[\w.]+=")
_NOT_KNOWN = Unknown("not a plain value")


def of_command(files: Files, script: Path, command: Command) -> list[Launch]:
    """Give a command's launch if it is another framework's.

    For one of their commands that does not train on its own samples, that launch names no framework and has no values.
    """
    texts = [word.text for word in command.words]
    text = " ".join(_without_folders(word) for word in texts if " " not in word and not _NESTED_SETTING.match(word))
    is_idle, named = _named_in(text)
    if is_idle:
        return [Launch("", str(script))]
    if not named and not _PROGRAM.search(text):
        return []
    if not named and any(word.lstrip("+~").startswith(_ADAPTED_SECTIONS) for word in texts):
        return []
    settings = arguments.parse(command.words).settings

    config: Tree = {}
    for name in filter(None, map(_CONFIG.fullmatch, texts)):
        with suppress(Unreadable):
            file = paths.located(name[1], command.folder, script)
            config = merge(config, _keys(files, file) if file else {})
    programs = (paths.located(each, command.folder, script) for each in texts if re.fullmatch(r"[^\0]+\.py", each))
    other = named or _shown_by(config, settings) or _used_by(_parsed(next(programs, None)))
    if other is None:
        return []
    if _is_idle(other, config):
        return [Launch("", str(script))]
    return [_launch(other, script, command.line, config, settings)]


def _without_folders(word: str) -> str:
    """Cut a path down to what can tell a command from others, which makes it quicker to search and to remember."""
    return word if word.endswith(".py") else word.rpartition("/")[2]


@lru_cache(maxsize=256)
def _named_in(command: str) -> tuple[bool, Other | None]:
    """Say whether a command is one of the frameworks' that does not train, and whose it is if it does."""
    is_idle = any(re.search(other.idle, command) for other in others())
    return is_idle, next((other for other in others() if re.search(other.trains, command)), None)


def of_text(script: Path, line: int | None, text: str) -> list[Launch]:
    """Give the launch that a piece of shell code is a sign of, where that code is not followed."""
    shown = (other for other in others() if re.search(other.trains, text) or other.owns(re.findall(r"--(\w+)", text)))
    return [_launch(other, script, line, {}, ()) for other in shown][:1]


def of_config(files: Files, path: Path | None, overrides: Sequence[Override]) -> Launch | None:
    """Give the launch of a config file or of bare flags, if their keys are another framework's."""
    config = _keys(files, path) if path else {}
    other = _shown_by(config, overrides)
    if other and not _is_idle(other, config):
        return _launch(other, path, None, config, overrides)
    if other or (path and path.suffix == ".toml"):  # no framework with an adapter takes TOML
        return Launch("", str(path), base={} if other else config)
    return None


def of_python(path: Path) -> list[Launch]:
    """Give the launch of a Python file that uses another framework's trainer or config."""
    module = _parsed(path)
    return of_module(path, module) if module else []


def of_module(path: Path, module: ast.Module) -> list[Launch]:
    other = _used_by(module)
    if other is None:
        return []
    calls = (node for node in ast.walk(module) if isinstance(node, ast.Call))
    own = (call for call in calls if getattr(call.func, "id", "") in other.entries)
    written: Tree = {each.arg: _literal(each.value) for call in own for each in call.keywords if each.arg}
    return [_launch(other, path, None, written, ())]


def _literal(node: ast.expr) -> Leaf:
    with suppress(ValueError, TypeError, RecursionError):
        return Leaf(ast.literal_eval(node))
    return Leaf(_NOT_KNOWN)


def _parsed(path: Path | None) -> ast.Module | None:
    """Parse a Python file, if it may import from another framework."""
    imports = (f"from {package}" for other in others() for package in other.packages)
    text = sources.text_of(path)
    return source.parse(start_of(path), path) if path and any(each in text for each in imports) else None


def _used_by(module: ast.Module | None) -> Other | None:
    """Find the framework from which some code imports one of the names that start training."""
    imports = [node for node in ast.walk(module) if isinstance(node, ast.ImportFrom)] if module else []
    for other in others():
        own = (node for node in imports if (node.module or "").partition(".")[0] in other.packages)
        if any(alias.name in other.entries for node in own for alias in node.names):
            return other
    return None


def _keys(files: Files, path: Path) -> Tree:
    own = toml.read(path) if path.suffix == ".toml" else files.own(path)
    return own if isinstance(own, dict) else {}


@cache
def _top_keys() -> frozenset[str]:
    return frozenset(key.partition(".")[0] for other in others() for key in other.own_keys)


def _shown_by(config: Tree, settings: Sequence[Override]) -> Other | None:
    if not config.keys().isdisjoint(_ADAPTED_SECTIONS):
        return None
    if not settings and config.keys().isdisjoint(_top_keys()):  # as for nearly every file, which is quick to see
        return None
    names = [setting.name for setting in settings]
    for other in others():
        if other.owns(names) or any(find(config, key) is not None for key in other.own_keys):
            return other
    return None


def _is_idle(other: Other, config: Tree) -> bool:
    texts = (f"{key}={entry.text}" for key, entry in config.items() if isinstance(entry, Leaf))
    return re.search(other.idle, " ".join(texts)) is not None


def _launch(other: Other, file: Path | None, line: int | None, config: Tree, settings: Sequence[Override]) -> Launch:
    for setting in settings:
        config = setting.apply(config)
    written: Tree = {name: _resolved(config, name) for name in _names(config) if other.samples_by(name)}
    return Launch("", str(file) if file else None, line, base=written, other=other.name)


def _names(section: Tree, prefix: str = "") -> Iterator[str]:
    for key, entry in section.items():
        yield from _names(entry, f"{prefix}{key}.") if isinstance(entry, dict) else [f"{prefix}{key}"]


def _resolved(config: Tree, name: str) -> Leaf:
    with suppress(Unreadable):
        if leaf := resolve(config, name):
            return leaf
    return Leaf(_NOT_KNOWN)
