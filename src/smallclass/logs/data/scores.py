"""Join the scores to the attempts, by id."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.errors import SmallclassError, TooLargeError
from smallclass.evaluation.splits import link_groups
from smallclass.logs.config import LogsJob
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.data.diagnostics import find_attempt_notes
from smallclass.logs.data.events import read_log
from smallclass.tables import Table, TableSource, read_tables
from smallclass.tables.marks import is_unmarked, parse_mark_values
from smallclass.tables.numbers import parse_number_column
from smallclass.tables.table import normalize_header

MIN_ATTEMPTS, MIN_STUDENTS, MAX_ATTEMPTS = 20, 10, 50_000
_NAME = re.compile(r"[^\W\d_]{3}|[^\W\x00-\x7f]|[^\W\d_]{2} [^\W\d_]{2}")
_MAX_SCORE = 1e9
_WORD_SCORES = dict.fromkeys(("pass", "passed", "true", "yes", "correct"), 1.0) | dict.fromkeys(
    ("fail", "failed", "false", "no", "incorrect"), 0.0
)


@dataclass(frozen=True)
class ScoredAttempts:
    sources: list[str]
    recognised: list[str]
    attempts: list[Attempt]
    scores: Floats
    groups: Integers
    """The student index of each attempt."""
    name_ids: set[str]
    """The ids that look like names, which must reach neither the model nor the report."""
    pass_mark: float | None
    """The job's, or the higher score where there are only two."""
    notes: Counter[str]


def read_scored(
    job: LogsJob, events: TableSource | None, scores: TableSource | None
) -> ScoredAttempts:
    if events is None or scores is None:
        raise SmallclassError("Name both tables, as `events` and `scores` in a job file.")
    # Together, because an export of grades takes its attempts from the export of the log.
    tables = read_tables(
        [events, scores], [job.attempt, job.action, job.time, job.score], job.encoding
    )
    if len(tables) < 2:
        raise SmallclassError(f"{tables[0].source} is one export. Give a log, and then its scores.")
    log, table = read_log(tables[0], job), tables[1]
    ids = [cell.strip() for cell in table.get_column(job.attempt, "--attempt")]
    students = list(
        map(normalize_header, table.get_optional_column(job.student, "student", "--student"))
    )
    values = _parse_scores(table, job.score)
    notes = Counter(incomplete_event=log.skipped_row_count)
    rows = _index_scored_rows(table, ids, values)
    notes["repeated_score"] = sum(
        bool(i) and v is not None for i, v in zip(ids, values, strict=True)
    )
    notes["repeated_score"] -= len(rows)
    logged = {attempt.id: attempt for attempt in log.attempts if len(attempt)}
    # Spreadsheets change an id's case and zeros. Such ids match if the match is unique.
    event_ids, score_ids = (
        _index_by_normalized_id(logged.keys() - rows.keys()),
        _index_by_normalized_id(rows.keys() - logged.keys()),
    )
    rows |= {
        event_ids[key]: rows.pop(score_ids[key]) for key in event_ids.keys() & score_ids.keys()
    }
    joined = sorted(logged.keys() & rows.keys())
    notes["no_score"] = len(logged) - len(joined)
    notes["no_events"] = len((rows.keys() | {a.id for a in log.attempts}) - logged.keys())
    _check_count(len(joined), f"{tables[0].source} has {len(logged):,} attempts", table, len(rows))
    groups = link_groups([students[rows[id]] for id in joined])
    if groups.max() + 1 < MIN_STUDENTS:
        raise SmallclassError(
            f"{table.source} names {groups.max() + 1} students with events, and checking a model "
            f"needs {MIN_STUDENTS} or more."
        )
    score_values = np.array([values[rows[id]] for id in joined], dtype=float)
    if not np.ptp(score_values):
        raise SmallclassError(
            f"Every score in {table.source} is {score_values[0]:g}, so there is nothing to predict."
        )
    attempts = [logged[id] for id in joined]
    notes.update(note for attempt in attempts for note in find_attempt_notes(attempt))
    return ScoredAttempts(
        sources=[table.source for table in tables],
        recognised=list(filter(None, [*(table.recognised for table in tables), log.remark])),
        attempts=attempts,
        scores=score_values,
        groups=groups,
        name_ids=_find_name_ids([*students, *ids, *logged]),
        pass_mark=score_values.max()
        if job.pass_mark is None and len(set(score_values)) == 2
        else job.pass_mark,
        notes=+notes,
    )


def _find_name_ids(ids: Iterable[str]) -> set[str]:
    """An id such as `p7` names nobody, and may well be a problem's name too."""
    return {re.sub(r" ?\(\d+\)$", "", normalize_header(id)) for id in set(ids) if _NAME.search(id)}


def _parse_scores(table: Table, column: str) -> list[float | None]:
    """None stands for a blank, or for words such as "absent"."""
    cells = [normalize_header(cell) for cell in table.get_column(column, "--score")]
    distinct = dict.fromkeys(cells)
    numbers = {cell: float(value) for cell, value in parse_mark_values(distinct).items()}
    # Unlike a mark, a total can have a thousands separator.
    numbers |= parse_number_column(distinct, f"{table.source}, column {column!r}")
    for cell, row in zip(cells, table.numbers, strict=True):
        if (
            re.search(r"\d", cell)
            and not is_unmarked(cell)
            and not abs(numbers.get(cell, np.inf)) < _MAX_SCORE
        ):
            raise SmallclassError(
                f"{table.source}, row {row}: the score {cell[:40]!r} cannot be read. Write one "
                "number under a billion, such as 7.5, or leave it blank."
            )
    # Among graded scores, "fail" says too little to be counted as a zero.
    values = numbers | _WORD_SCORES if set(numbers.values()) <= {0, 1} else numbers
    return list(map(values.get, cells))


def _index_scored_rows(table: Table, ids: list[str], values: list[float | None]) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, (id, value) in enumerate(zip(ids, values, strict=True)):
        if id and value is not None and values[rows.setdefault(id, row)] != value:
            raise SmallclassError(
                f"{table.source}, rows {table.numbers[rows[id]]} and {table.numbers[row]}: one "
                "attempt has two different scores. Keep one, or give each attempt its own id."
            )
    return rows


def _index_by_normalized_id(ids: Iterable[str]) -> dict[str, str]:
    keys = {id: re.sub(r"^0+(?=\d)|(?<=\d)\.0$", "", normalize_header(id)) for id in ids}
    counts = Counter(keys.values())
    return {key: id for id, key in keys.items() if counts[key] == 1}


def _check_count(joined: int, logged: str, table: Table, scored: int) -> None:
    if joined < MIN_ATTEMPTS:
        raise SmallclassError(
            f"Training needs {MIN_ATTEMPTS} attempts with both events and a score, and there are "
            f"{joined}: {logged} and {table.source} has scores for {scored:,}. Check that both "
            "use the same attempt ids, and that scores are numbers, or pass and fail."
        )
    if joined > MAX_ATTEMPTS:
        raise TooLargeError(
            f"{joined:,} attempts have a score, and the limit for training is {MAX_ATTEMPTS:,}. "
            f"Keep a random sample of the rows in {table.source}."
        )
