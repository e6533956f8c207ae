"""Read an input file as answers: an LMS export, a row per answer, or a column per question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from smallclass.classification.data.labels import normalize_label
from smallclass.errors import SmallclassError, format_names
from smallclass.grading.config import Layout
from smallclass.grading.data.students import (
    find_identity_columns,
    find_student_key_columns,
    restore_identities,
)
from smallclass.store.manifest import compute_digest
from smallclass.tables import Table, read_table, read_tables
from smallclass.tables.export import ANSWER_COLUMN, Export, Item
from smallclass.tables.people import pseudonymize_table
from smallclass.tables.table import normalize_header
from smallclass.text.words import is_blank

_ANSWER_HEADERS = ("text", "answer", "response", "student answer", "student_answer", "answer text")
_MARK_WORD = r"(?:marks?|scores?|points|pts|grade|label)"
_METADATA = re.compile(
    rf"(?:total ?)?{_MARK_WORD}|total|timestamp|date|time|submitted|attempt|#|no\.?|year|"
    r"feedback|comments?|remarks?|notes?|"
    r"(?:start|completion|submission|last modified) (?:time|date)|"
    r"question|question_text|reference|"
)


class AnswerRow(NamedTuple):
    row_number: int
    student: str
    question: str
    text: str
    label: str
    """The mark that the file already has, or blank."""
    wording: str
    reference: str


@dataclass(frozen=True)
class Source:
    table: Table
    """The file as it is, names included."""
    layout: Layout
    """The columns that the user named."""
    shape: Literal["export", "row_per_answer", "column_per_question"]
    answer_columns: list[str]
    student_columns: list[str]
    answers: list[AnswerRow]

    @cached_property
    def digest(self) -> str:
        return compute_digest([self.table.columns, self.table.rows])

    @cached_property
    def rows_by_number(self) -> dict[int, list[str]]:
        return dict(zip(self.table.numbers, self.table.rows, strict=True))

    @cached_property
    def identity_columns(self) -> list[str]:
        detected = find_identity_columns(self.table, self.shape != "row_per_answer")
        headers = dict.fromkeys([*detected, *self.student_columns])
        return [header for header in headers if header not in self.answer_columns]

    def get_cells(self, row_number: int, headers: Sequence[str]) -> dict[str, str]:
        row = self.rows_by_number[row_number]
        return {header: row[self.table.columns.index(header)] for header in headers}


def read_sources(
    paths: Sequence[Path], layout: Layout, encoding: str | None = None
) -> tuple[list[Source], list[str]]:
    """The sources and the readers' remarks. Moodle's two reports become one source."""
    tables = read_tables(paths, [*(layout.text or ["text"]), layout.label or "label"], encoding)
    sources = [parse_source(table.sheet or table, layout) for table in tables]
    return sources, [table.recognised for table in tables if table.recognised]


def parse_source(table: Table, layout: Layout) -> Source:
    table = replace(table, source=table.name, recognised="")
    answer_columns = [_find_header(table, name, "--text") for name in layout.text]
    answer_table, named = read_table(table), Layout()
    shape: Literal["export", "row_per_answer", "column_per_question"] = "export"
    headers = (
        answer_table.get_optional_column(None, ANSWER_COLUMN, "") if answer_table.sheet else []
    )
    # An export is read as a plain sheet where --text names a column that its reader leaves out.
    if any(headers) and set(headers).issuperset(answer_columns):
        table = restore_identities(table, answer_table)
        answer_columns = answer_columns or list(dict.fromkeys(headers))
        answer_table = answer_table.take(i for i, h in enumerate(headers) if h in answer_columns)
    elif answer_table.sheet and not answer_columns:
        raise SmallclassError(f"{table.name} has no answers. {answer_table.advice}")
    else:
        answer_columns = answer_columns or _detect_answer_columns(table, layout)
        if _has_row_per_answer(table, layout, answer_columns):
            shape, named = "row_per_answer", layout.model_copy(update={"text": answer_columns})
            answer_table = _redact_signatures(table, named)
        else:
            shape = "column_per_question"
            answer_table = _unpivot_columns(table, layout, answer_columns)
    if layout.student:
        student_columns = [_find_header(table, layout.student, "--student")]
    else:
        identity_columns = find_identity_columns(table, shape != "row_per_answer")
        candidates = [header for header in identity_columns if header not in answer_columns]
        student_columns = find_student_key_columns(table, candidates)
    indices = [table.columns.index(header) for header in student_columns]
    students = {
        number: normalize_header(" ".join(row[index] for index in indices))
        for number, row in zip(table.numbers, table.rows, strict=True)
    }
    answers = _read_answers(answer_table, named, students)
    if all(is_blank(answer.text) for answer in answers):
        raise SmallclassError(f"{table.name} has no answers. Name their column with --text.")
    return Source(table, layout, shape, answer_columns, student_columns, answers)


def _find_header(table: Table, name: str, option: str) -> str:
    table.get_column(name, option)
    return next(h for h in table.columns if normalize_header(h) == normalize_header(name))


def _read_answers(table: Table, layout: Layout, students: dict[int, str]) -> list[AnswerRow]:
    columns = [
        table.numbers,
        table.get_optional_column(layout.question, "question", "--question"),
        table.get_column(layout.text[0] if layout.text else "text"),
        table.get_optional_column(layout.label, "label", "--label"),
        table.get_optional_column(layout.question_text, "question_text", "--question-text"),
        table.get_optional_column(layout.reference, "reference", "--reference"),
    ]
    return [
        AnswerRow(
            number,
            students[number],
            question.strip(),
            text,
            label.strip() if normalize_label(label) else "",
            wording.strip(),
            reference.strip(),
        )
        for number, question, text, label, wording, reference in zip(*columns, strict=True)
    ]


def _has_row_per_answer(table: Table, layout: Layout, answer_columns: Sequence[str]) -> bool:
    if len(answer_columns) > 1:
        return False
    is_generic = normalize_header(answer_columns[0]) in _ANSWER_HEADERS
    return (
        is_generic
        or bool(layout.question or layout.label)
        or "question" in table
        or "label" in table
    )


def _redact_signatures(table: Table, layout: Layout) -> Table:
    """Blank out a student's own name where it occurs in an answer."""
    retained = [*layout.text, layout.question, layout.label, layout.question_text, layout.reference]
    return pseudonymize_table(table, (), [name for name in retained if name])


def _find_mark_column(table: Table, title: str) -> int | None:
    """The index of a column such as `Q1 mark` or `Score (Q1)` for the question `Q1`."""
    name, gap = re.escape(normalize_header(title)), r"[ _:()\[\]-]*"
    pattern = re.compile(rf"(?:{name}{gap}{_MARK_WORD}|{_MARK_WORD}{gap}{name}){gap}")
    matches = (i for i, h in enumerate(table.columns) if pattern.fullmatch(normalize_header(h)))
    return next(matches, None)


def _detect_answer_columns(table: Table, layout: Layout) -> list[str]:
    for name in _ANSWER_HEADERS:
        if name in table:
            return [_find_header(table, name, "--text")]
    excluded = {*find_identity_columns(table, True), *layout.model_dump(exclude={"text"}).values()}
    excluded_names = {normalize_header(header) for header in excluded if header}
    mark_indices = {_find_mark_column(table, header) for header in table.columns if header}
    candidates = [
        header
        for index, header in enumerate(table.columns)
        if index not in mark_indices and (name := normalize_header(header)) not in excluded_names
        if not _METADATA.fullmatch(name) and any(row[index].strip() for row in table.rows)
    ]
    if not candidates or (len(candidates) > 1 and (layout.question or "question" in table)):
        raise SmallclassError(
            f"It is unclear which column of {table.name} has the answers: "
            f"{format_names(table.columns)}. Name it with --text."
        )
    return candidates


def _unpivot_columns(table: Table, layout: Layout, answer_columns: Sequence[str]) -> Table:
    items = [
        Item(header, index, _find_mark_column(table, header))
        for index, header in enumerate(table.columns)
        if header in answer_columns
    ]
    people = (
        [table.columns.index(_find_header(table, layout.student, "--student"))]
        if layout.student
        else []
    )
    return Export("a sheet with a column for each question", table, table, items, people).table(())
