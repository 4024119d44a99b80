"""Find the code that a launch would run on: the release named, its tree, the installed package, or its pin."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.target import Target
from rl_sampling.frameworks.trees import copies, numbers
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.frameworks.trees.placement import Placed, place
from rl_sampling.launches import pins
from rl_sampling.model.releases import SourceTree, label
from rl_sampling.read.launch import Launch

INSTALLED = "installed in this environment"
FITTING = "the newest that the config fits"


class Found(NamedTuple):
    #: The releases that it can be, oldest first. There are none if nothing tells.
    versions: Sequence[str] = ()
    #: Where that came from, as a phrase.
    origin: str = FITTING
    #: The tree whose default configs the launch inherits.
    tree: SourceTree | None = None
    #: That tree, if it is its code that is judged.
    placed: Placed | None = None
    #: The pin, if it is a fork, or a commit whose code is judged from our records.
    pin: pins.Pinned | None = None
    #: Whether the user's release may be any of them, so that those which the config cannot run on are left out.
    is_open: bool = False
    #: How to say which it is, where there is a better way than `--target`.
    advice: str = ""
    #: Other copies that the launch could import as well.
    rivals: Sequence[Path] = ()
    notes: Sequence[str] = ()

    @property
    def nearest(self) -> str:
        """The release that its code is most like, if its code is known."""
        code = self.placed or (self.pin.commit if self.pin else None)
        return code.nearest if code else ""


def release_of(launch: Launch, asked: Target) -> Found:
    roots = copies.trees_of(FRAMEWORKS[launch.framework].checkout, launch)
    if asked.version:
        tree = _placed(launch.framework, roots[0]).tree._replace(borrowed=()) if roots else None
        return Found(asked.span if asked.is_span else [asked.version], "named in --target", tree)
    if roots:
        origin = f"that of the checkout in {copies.shown(roots[0])}/"
        found = _of_tree(launch.framework, _placed(launch.framework, roots[0]), origin)
        return found._replace(rivals=roots[1:])
    return _installed_framework(launch.framework) or _of_pin(launch) or Found(is_open=True)


def engines(found: Found) -> dict[str, str]:
    """The installed engines. transformers is in most environments, so only vLLM counts without the framework."""
    names = ["vllm", "sglang", "transformers"] if found.origin.startswith(INSTALLED) else ["vllm"]
    return {name: version for name in names if (version := _installed(name))}


@remembered
def _placed(framework: str, root: Path, number: str = "") -> Placed:
    return place(FRAMEWORKS[framework].checkout, root, number)


def _of_tree(framework: str, placed: Placed, origin: str) -> Found:
    versions, name = placed.tree.versions, SYSTEMS[framework].name
    found = Found(versions, origin, placed.tree, placed)
    if not placed.nearest:
        return found._replace(origin=f"{origin}, by its number alone", placed=None)
    found = found._replace(origin=origin + _among(versions))
    if numbers.is_newer(FRAMEWORKS[framework].releases, placed.number):
        note = (
            f"{name} {placed.number} is newer than the releases that were run. It is tied to {placed.nearest} "
            "by comparing the code that bears on this launch's sampling."
        )
        found = found._replace(notes=[note])
    return found


def _among(versions: Sequence[str]) -> str:
    return f", whose code lies among {label(versions)}" if versions[1:] else ""


@remembered
def _installed_framework(framework: str) -> Found | None:
    number, checkout = _installed(framework), FRAMEWORKS[framework].checkout
    if number is None:
        return None
    spec = find_spec(checkout.package)  # it locates the package, and imports nothing
    if spec and spec.origin and checkout.is_root(root := Path(spec.origin).resolve().parents[1]):
        return _of_tree(framework, _placed(framework, root, number), INSTALLED)
    return Found(numbers.releases_numbered(checkout.releases, number), INSTALLED)


def _of_pin(launch: Launch) -> Found | None:
    pinned = pins.pinned(launch)
    if pinned is None:
        return None
    advice = f"install the {SYSTEMS[launch.framework].name} that {pinned.file} asks for, whose code is then read"
    if pinned.commit:
        origin = f"the commit that {pinned.file} pins{_among(pinned.versions)}"
        return Found(pinned.versions, origin, pinned.commit.tree, pin=pinned, advice=advice)
    if pinned.fork:
        return Found(pin=pinned, is_open=True, advice=advice)
    if not pinned.versions:
        note = f"{pinned.file} pins a branch, or a commit that is not known here. To be sure, {advice}."
        return Found(is_open=True, advice=advice, notes=[note])
    origin = f"the newest that {pinned.file} allows" if pinned.versions[1:] else f"pinned in {pinned.file}"
    return Found(pinned.versions, origin, is_open=len(pinned.versions) > 1, advice=advice)


@remembered
def _importable() -> list[str]:
    folders = (folder or "." for folder in sys.path)
    return [name.lower() for folder in folders if os.path.isdir(folder) for name in os.listdir(folder)]


@remembered
def _installed(package: str) -> str | None:
    """Give the version of an installed package. Most are absent, which is quicker to see than to import the reader."""
    if not any(name.startswith(package.replace("-", "_")) for name in _importable()):
        return None
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
