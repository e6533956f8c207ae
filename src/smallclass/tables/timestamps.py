"""Read a column of times as seconds. Only the differences within an attempt matter."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Literal

import numpy as np
from dateutil import parser

from smallclass.arrays import Floats
from smallclass.errors import SmallclassError
from smallclass.tables import Table
from smallclass.tables.numbers import parse_number_column

DateOrder = Literal["day-first", "month-first"]

_CLOCK = re.compile(
    r"(?<![\d:])(\d{1,4}):([0-5]\d)(?::([0-6]\d))?([.,]\d+)?(?:\s*([ap])\.?\s?m\b\.?)?",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)(?!\d)")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MAX_LENGTH = 80
_MIN_EPOCH_MILLISECONDS = 1e11
"""As seconds since 1970, this would be the year 5138."""
MIN_EPOCH_SECONDS = _MIN_EPOCH_MILLISECONDS / 1000
"""A larger time counts from 1970, and not from the start of an attempt."""
_MAX_TIME = 1e14
_SPREADSHEET_DAYS = (30_000, 70_000)


def parse_time_column(
    table: Table,
    column: str,
    attempts: Sequence[Sequence[int]],
    dates: DateOrder | None,
    max_gap_seconds: float,
    unit_seconds: float = 1,
) -> Floats:
    """Each row's time in seconds. `attempts` lists the row indices to read, by attempt.

    A plain number counts units of `unit_seconds`.
    """
    cells = [cell.strip() for cell in table.get_column(column, "--time")]
    used_rows = [row for rows in attempts for row in rows]

    def build_error(row: int, cause: str) -> SmallclassError:
        location = f"{table.source}, row {table.numbers[row]}"
        return SmallclassError(f"{location}: the time {cells[row][:_MAX_LENGTH]!r} {cause}")

    distinct = dict.fromkeys(cells[row] for row in used_rows)
    numbers = parse_number_column(distinct, f"{table.source}, column {column!r}")
    candidates = []
    for order in [dates] if dates else ["day-first", "month-first"]:
        parse, seconds_by_cell = _build_time_parser(order), {}
        for cell in distinct:
            is_number = cell in numbers
            seconds_by_cell[cell] = (
                _convert_to_seconds(numbers[cell] * unit_seconds) if is_number else parse(cell)
            )
            if math.isnan(seconds_by_cell[cell]):
                break
        candidates.append(np.array([seconds_by_cell.get(cell, np.nan) for cell in cells]))
        if not any(":" in cell and _YEAR_LAST.search(cell[:_MAX_LENGTH]) for cell in distinct):
            break
    candidates.sort(key=lambda candidate: np.isnan(candidate[used_rows]).sum())
    times = candidates[0]
    for row in (row for row in used_rows if np.isnan(times[row])):
        raise build_error(
            row,
            "cannot be read. Write seconds (95.5), hours:minutes:seconds (0:01:35) or a date "
            "with a time of day (2025-03-31 09:01:35), with days and months in one order.",
        )
    if used_rows and all(map(_DAY.fullmatch, distinct)):
        raise build_error(
            used_rows[0], "has no time of day, and nor has any other. Export them with it."
        )
    alternative = candidates[-1] if np.isfinite(candidates[-1][used_rows]).all() else times
    for rows in attempts:
        has_date = times[rows] > MIN_EPOCH_SECONDS
        if has_date.any() and not has_date.all():
            raise build_error(
                rows[int(np.argmax(has_date != has_date[0]))],
                "is not of the same kind as the rest of its attempt. Give all of them a date, or "
                "none.",
            )
        if alternative is not times and not np.allclose(
            _summarize_sequence(times[rows], max_gap_seconds),
            _summarize_sequence(alternative[rows], max_gap_seconds),
        ):
            raise build_error(
                rows[-1],
                "may have the day or the month first, and that changes its attempt. Pass --dates "
                "day-first or --dates month-first, or write dates as 2025-03-31.",
            )
    if used_rows and len(numbers) == len(distinct) and _are_day_serials(times, attempts):
        raise build_error(
            used_rows[0],
            "looks like a spreadsheet's count of days. Format the column as date and time, with "
            "seconds, and save it again.",
        )
    return times


def _convert_to_seconds(number: float) -> float:
    if abs(number) >= _MAX_TIME:
        return np.nan
    return number / 1000 if number > _MIN_EPOCH_MILLISECONDS else number


def _summarize_sequence(times: Floats, max_gap_seconds: float) -> Floats:
    """All that a model learns from times: the order of events, and the gaps up to a break."""
    order = np.argsort(times, kind="stable")
    return np.concatenate([order, np.minimum(np.diff(times[order]), max_gap_seconds + 1)])


def _are_day_serials(times: Floats, attempts: Sequence[Sequence[int]]) -> bool:
    first, last = _SPREADSHEET_DAYS
    if not all(first < times[rows].min() <= times[rows].max() < last for rows in attempts):
        return False
    gaps = np.concatenate([[], *(np.diff(np.unique(times[rows])) for rows in attempts)])
    return bool(len(gaps) and np.median(gaps) < 0.01)


def _build_time_parser(order: str) -> Callable[[str], float]:
    """Reads a timestamp or a clock, or gives NaN. dateutil is slow, so dates are cached."""

    @cache
    def parse_date(text: str) -> float:
        if numeric := _YEAR_LAST.search(text):
            first, second, year = numeric.groups()
            day, month = (first, second) if order == "day-first" else (second, first)
            if int(month) > 12:  # dateutil would swap the day and the month
                return np.nan
            text = text.replace(numeric[0], f"{month}/{day}/{year}")
        with suppress(ValueError, OverflowError):
            # Parts that the text lacks are taken from the default, and so differ between the two.
            first_parse, second_parse = (
                parser.parse(
                    text, default=datetime(2000, index, index), tzinfos=lambda _, offset: offset
                )
                for index in (1, 3)
            )
            return _convert_to_timestamp(first_parse) if first_parse == second_parse else np.nan
        return np.nan

    def parse_time(cell: str) -> float:
        clock = _CLOCK.search(cell) if len(cell) <= _MAX_LENGTH else None
        if not clock:
            # A workbook gives midnight as a bare date.
            return parse_date(cell) if _DAY.fullmatch(cell) else np.nan
        hours, minutes, seconds, fraction, meridiem = clock.groups()
        is_clock_only = clock[0] == cell
        if not seconds and fraction and is_clock_only:
            hours, minutes, seconds = "0", hours, minutes
        elif not seconds and (fraction or (is_clock_only and not meridiem)):
            return np.nan  # 12:30 may be hours and minutes, or minutes and seconds
        hour = int(hours) % 12 + 12 * (meridiem.lower() == "p") if meridiem else int(hours)
        second = float((seconds or "0") + (fraction or "").replace(",", "."))
        day = (
            0
            if is_clock_only
            else parse_date(f"{cell[: clock.start()]}00:00:00{cell[clock.end() :]}")
        )
        return day + 3600 * hour + 60 * int(minutes) + second

    return parse_time


def _convert_to_timestamp(value: datetime) -> float:
    return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
