"""Numbers in sentences."""

from collections.abc import Sequence

LISTED = 10


def counted(count: int, one: str, many: str | None = None) -> str:
    """Give `many` where it is not `one` with an s, as with a verb: "task is", "tasks are"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def some(names: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    rest = f", and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + rest
