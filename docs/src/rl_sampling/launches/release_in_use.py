"""Find out which release a launch would run on: the one named, that of its checkout, or the one installed."""

import os
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks import checkouts
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.target import Target
from rl_sampling.read.launch import Launch

INSTALLED = "installed in this environment"


class Found(NamedTuple):
    #: The releases that it can be, oldest first. There are none if nothing tells.
    versions: Sequence[str] = ()
    #: Where that came from, as a phrase.
    origin: str = ""


class Machine:
    """What this machine shows of the releases. Each folder and package is looked at once."""

    def __init__(self) -> None:
        self._checkout = cache(self._find_checkout)
        self._releases_of = cache(_releases_of)
        self._framework = cache(_installed_framework)
        self._version = cache(_installed)

    def release(self, launch: Launch, asked: Target) -> Found:
        if asked.version:
            return Found(asked.span if asked.is_span else [asked.version], "named in --target")
        files = (launch.file or "", *map(str, launch.lineage))
        for folder in (*(os.path.dirname(file) for file in files), str(launch.folder), ""):
            if found := self._checkout(launch.framework, folder):
                return found
        return self._framework(launch.framework)

    def engines(self, found: Found) -> dict[str, str]:
        """The installed engines. transformers is in most environments, so only vLLM counts without the framework."""
        names = ["vllm", "sglang", "transformers"] if found.origin == INSTALLED else ["vllm"]
        return {name: version for name in names if (version := self._version(name))}

    def _find_checkout(self, framework: str, folder: str) -> Found | None:
        root = checkouts.root_of(FRAMEWORKS[framework].checkout, Path(os.path.realpath(folder)))
        return Found(self._releases_of(framework, root), f"that of the checkout in {root}") if root else None


def _releases_of(framework: str, root: Path) -> Sequence[str]:
    return checkouts.releases_of(FRAMEWORKS[framework].checkout, root)


def _installed_framework(framework: str) -> Found:
    number, checkout = _installed(framework), FRAMEWORKS[framework].checkout
    if number is None:
        return Found()
    versions = checkouts.releases_numbered(checkout, number)
    # An editable install has a source tree, which may tell more. find_spec locates it and imports nothing.
    spec = find_spec(framework.replace("-", "_")) if len(versions) > 1 and checkout.tags else None
    if spec and spec.origin and (root := checkouts.root_of(checkout, Path(spec.origin).parent)):
        versions = checkouts.releases_of(checkout, root)
    return Found(versions, INSTALLED)


def _installed(package: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
