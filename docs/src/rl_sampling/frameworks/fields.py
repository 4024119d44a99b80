"""The field names of upstream's config classes, so that an unknown key gets upstream's refusal."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from rl_sampling.values import Params


@cache
def _table() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("fields.toml").read_text(encoding="utf-8"))


@cache
def fields(name: str, version: str) -> frozenset[str]:
    """The keywords that a config class takes in one version."""
    return frozenset(
        field for versions, names in _table()[name].items() if version in versions.split() for field in names.split()
    )


def require_fields(p: Params, name: str, version: str, keys: Iterable[str], prefix: str = "") -> None:
    for key in keys:
        keyword = key.removeprefix(prefix).partition(".")[0]
        if keyword not in fields(name, version):
            p.refuse(key, f"{name}.__init__() got an unexpected keyword argument '{keyword}'")
