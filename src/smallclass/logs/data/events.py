"""Group a table of events into attempts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from smallclass.arrays import Floats
from smallclass.errors import SmallclassError
from smallclass.logs.config import EventColumns
from smallclass.logs.data.attempt import BREAK_SECONDS, Attempt
from smallclass.tables import Table
from smallclass.tables.table import normalize_header
from smallclass.tables.timestamps import MIN_EPOCH_SECONDS, parse_time_column

_NO_TIME = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"])
_UNIT_SECONDS = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600}
_UNIT_HEADERS = {
    "milliseconds": {"ms", "msec", "millis", "milliseconds"},
    "seconds": {"s", "sec", "secs", "seconds"},
    "minutes": {"min", "mins", "minute", "minutes"},
    "hours": {"hrs", "hours"},
}
_MIN_ATTEMPT_COUNT = 5
"""With fewer attempts, an unusual pace is no evidence of another unit."""
_MIN_MEAN_GAP_SECONDS, _MAX_MEDIAN_GAP_SECONDS = 1, 600


@dataclass(frozen=True)
class Log:
    attempts: list[Attempt]
    """In order of first appearance."""
    skipped_row_count: int
    """The number of rows that lack an attempt, an action or a time."""
    remark: str = ""
    """For the user: the unit that was assumed, if the times are plain numbers."""


def read_log(table: Table, columns: EventColumns) -> Log:
    normalize = cache(normalize_header)
    ids = table.get_column(columns.attempt, "--attempt")
    cells = table.get_column(columns.time, "--time")
    actions = list(map(normalize, table.get_column(columns.action, "--action")))
    problems = list(
        map(normalize, table.get_optional_column(columns.problem, "problem", "--problem"))
    )
    rows_by_id: dict[str, list[int]] = {}
    for row, (id, cell) in enumerate(zip(ids, cells, strict=True)):
        if id.strip():
            rows = rows_by_id.setdefault(id.strip(), [])
            if actions[row] and cell.strip().lower() not in _NO_TIME:
                rows.append(row)
    row_groups = list(filter(None, rows_by_id.values()))
    unit = columns.time_unit or _find_header_unit(columns.time)
    times = parse_time_column(
        table,
        columns.time,
        row_groups,
        columns.dates,
        BREAK_SECONDS,
        _UNIT_SECONDS[unit or "seconds"],
    )
    remark = ""
    if row_groups and not re.search(r":|\d-", cells[row_groups[0][0]]):
        is_elapsed = times[row_groups[0][0]] < MIN_EPOCH_SECONDS
        if is_elapsed and not unit:
            _check_pace(times, row_groups, f"{table.source}, column {columns.time!r}")
        if is_elapsed and not columns.time_unit:
            remark = f"Times were read as {unit or 'seconds'}. If they are not, pass --time-unit."
    elif row_groups and columns.time_unit not in (None, "seconds"):
        remark = f"The times are clock times, so the unit {columns.time_unit} does not apply."
    seconds = times.tolist()
    attempts = [
        Attempt.from_events(id, [(seconds[row], problems[row], actions[row]) for row in rows])
        for id, rows in rows_by_id.items()
    ]
    return Log(attempts, len(table) - sum(map(len, attempts)), remark)


def _find_header_unit(header: str) -> str | None:
    """The unit in a header such as `time_ms`, `timeMs` or `Time (minutes)`."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", header)}
    return next((unit for unit, spellings in _UNIT_HEADERS.items() if words & spellings), None)


def _check_pace(times: Floats, row_groups: Sequence[Sequence[int]], location: str) -> None:
    """Reject times whose typical gaps, taken as seconds, are implausible for a student."""
    gaps = [gap for rows in row_groups if (gap := np.diff(np.sort(times[rows]))).any()]
    if len(gaps) < _MIN_ATTEMPT_COUNT:
        return
    mean_gap = np.median([gap.mean() for gap in gaps])
    median_gap = np.median([np.median(gap[gap > 0]) for gap in gaps])
    if mean_gap < _MIN_MEAN_GAP_SECONDS or median_gap > _MAX_MEDIAN_GAP_SECONDS:
        gap, unit = (mean_gap, "minutes") if mean_gap < 1 else (median_gap, "milliseconds")
        raise SmallclassError(
            f"{location}: events are typically {gap:,.2f} apart, which suggests {unit} and not "
            f"seconds. Pass --time-unit {unit}, or --time-unit seconds."
        )
