"""A labelled or synthetic training row, and the criteria that it is labelled on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ALL_SOURCES = -1
"""In `Example.also`: the row depends on all labelled rows."""


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    labels: Mapping[str, str]
    """The label for each criterion that has one."""
    source: int | None
    """The index of the labelled row that this is, or was derived from."""
    method: str = ""
    """The augmenter that produced it. Empty for a row that a person labelled."""
    stage: str = ""
    """The pipeline stage that produced it."""
    also: tuple[int, ...] = ()
    """The indices of other labelled rows that it was derived from."""


@dataclass(frozen=True)
class Criterion:
    labels: tuple[str, ...]
    """Ordered labels are in ascending order."""
    numeric: bool = False
    no_credit: str | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """The user's description of each label that has one."""
