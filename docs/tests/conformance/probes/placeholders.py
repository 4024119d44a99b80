"""Empty packages in place of the engines, so that a framework runs up to the moment it hands a request over."""

import importlib.abc
import importlib.machinery
import importlib.metadata
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn
from unittest.mock import MagicMock

SAMPLING_KEYS = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty", "do_sample")


class HandedOver(BaseException):
    """Stops the framework at the engine's door. Not an Exception, so that no retry loop swallows it."""


def hand_over(**params: Any) -> NoReturn:
    raise HandedOver(params)


def sent_by(run: Callable[[], Any], extra_keys: Iterable[str] = ()) -> dict[str, Any]:
    """The sampling keys that `run` hands to the engine."""
    try:
        run()
    except HandedOver as stop:
        return sampling_keys(stop.args[0], extra_keys)
    raise SystemExit("The framework returned without calling the engine's stand-in; the probe needs an update.")


def sampling_keys(params: Mapping[str, Any], extra_keys: Iterable[str] = ()) -> dict[str, Any]:
    return {key: params[key] for key in (*SAMPLING_KEYS, *extra_keys) if key in params}


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """{"a.b": 1} becomes {"a": {"b": 1}}."""
    tree: dict[str, Any] = {}
    for dotted, value in flat.items():
        *parents, key = dotted.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[key] = value
    return tree


class Anything:
    """Base of every placeholder class: takes any arguments and does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass


class _Module(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        is_class = name[0].isupper() and not name.isupper()
        value = type(name, (Anything,), {}) if is_class else MagicMock(name=name)
        setattr(self, name, value)
        return value


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, package: str, attributes: dict[str, Any]) -> None:
        self.package = package
        self.attributes = attributes

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if name == self.package or name.startswith(f"{self.package}."):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def find_distributions(self, context: importlib.metadata.DistributionFinder.Context) -> list[Any]:
        if context.name != self.package or "__version__" not in self.attributes:
            return []
        return [types.SimpleNamespace(version=self.attributes["__version__"])]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module).update(self.attributes)


def install(package: str, **attributes: Any) -> None:
    """Make `package` and all below it importable, with any name in them. Each of its modules gets `attributes`."""
    sys.meta_path.insert(0, _Finder(package, attributes))
