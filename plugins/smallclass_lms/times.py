"""Moodle's times, which follow the site's language, or Excel's once it has saved the file."""

import math
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from smallclass.errors import SmallclassError
from smallclass.tables import Table

if TYPE_CHECKING:
    from smallclass.arrays import Floats
    from smallclass.tables.timestamps import DateOrder

CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?", re.IGNORECASE)
MINUTES_PER_DAY = 24 * 60
_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")


def parse_times(table: Table, column: str) -> list[Floats]:
    """The seconds with the day first, then with the month first, as far as each is possible."""
    from smallclass.tables.timestamps import parse_time_column

    candidates, errors = [], []
    for order in _ORDERS:
        try:
            candidates.append(
                parse_time_column(table, column, [range(len(table))], order, math.inf)
            )
        except SmallclassError as error:
            errors.append(error)
    if not candidates:
        raise errors[0]
    return candidates


def parse_minutes(cells: list[str]) -> dict[str, set[int]]:
    """Each cell's possible minutes since 1970; since midnight if the month is not in English."""
    clocks = {cell: match[0] for cell in cells if (match := CLOCK.search(cell))}
    for texts in (clocks, [f"1970-01-01 {clock}" for clock in clocks.values()]):
        with suppress(SmallclassError):
            times = parse_times(Table.from_records({"time": cell} for cell in texts), "time")
            return {
                cell: {int(seconds[index] // 60) for seconds in times}
                for index, cell in enumerate(clocks)
            }
    return {}
