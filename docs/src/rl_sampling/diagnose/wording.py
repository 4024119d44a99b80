"""Small parts of sentences."""

from collections.abc import Sequence

#: How many items of a list are spelt out.
SHOWN = 5


def listed(items: Sequence[object]) -> str:
    """Join the first few items, and count the rest."""
    rest = f" and {len(items) - SHOWN:,} more" if len(items) > SHOWN else ""
    return ", ".join(map(str, items[:SHOWN])) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
