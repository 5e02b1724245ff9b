"""Which samples a task has, where other tools may number them from 1, by seed, or right through."""

from bisect import bisect_right
from collections.abc import Collection, Mapping


def samples_meant(numbers: Mapping[str, Collection[int]]) -> dict[str, list[int]]:
    """For each task its numbers in order, with those that it skips and other tasks use."""
    used = sorted({number for own in numbers.values() for number in own})
    if len(used) == sum(map(len, numbers.values())):
        return {name: sorted(own) for name, own in numbers.items()}
    return {name: used[: bisect_right(used, max(own))] for name, own in numbers.items()}
