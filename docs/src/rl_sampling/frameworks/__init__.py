"""The frameworks. Each module has `PATHS`, `VERSIONS`, `infer_path`, `request` and `trace`."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks import nemo_rl, trl, verl
from rl_sampling.params import Config, flatten
from rl_sampling.stages import Trace

FRAMEWORKS = {"nemo-rl": nemo_rl, "trl": trl, "verl": verl}


class Target(NamedTuple):
    """`framework[/path][@version]`. A part that is left out is empty."""

    framework: str
    path: str = ""
    version: str = ""

    @classmethod
    def parse(cls, text: str) -> "Target":
        match = re.fullmatch(r"([^/@]+)(?:/([^/@]+))?(?:@([^/@]+))?", text)
        if not match or match[1] not in FRAMEWORKS:
            names = ", ".join(FRAMEWORKS)
            raise Unsupported(f"unknown target {text!r}; write framework[/path][@version] with one of {names}")
        target = cls(*match.groups(""))
        if target.path:
            target._require_path()
        return target

    def completed(self, config: Config) -> "Target":
        """With the path that the config selects and the default version, where they were left out."""
        module = FRAMEWORKS[self.framework]
        path = self.path or module.infer_path(config)
        return Target(self.framework, path, self.version or module.VERSIONS[0])

    def covered(self) -> "Target":
        """This target, if it has an adapter."""
        self._require_path()
        versions = FRAMEWORKS[self.framework].PATHS[self.path]
        if self.version not in versions:
            raise Unsupported(f"no adapter for {self}; {self.framework}/{self.path} has {', '.join(versions)}")
        return self

    def _require_path(self) -> None:
        paths = FRAMEWORKS[self.framework].PATHS
        if self.path not in paths:
            raise Unsupported(f"no adapter for {self.framework}/{self.path}; the paths are {', '.join(paths)}")

    def __str__(self) -> str:
        return self.framework + (self.path and f"/{self.path}") + (self.version and f"@{self.version}")


def request(target: str, config: Config, *, greedy: bool = False, validation: bool = False) -> dict[str, Any]:
    """The sampling keys that reach the engine. A key that is not sent is absent.

    :param target: `framework[/path][@version]`. Without a path, the config selects it.
    :param config: The framework's own keys, over its defaults. Write a nested key with dots, or nest it.
    :param greedy: The framework's own greedy flag, where it has one.
    :param validation: The request for validation instead of training.
    :raises Rejected: Where the framework refuses. The engine may still refuse what is sent.
    """
    config = flatten(config)
    framework, path, version = Target.parse(target).completed(config).covered()
    sent: dict[str, Any] = FRAMEWORKS[framework].request(path, version, config, greedy, validation)
    return sent


def trace(target: str, config: Config, *, generation_config: Config | None = None, validation: bool = False) -> Trace:
    """Follow a config through all four stages.

    :param generation_config: The contents of the checkpoint's `generation_config.json`.
    :raises Rejected: Where the launcher, the framework, the engine or the trainer raises or yields NaN.
    """
    if not isinstance(generation_config, Mapping | None):
        raise TypeError("generation_config takes the file's contents as a mapping, not its path")
    config = flatten(config)
    framework, path, version = Target.parse(target).completed(config).covered()
    result: Trace = FRAMEWORKS[framework].trace(path, version, config, generation_config or {}, validation)
    return result
