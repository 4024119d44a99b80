"""The configs that a Python file makes, and the launch that each amounts to."""

import json
import re
from dataclasses import replace
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.read import arguments, document
from rl_sampling.read.document import Leaf, Tree, Unknown, read_bytes
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.python import source
from rl_sampling.read.python.construction import Construction
from rl_sampling.read.python.invocation import Invocation
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.modules import Repository
from rl_sampling.read.python.packages import unread_packages
from rl_sampling.read.python.source import Code
from rl_sampling.read.python.values import Opaque
from rl_sampling.read.shell.words import Place


def configs_in(path: Path, library: Library, invocation: Invocation) -> list[Construction]:
    """List the configs that a file's trainers get."""
    data = read_bytes(path)
    if may_make(path, data, library):
        return configs_of(Code(path, source.parse(data, path)), library, invocation)
    return []


def may_make(path: Path, code: bytes, library: Library) -> bool:
    """Whether some code, or a module near it by its imports, names one of the library's classes."""
    if b"\0" in code:  # UTF-16 would hide the names
        return True
    names = class_names(library)
    imports = {each.decode() for each in re.findall(rb"(?m)^(?:from|import) +(\w+)", code)}
    if not imports.isdisjoint(library.foreign) and library.package.encode() not in code:
        return False
    return bool(names.search(code)) or Repository(path, unread_packages(library)).mentions(path, code, names)


def class_names(library: Library) -> re.Pattern[bytes]:
    return re.compile("|".join(sorted(library.classes)).encode())


def configs_of(script: Code, library: Library, invocation: Invocation) -> list[Construction]:
    # Imported only when used, since most programs that a shell script starts are passed over above.
    from rl_sampling.read.python import accounts
    from rl_sampling.read.python.interpreter import Interpreter
    from rl_sampling.read.python.memory import MAX_STEPS, PastLimit

    run = Interpreter(script, library, invocation)
    try:
        run.follow()
    except RecursionError:
        raise Unreadable(script.path, source.TOO_DEEP) from None
    except PastLimit:
        rest = f"the rest of the script, which takes more than the limit of {MAX_STEPS:,} steps to follow"
        run.training.class_changes.append(
            (next(iter(library.trainers.values())), Opaque(rest, Place(str(script.path), None)))
        )
    run.steps = 0
    return accounts.constructions(run)


def launch(start: Launch, config: Construction, library: Library) -> Launch:
    """Give a launch of the file that makes this config. Only a parser takes the settings of `start`."""
    if config.only_samples:
        return Launch("", start.file)
    if parsing := config.parsing:
        if parsing.words is not None:
            own = arguments.parse(parsing.words)
            flags = tuple(flag for flag in own.settings if flag.name != "config")
            start = replace(start, base=parsing.file or {}, lineage=(), overrides=flags, unknown=tuple(own.unknown))
        later = [_override(key, entry) for key, entry in config.values.items() if key.isidentifier()]
        overrides = (*start.overrides, *later)
        start = replace(start, base=config.defaults | start.base, overrides=overrides, lenience=parsing.lenience)
    else:
        start = replace(start, form="keywords", base=config.values, lineage=(), overrides=(), unknown=())
    own_flags = (config.own_flags or frozenset()) - config.values.keys()
    found = replace(
        start,
        entry=config.name,
        declared=config.declared | own_flags,
        unknown=(*start.unknown, *config.unknown),
        own_code=(*start.own_code, *config.own_code),
    )
    return library.amend(found, config)


def _override(key: str, entry: Tree | Leaf) -> Override:
    """Give what a script sets in a config that a parser has filled, as one more setting after the flags."""
    leaves = _leaves(entry)
    unknown = next((leaf for leaf in leaves if isinstance(leaf.value, Unknown)), None)
    first = unknown or next(iter(leaves), Leaf(None, ""))
    text = "..." if unknown else json.dumps(document.plain(entry), default=str)
    return Override("++", key, text, str(first.file), first.line, unknown.value if unknown else None)


def _leaves(entry: Tree | Leaf) -> list[Leaf]:
    return [leaf for inner in entry.values() for leaf in _leaves(inner)] if isinstance(entry, dict) else [entry]
