"""The one plugin mechanism: entry points in the groups `smallclass.<kind>s`."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from smallclass.errors import NotFoundError


@cache
def _get_entry_points(kind: str) -> EntryPoints:
    return entry_points(group=f"smallclass.{kind}s")


def list_plugins(kind: str) -> list[str]:
    """The installed plugins of a kind, such as "augmenter" or "command"."""
    return sorted(_get_entry_points(kind).names)


def load_plugin(kind: str, name: str) -> Any:
    """Import a plugin. Built-in parts are registered and found in the same way."""
    for entry in _get_entry_points(kind).select(name=name):
        return entry.load()
    raise NotFoundError(
        kind, name, list_plugins(kind), "If a plugin provides it, install that package."
    )
