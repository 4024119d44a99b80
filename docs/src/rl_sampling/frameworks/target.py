"""Name a framework, a path and a release, and follow a config on them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rl_sampling.errors import Unsupported
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.base import Adapter
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.run import Run
from rl_sampling.model.releases import Release, SourceTree, label
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import Config, flatten


class Target(NamedTuple):
    """`framework[/path][@version]`. A part that is left out is empty. The version may be a span, `first..last`."""

    framework: str
    path: str = ""
    version: str = ""
    #: The framework's code that the launch runs, if that is on this disk.
    tree: SourceTree | None = None

    @classmethod
    def parse(cls, text: str) -> "Target":
        match = re.fullmatch(r"([^/@=]+)(?:/([^/@=]+))?(?:(?:@|==)v?([^/@]+))?", text)
        if not match or match[1] not in FRAMEWORKS:
            names = ", ".join(FRAMEWORKS)
            raise Unsupported(f"unknown target {text!r}; write framework[/path][@version] with one of {names}")
        framework, path, version = match.groups("")
        target = cls(framework, path, version)
        if target.path:
            target._require_path()
        return target

    @property
    def adapter(self) -> Adapter[Any, Any]:
        return FRAMEWORKS[self.framework].adapter

    @property
    def release(self) -> Release:
        """The release that the version names. No version means the pin, which the pages describe."""
        table: type[Release] = FRAMEWORKS[self.framework].releases
        release = table.named_in(self.tree, self.version or SYSTEMS[self.framework].versions[0])
        if release is None and self.is_span:
            raise Unsupported(f"{self} is a span of releases; name one of them here")
        if release is None:
            moving = "; main moves, so name a release or commit" if self.version == "main" else ""
            raise Unsupported(f"no adapter for {self}; the releases covered are {label(table.VERSIONS)}{moving}")
        return release

    @property
    def is_span(self) -> bool:
        return ".." in self.version

    @property
    def span(self) -> tuple[str, ...]:
        """The versions in the span, oldest first. Either end may be left open."""
        ends = [end and self._replace(version=end).release.like for end in self.version.split("..", 1)]
        versions: tuple[str, ...] = FRAMEWORKS[self.framework].releases.within("..".join(ends))
        if not versions:
            raise Unsupported(f"{self} holds no release; write the older one first")
        return versions

    def completed(self, config: Config, facts: Any) -> "Target":
        """Fill in the path that the config selects and the pinned version, where they were left out."""
        release = self.release
        return self._replace(path=self.path or self.adapter.infer_path(release, config, facts), version=release.version)

    def request(self, config: Config, facts: Any, *, greedy: bool = False, validation: bool = False) -> dict[str, Any]:
        """Give the sampling keys that reach the engine."""
        config = flatten(config)
        run = self._run(config, facts, validation=validation, checkpoint={}, engines={})
        return self.adapter.request(run, config, greedy)

    def trace(
        self,
        config: Config,
        facts: Any,
        *,
        validation: bool = False,
        checkpoint: Config | None = None,
        engines: Mapping[str, str] | None = None,
    ) -> Trace:
        """Follow a config through all four stages."""
        config = flatten(config)
        run = self._run(config, facts, validation=validation, checkpoint=checkpoint or {}, engines=engines or {})
        return self.adapter.trace(run, config)

    def _run(
        self, config: Config, facts: Any, *, validation: bool, checkpoint: Config, engines: Mapping[str, str]
    ) -> Run[Any, Any]:
        target = self.completed(config, facts).covered()
        release = target.release
        newest = {engine: allowed[-1] for engine, allowed in release.engines.items()}
        return Run(
            framework=target.framework,
            path=target.path,
            release=release,
            facts=facts,
            validation=validation,
            checkpoint=checkpoint,
            engine_versions=newest | dict(engines),
        )

    def covered(self) -> "Target":
        """Return this target, or raise if it has no adapter."""
        self._require_path()
        paths = self.adapter.paths(self.release)
        if self.path not in paths:
            raise Unsupported(f"no adapter for {self}; the paths covered for that release are {', '.join(paths)}")
        return self

    def _require_path(self) -> None:
        paths = self.adapter.PATHS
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
    parsed = Target.parse(target)
    return parsed.request(config, parsed.adapter.facts_of(config), greedy=greedy, validation=validation)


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
    :param engine_versions: Such as `{"vllm": "0.8.5"}`. By default an engine is the newest of the release's time.
    :raises Rejected: Where the launcher, the framework, the engine or the trainer raises or yields NaN.
    :raises Unsupported: Where the answer depends on something that is not modelled.
    """
    config = flatten(_mapping(config, "config"))
    checkpoint = {} if generation_config is None else _mapping(generation_config, "generation_config")
    parsed = Target.parse(target)
    facts = parsed.adapter.facts_of(config)
    return parsed.trace(config, facts, validation=validation, checkpoint=checkpoint, engines=engine_versions)


def _mapping(value: object, name: str) -> Config:
    if not isinstance(value, Mapping):
        raise TypeError(
            f"{name} takes a mapping, such as a file's contents and not its path; got {type(value).__name__}"
        )
    return value
