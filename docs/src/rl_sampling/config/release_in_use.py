"""Find out which release a launch would run on."""

from collections.abc import Sequence
from typing import NamedTuple

from rl_sampling.config.launch import Launch
from rl_sampling.frameworks import FRAMEWORKS


class Found(NamedTuple):
    #: The releases that it can be, oldest first. There are none if nothing tells.
    versions: Sequence[str]
    origin: str


def find(launch: Launch, asked: str) -> Found:
    if asked:
        return Found([asked], "named in --target")
    return Found(FRAMEWORKS[launch.framework].Release.VERSIONS[-1:], "the newest")


def engines(found: Found) -> dict[str, str]:
    return {}
