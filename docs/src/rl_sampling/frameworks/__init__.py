"""The frameworks' adapters.

Each module has `Release`, `PATHS`, `METRIC`, `paths`, `infer_path`, `request`, `trace` and `stray`.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rl_sampling.errors import Unsupported
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks import nemo_rl, trl, verl
from rl_sampling.frameworks.run import Run
from rl_sampling.releases import Release, label
from rl_sampling.stages import Trace
from rl_sampling.values import Config, flatten

FRAMEWORKS = {"nemo-rl": nemo_rl, "trl": trl, "verl": verl}


class Target(NamedTuple):
    """`framework[/path][@version]`. A part that is left out is empty."""

    framework: str
    path: str = ""
    version: str = ""

    @classmethod
    def parse(cls, text: str) -> "Target":
        match = re.fullmatch(r"([^/@]+)(?:/([^/@]+))?(?:@v?([^/@]+))?", text)
        if not match or match[1] not in FRAMEWORKS:
            names = ", ".join(FRAMEWORKS)
            raise Unsupported(f"unknown target {text!r}; write framework[/path][@version] with one of {names}")
        target = cls(*match.groups(""))
        if target.path:
            target._require_path()
        return target

    @property
    def release(self) -> Release:
        """The release that the version names. No version means the pin, which the pages describe."""
        table: type[Release] = FRAMEWORKS[self.framework].Release
        release = table.named(self.version or SYSTEMS[self.framework].versions[0])
        if release is None:
            moving = "; main moves, so name a release or commit" if self.version == "main" else ""
            raise Unsupported(f"no adapter for {self}; the releases covered are {label(table.VERSIONS)}{moving}")
        return release

    def completed(self, config: Config) -> "Target":
        """With the path that the config selects and the pinned version, where they were left out."""
        release = self.release
        return Target(
            self.framework, self.path or FRAMEWORKS[self.framework].infer_path(release, config), release.version
        )

    def covered(self) -> "Target":
        """This target, if it has an adapter."""
        self._require_path()
        paths = FRAMEWORKS[self.framework].paths(self.release)
        if self.path not in paths:
            raise Unsupported(f"no adapter for {self}; the paths covered for that release are {', '.join(paths)}")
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
    config = flatten(_mapping(config, "config"))
    run = _start(target, config, validation, {}, {})
    sent: dict[str, Any] = FRAMEWORKS[run.framework].request(run, config, greedy)
    return sent


def trace(
    target: str,
    config: Config,
    *,
    generation_config: Config | None = None,
    validation: bool = False,
    engine_versions: Mapping[str, str] | None = None,
) -> Trace:
    """Follow a config through all four stages.

    :param generation_config: The contents of the checkpoint's `generation_config.json`.
    :param engine_versions: Such as `{"vllm": "0.8.5"}`. By default an engine is the newest that the release allows.
    :raises Rejected: Where the launcher, the framework, the engine or the trainer raises or yields NaN.
    :raises Unsupported: Where the answer depends on something that is not modelled.
    """
    config = flatten(_mapping(config, "config"))
    checkpoint = {} if generation_config is None else _mapping(generation_config, "generation_config")
    run = _start(target, config, validation, checkpoint, engine_versions or {})
    result: Trace = FRAMEWORKS[run.framework].trace(run, config)
    return result


def _start(text: str, config: Config, validation: bool, checkpoint: Config, engines: Mapping[str, str]) -> Run[Any]:
    target = Target.parse(text).completed(config).covered()
    release = target.release
    newest = {engine: allowed[-1] for engine, allowed in release.engines.items()}
    return Run(target.framework, target.path, release, validation, checkpoint, newest | dict(engines))


def _mapping(value: object, name: str) -> Config:
    if not isinstance(value, Mapping):
        raise TypeError(
            f"{name} takes a mapping, such as a file's contents and not its path; got {type(value).__name__}"
        )
    return value
