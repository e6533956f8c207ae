"""A project's marks as a table: per answer, per student, or for import into Moodle or Canvas."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from smallclass.classification.data.labels import parse_number
from smallclass.errors import SmallclassError
from smallclass.grading.config import GradebookFormat
from smallclass.grading.data.sources import AnswerRow, Source
from smallclass.grading.export.totals import (
    Attempt,
    collect_attempts,
    format_points,
    select_best_attempts,
)
from smallclass.grading.store.state import ProjectState
from smallclass.tables import Table
from smallclass.tables.table import normalize_header

_ADDED_COLUMNS = ("label", "label_source", "feedback")
_MOODLE_TOTAL = re.compile(r"[^\d/]+/ ?(\d+(?:[.,]\d+)?)")
_CANVAS_COLUMNS = {
    "ID": ("id",),
    "SIS User ID": ("sis_id", "sis user id", "student id", "student_id", "id number"),
    "SIS Login ID": ("sis login id", "username", "email", "e-mail", "email address"),
}


def build_gradebook(state: ProjectState, format: GradebookFormat, title: str = "") -> Table:
    """`title` names the assignment in an import file. An unfinished mark or total is blank."""
    if format == "answers":
        return _build_answer_table(state)
    attempts = collect_attempts(state)
    if format == "students":
        return _build_student_table(state, attempts)
    attempts = [attempt for attempt in select_best_attempts(attempts) if attempt.student]
    if not attempts:
        raise SmallclassError(
            f"The answers identify no student, so {format.title()} cannot import them."
        )
    title = title or PurePath(state.index.sources[0].table.name).stem
    if format == "moodle":
        return _build_moodle_table(state, attempts)
    return _build_canvas_table(attempts, title)


def _build_answer_table(state: ProjectState) -> Table:
    records, added_rows = [], []
    for source in state.index.sources:
        headers = _deduplicate_headers(source.table.columns)
        for answer in source.answers:
            records.append(_get_input_cells(source, headers, answer))
            card = state.index.get_card(answer)
            is_included = card.question in state.questions
            mark = state.get_answer_mark(answer) if is_included else ("", "excluded")
            added_rows.append([*(mark or ("", "unmarked")), state.comments.get(card, "")])
    table = Table.from_records(records, "the gradebook")
    # An input column named like ours is kept as NAME_previous, unless that would add nothing.
    redundant = {
        header
        for header in table.columns
        if (name := normalize_header(header)) in _ADDED_COLUMNS
        for index in [_ADDED_COLUMNS.index(name)]
        if all(
            r.get(header, "") in ("", row[index])
            for r, row in zip(records, added_rows, strict=True)
        )
    }
    if redundant:
        records = [{h: cell for h, cell in r.items() if h not in redundant} for r in records]
        table = Table.from_records(records, "the gradebook")
    return table.with_columns(dict(zip(_ADDED_COLUMNS, zip(*added_rows, strict=True), strict=True)))


def _get_input_cells(source: Source, headers: Sequence[str], answer: AnswerRow) -> dict[str, str]:
    if source.shape == "row_per_answer":
        return dict(zip(headers, source.rows_by_number[answer.row_number], strict=True))
    identity = source.get_cells(answer.row_number, source.identity_columns)
    return {
        "row": str(answer.row_number),
        **identity,
        "question": answer.question,
        "text": answer.text,
    }


def _deduplicate_headers(headers: Sequence[str]) -> list[str]:
    return [
        f"{header} ({index + 1})" if header in headers[:index] else header
        for index, header in enumerate(headers)
    ]


def _build_student_table(state: ProjectState, attempts: Sequence[Attempt]) -> Table:
    table = Table.from_records((attempt.identity for attempt in attempts), "the gradebook")
    marks = {
        name or "label": [a.labels.get(name, "") for a in attempts] for name in state.questions
    }
    return table.with_columns(marks).with_columns(
        {
            "total": [format_points(attempt.total) for attempt in attempts],
            "out_of": [format_points(attempt.max_points) for attempt in attempts],
            "unmarked": [str(attempt.unmarked_count) for attempt in attempts],
            "feedback": [attempt.feedback for attempt in attempts],
        }
    )


def _build_moodle_table(state: ProjectState, attempts: Sequence[Attempt]) -> Table:
    table = Table.from_records((attempt.identity for attempt in attempts), "the gradebook")
    columns = {"Total": [format_points(attempt.total) for attempt in attempts]}
    source = state.index.sources[0]
    matches = map(_MOODLE_TOTAL.fullmatch, source.table.columns if source.shape == "export" else ())
    # Moodle rescales a quiz's points to its maximum grade, which the report's header states.
    if (match := next(filter(None, matches), None)) and all(a.max_points for a in attempts):
        max_grade = float(parse_number(match[1]) or 0)
        columns[match[0]] = [
            "" if a.total is None else format_points(a.total * max_grade / (a.max_points or 1))
            for a in attempts
        ]
    return table.with_columns(columns | {"Feedback": [attempt.feedback for attempt in attempts]})


def _build_canvas_table(attempts: Sequence[Attempt], title: str) -> Table:
    identities = [{normalize_header(h): cell for h, cell in a.identity.items()} for a in attempts]
    id_columns = {
        header: [next(filter(None, map(identity.get, names)), "") for identity in identities]
        for header, names in _CANVAS_COLUMNS.items()
    }
    if not any(any(cells) for cells in id_columns.values()):
        raise SmallclassError(
            "Canvas needs each student's id, in a column named `id`, `sis_id` or `email`. "
            "Its Student Analysis report has one. `--format students` works without."
        )
    if all(id_columns["ID"]):
        id_columns = {"ID": id_columns["ID"]}
    columns = {
        "Student": [attempt.name for attempt in attempts],
        **id_columns,
        "Section": [identity.get("section", "") for identity in identities],
    }
    totals = [format_points(attempt.total) for attempt in attempts]
    rows = [list(row) for row in zip(*columns.values(), totals, strict=True)]
    if all(attempt.max_points for attempt in attempts):
        max_points = format_points(max(attempt.max_points or 0 for attempt in attempts))
        rows.insert(0, ["Points Possible", *[""] * (len(columns) - 1), max_points])
    return Table("the gradebook", [*columns, title], rows, list(range(1, len(rows) + 1)))
