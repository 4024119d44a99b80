"""Logits and token ids as a caller gives them: a list, a tuple, or an array of NumPy or torch."""

import math
from array import array
from collections.abc import Mapping, Sequence
from operator import index
from typing import Any


def unwrapped(value: Any) -> Any:
    """An array as a list, and one of its numbers as Python's. Anything else stays as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def plain(value: Any) -> Any:
    """A value with no arrays in it, and with text for keys, as JSON needs."""
    value = unwrapped(value)
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    return [plain(entry) for entry in value] if isinstance(value, list | tuple) else value


def listed(values: Any, name: str) -> Sequence[Any]:
    """A sequence as it is, and an array as a list. Text and mappings can be iterated too, and are refused."""
    items = unwrapped(values)
    if not isinstance(items, Sequence) or isinstance(items, str | bytes | bytearray):
        raise ValueError(f"{name} must be a flat sequence of numbers, not {type(items).__name__}")
    return items


def checked_logits(logits: Any) -> list[float]:
    items = listed(logits, "logits")
    try:
        values = array("d", items).tolist()  # unlike float(), this does not parse text
    except (TypeError, OverflowError) as error:
        raise ValueError(f"logits must be a flat sequence of numbers: {error}") from None
    if not values:
        raise ValueError("logits is empty: give one number for each token")
    if any(map(math.isnan, values)) or not math.isfinite(max(values)):
        raise ValueError("logits must be finite or -inf, and at least one must be finite")
    return values


def checked_ids(ids: Any, name: str, vocabulary: int) -> list[int]:
    items = listed(ids, name)
    try:
        tokens = list(map(index, items))
    except TypeError as error:
        raise ValueError(f"{name} must be a flat sequence of token ids: {error}") from None
    for token in tokens:
        if not 0 <= token < vocabulary:
            raise ValueError(f"token id {token} is outside the vocabulary of {vocabulary} logits")
    return tokens
