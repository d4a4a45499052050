"""Lists that stay short in a message, however large the network."""

from collections.abc import Iterable

NAMED = 5


def some(names: Iterable[str], separator: str = "; ") -> str:
    """The first few, and a count of the rest."""
    names = list(names)
    return separator.join(names[:NAMED]) + (f"{separator}and {len(names) - NAMED:,} more" if len(names) > NAMED else "")
