"""Moodle's logs, split into quiz attempts, and the scores for those from a quiz report."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from smallclass.errors import SmallclassError
from smallclass.tables import Table
from smallclass.tables.table import normalize_header
from smallclass.text.words import split_words
from smallclass_lms.moodle import Report, clean_mark
from smallclass_lms.times import MINUTES_PER_DAY, parse_minutes, parse_times

if TYPE_CHECKING:
    from smallclass.arrays import Floats

_COLUMN_INDICES = {
    "time": 0,
    "user full name": 1,
    "affected user": 2,
    "event name": 5,
    "description": 6,
}
_COLUMN_COUNT = 9
# Descriptions are in English whatever the site's language.
_ATTEMPT = re.compile(r"attempt with id '([^']+)'")
_QUIZ = re.compile(r"course module id '([^']+)'")
_END_EVENT = re.compile(r"submitted|abandoned")
_POST_SUBMISSION_EVENT = re.compile(r"review|graded|deleted")


@dataclass
class _Attempt:
    user: str
    quiz: str = ""
    rows: list[int] = field(default_factory=list)
    start: int | None = None
    """The minute, if the log reaches back that far."""
    ended: bool = False
    id: str = ""


def read_logs(tables: list[Table]) -> list[Table]:
    """A log becomes attempt, action and time, and a quiz report read with it becomes scores."""
    logs = {
        index: _read_events(t, indices)
        for index, t in enumerate(tables)
        if (indices := _find_column_indices(t))
    }
    attempts = [attempt for _, log_attempts in logs.values() for attempt in log_attempts]
    converted = []
    for index, table in enumerate(tables):
        report = Report.from_sheet(table) if logs and not table.recognised else None
        converted.append(
            logs[index][0] if index in logs else _read_scores(report, attempts) if report else table
        )
    return converted


def _find_column_indices(table: Table) -> list[int]:
    headers = list(map(normalize_header, table.columns))
    if all(name in headers for name in _COLUMN_INDICES):
        return list(map(headers.index, _COLUMN_INDICES))
    # A log of the whole site has the course in front.
    offset = len(headers) - _COLUMN_COUNT
    indices = [index + offset for index in _COLUMN_INDICES.values()]
    matches = (row[indices[-1]].startswith("The user with id") for row in table.rows[:20])
    return indices if offset in (0, 1) and any(matches) else []


def _read_events(table: Table, indices: Sequence[int]) -> tuple[Table, list[_Attempt]]:
    users, affected, actions, descriptions = (
        [row[index].strip() for row in table.rows] for index in indices[1:]
    )
    rows = [row for row, user in enumerate(users) if user not in ("", "-") and actions[row]]
    if not rows:
        raise SmallclassError(f"{table.source} is a Moodle log with no events of any user.")
    times = dict(
        zip(rows, _parse_seconds(table.take(rows), table.columns[indices[0]]), strict=True)
    )
    by_user = defaultdict(list)
    for row in sorted(
        rows[:: -1 if times[rows[0]] >= times[rows[-1]] else 1], key=times.__getitem__
    ):
        by_user[users[row]].append(row)
    self_descriptions = [
        text if affected_user in ("", "-", user) else ""
        for text, affected_user, user in zip(descriptions, affected, users, strict=True)
    ]
    attempts = [
        a
        for user, rows in by_user.items()
        for a in _split_attempts(user, rows, self_descriptions, times)
    ]
    attempts = attempts or [_Attempt(user, rows=rows) for user, rows in by_user.items()]
    counts, ordinals = Counter(attempt.user for attempt in attempts), Counter[str]()
    events, numbers = [], []
    for attempt in attempts:
        ordinals[user := attempt.user] += 1
        attempt.id = user if counts[user] == 1 else f"{user} ({ordinals[user]})"
        for row in attempt.rows:
            time = datetime.fromtimestamp(times[row], UTC).replace(tzinfo=None).isoformat(" ")
            events.append([attempt.id, actions[row], time])
            numbers.append(table.numbers[row])
    summary = (
        f"Read {table.name} as a Moodle log: {len(events):,} events in {len(attempts):,} attempts."
    )
    if skipped_count := len(table) - len(events):
        summary += f" Events that lead up to no attempt are left out: {skipped_count:,}."
    return Table(table.source, ["attempt", "action", "time"], events, numbers, summary), attempts


def _parse_seconds(table: Table, column: str) -> list[float]:
    """Moodle writes the day first, except in US English. The right parse is sorted."""

    def count_inversions(times: Floats) -> int:
        return int(min((times[1:] > times[:-1]).sum(), (times[1:] < times[:-1]).sum()))

    return list(min(parse_times(table, column), key=count_inversions).tolist())


def _split_attempts(
    user: str, rows: list[int], descriptions: list[str], times: dict[int, float]
) -> list[_Attempt]:
    """An attempt has its student's events from the previous attempt up to its submission.
    Later events may depend on the score."""
    attempts: dict[str, _Attempt] = {}
    current, pending_rows = None, []
    for row in rows:
        match = _ATTEMPT.search(descriptions[row])
        if match and not _POST_SUBMISSION_EVENT.search(descriptions[row]):
            quiz = _QUIZ.search(descriptions[row])
            current = attempts.setdefault(match[1], _Attempt(user, quiz[1] if quiz else ""))
            if "started" in descriptions[row]:
                current.start = int(times[row] // 60)
        pending_rows.append(row)
        if current and not current.ended:
            current.rows += pending_rows
            current.ended, pending_rows = bool(match and _END_EVENT.search(descriptions[row])), []
    return list(attempts.values())


def _read_scores(report: Report, attempts: Sequence[_Attempt]) -> Table:
    table = report.attempts
    if report.total_index is None:
        raise SmallclassError(f"{table.source} has no total, which is headed like Grade/10.00.")
    attempts_by_name = defaultdict(list)
    for attempt in attempts:
        attempts_by_name[tuple(sorted(split_words(attempt.user)))].append(attempt)
    names = [tuple(sorted(split_words(report.get_student_name(row)))) for row in table.rows]
    starts, counts = parse_minutes([row[report.start_index] for row in table.rows]), Counter(names)
    is_single_quiz = len({attempt.quiz for attempt in attempts} - {""}) <= 1
    rows, students, join_counts = [], dict[str, int](), Counter[str]()
    for row, name in zip(table.rows, names, strict=True):
        matches = [
            a
            for a in attempts_by_name[name]
            if _has_start_minute(a, starts.get(row[report.start_index], set()))
        ]
        join_key = "student and start time"
        if not matches and is_single_quiz and counts[name] == 1:
            matches, join_key = attempts_by_name[name], "student alone"
        if len(matches) == 1:
            join_counts[join_key] += 1
            student = students.setdefault(" ".join(name), len(students) + 1)
            rows.append([matches[0].id, clean_mark(row[report.total_index]), str(student)])
        else:
            join_counts["nothing, and left out"] += 1
            rows.append(["", "", ""])
    joins = "; ".join(f"by {join_key}: {count:,}" for join_key, count in join_counts.items())
    summary = f"Read {table.name} as Moodle grades. Attempts matched to the log {joins or 'none'}."
    return Table(table.source, ["attempt", "score", "student"], rows, table.numbers, summary)


def _has_start_minute(attempt: _Attempt, candidate_minutes: set[int]) -> bool:
    """The event is written a moment after the attempt, which may be in the next minute."""
    start_minutes = [] if attempt.start is None else [attempt.start, attempt.start - 1]
    return any(
        minute in candidate_minutes or minute % MINUTES_PER_DAY in candidate_minutes
        for minute in start_minutes
    )
