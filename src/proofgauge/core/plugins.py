"""What other packages add through entry points."""

from collections.abc import Collection
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from proofgauge.core.errors import SetupError

Group = Literal["benchmarks", "provers"]


@cache
def installed(group: Group) -> list[EntryPoint]:
    return sorted(entry_points(group=f"proofgauge.{group}"), key=lambda point: point.name)


def load(point: EntryPoint, attributes: Collection[str]) -> Any:
    place = f"the plugin {point.name} ({point.value})"
    try:
        plugin = point.load()
    except Exception as error:  # it is not our code
        raise SetupError(f"{place} cannot be loaded: {type(error).__name__}: {error}") from None
    if lacking := [name for name in attributes if not hasattr(plugin, name)]:
        raise SetupError(f"{place} has no `{lacking[0]}`")
    return plugin
