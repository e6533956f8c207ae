"""One attempt: its events in order, and the gaps between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from smallclass.arrays import Floats, Integers

GAP_EDGES = (1, 5, 10, 15, 20, 30, 60, 120, 300)
"""The seconds at which the gap bins end. One more bin lies beyond."""
BREAK_SECONDS = 20 * 60


@dataclass(frozen=True)
class Attempt:
    id: str
    actions: Sequence[str]
    problems: Sequence[str]
    """Blank where an event belongs to no problem."""
    raw_gaps: Floats
    """The seconds from each event to the next, breaks included."""
    reordered: bool = False
    """Whether the times ran backwards somewhere in the input order."""
    end_time: float = 0
    """The time of the last event, in seconds: since 1970, or elapsed."""

    @classmethod
    def from_events(cls, id: str, events: Sequence[tuple[float, str, str]]) -> Self:
        """From each event's time, problem and action.

        Ties in time are sorted by name, so that the result is independent of the row order.
        """
        ordered = sorted(events)
        # To the millisecond, so that seconds and timestamps fall into the same bins.
        raw_gaps = np.diff([time for time, _, _ in ordered]).round(3)
        reordered = any(later[0] < earlier[0] for earlier, later in pairwise(events))
        return cls(
            id,
            [event[2] for event in ordered],
            [event[1] for event in ordered],
            raw_gaps,
            reordered,
            ordered[-1][0] if ordered else 0,
        )

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def problem_count(self) -> int:
        return len(set(self.problems) - {""})

    @cached_property
    def gaps(self) -> Floats:
        """`raw_gaps`, with each gap over `BREAK_SECONDS` replaced by the mean of the others."""
        is_active = self.raw_gaps <= BREAK_SECONDS
        return np.where(
            is_active, self.raw_gaps, self.raw_gaps[is_active].mean() if is_active.any() else 0
        )

    @property
    def bins(self) -> Integers:
        return np.searchsorted(GAP_EDGES, self.gaps)

    def truncate(self, proportion: float) -> Self:
        """Return the prefix with `proportion` of the events."""
        count = max(1, min(len(self) - 1, round(proportion * len(self))))
        return type(self)(
            self.id, self.actions[:count], self.problems[:count], self.raw_gaps[: count - 1]
        )
