"""Join Moodle's Responses report to its Grades report, on the student and the start time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from smallclass.errors import SmallclassError
from smallclass.tables import Table
from smallclass.tables.marks import parse_mark
from smallclass.tables.table import normalize_header
from smallclass.text.words import normalize_text
from smallclass_lms.moodle import Report, parse_export
from smallclass_lms.times import MINUTES_PER_DAY, parse_minutes


def join_reports(tables: list[Table], expected: Sequence[str]) -> list[Table]:
    """Merge each Grades report into the Responses report whose attempts it matches."""
    reports = [None if table.recognised else Report.from_sheet(table) for table in tables]
    grades = [r for r in reports if r and r.mark_indices and not r.text_indices]
    if not grades or not any(report and report.text_indices for report in reports):
        return tables
    joined, used_indices = [], set()
    for table, report in zip(tables, reports, strict=True):
        if report and report.text_indices and not report.mark_indices:
            matches = [_match_rows(report, candidate) for candidate in grades]
            best_index = max(range(len(grades)), key=lambda index: len(matches[index]))
            used_indices.add(best_index)
            joined.append(_join_marks(report, grades[best_index], matches[best_index], expected))
        elif report not in grades:
            joined.append(table)
    for index in set(range(len(grades))) - used_indices:
        raise _build_mismatch_error(grades[index].sheet, "the Responses report")
    return joined


def _build_mismatch_error(sheet: Table, other_source: str) -> SmallclassError:
    return SmallclassError(
        f"No attempt in {sheet.source} has the same student and start time in {other_source}. "
        "Download both reports from the same quiz."
    )


def _join_marks(
    responses: Report, grades: Report, grade_rows: dict[int, list[str]], expected: Sequence[str]
) -> Table:
    if not grade_rows:
        raise _build_mismatch_error(responses.sheet, grades.sheet.source)
    attempts = responses.attempts
    # A "First try" report holds answers that the student changed before they were marked.
    early_tries = {
        number
        for number, row in zip(attempts.numbers, attempts.rows, strict=True)
        if responses.is_early_try(row)
    }
    marks = {
        grades.sheet.columns[index]: {
            number: row[index] for number, row in grade_rows.items() if number not in early_tries
        }
        for index in grades.mark_indices.values()
    }
    export = parse_export(responses.sheet.with_cells(marks))
    assert export is not None
    remarks = [f"The marks are from {grades.sheet.name}."]
    for report, outcome in ((responses, "stay unmarked"), (grades, "are left out")):
        if (unmatched_count := len(report.attempts) - len(grade_rows)) > 0:
            remarks.append(f"Attempts only in {report.sheet.name} {outcome}: {unmatched_count}.")
    if early_tries:
        remarks.append(f"Attempts without their last try stay unmarked: {len(early_tries)}.")
    return replace(export, remarks=[*remarks, *export.remarks]).table(expected)


def _match_rows(responses: Report, grades: Report) -> dict[int, list[str]]:
    """The row of `grades` for each row number of `responses`."""
    attempts, graded = responses.attempts, grades.attempts
    key_columns = _find_key_columns(responses, grades)
    rows_by_student = defaultdict(list)
    for student, row in zip(_build_student_keys(graded, key_columns), graded.rows, strict=True):
        rows_by_student[student].append(row)
    response_minutes = parse_minutes([row[responses.start_index] for row in attempts.rows])
    grade_minutes = parse_minutes([row[grades.start_index] for row in graded.rows])

    def is_same_time(response_time: str, grade_time: str) -> bool:
        # A small number is a time of day, which alone does not show that it is the same quiz.
        common = response_minutes.get(response_time, set()) & grade_minutes.get(grade_time, set())
        is_same_text = normalize_header(response_time) == normalize_header(grade_time)
        return is_same_text or max(common, default=0) > MINUTES_PER_DAY

    grade_rows = {}
    students = _build_student_keys(attempts, key_columns)
    for student, number, row in zip(students, attempts.numbers, attempts.rows, strict=True):
        start = row[responses.start_index]
        matches = [
            m for m in rows_by_student[student] if is_same_time(start, m[grades.start_index])
        ]
        if len(matches) > 1 and responses.total_index and grades.total_index:
            total = parse_mark(row[responses.total_index])
            matches = [match for match in matches if parse_mark(match[grades.total_index]) == total]
        if len({tuple(match[i] for i in grades.mark_indices.values()) for match in matches}) > 1:
            raise SmallclassError(
                f"{attempts.source}, row {number}: {len(matches)} attempts in {graded.source} have "
                "this student, start time and total, so its marks are ambiguous. Delete the row."
            )
        if matches:
            grade_rows[number] = matches[0]
    return grade_rows


def _find_key_columns(responses: Report, grades: Report) -> list[str]:
    grade_headers = {normalize_header(grades.sheet.columns[i]) for i in grades.personal_indices}
    headers = [responses.sheet.columns[index] for index in responses.personal_indices]
    shared = [header for header in headers if normalize_header(header) in grade_headers]
    # An address is sufficient, and is unaffected by a change of name or a wrong encoding.
    return [
        h for h in shared if all("@" in cell for cell in responses.attempts.get_column(h))
    ] or shared


def _build_student_keys(attempts: Table, key_columns: Sequence[str]) -> list[tuple[str, ...]]:
    # Excel strips an id's leading zeros in whichever file it has saved.
    columns = [
        [normalize_text(cell).lstrip("0") for cell in attempts.get_column(name)]
        for name in key_columns
    ]
    return [tuple(column[index] for column in columns) for index in range(len(attempts))]
