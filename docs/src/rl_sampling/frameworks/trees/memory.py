"""Remember what was read from this disk, for as long as one check lasts."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

C = TypeVar("C", bound=Callable[..., Any])
_caches: list[Any] = []


def remembered(function: C) -> C:
    """Cache a function until `forget` is called."""
    _caches.append(cache(function))
    return cast(C, _caches[-1])


def forget(but: object = None) -> None:
    for each in _caches:
        if each is not but:
            each.cache_clear()
