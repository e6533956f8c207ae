"""Moodle's report options and quirks."""

import pytest
from tables.exports import (
    PLANT,
    PUDDLE,
    build_moodle_grades,
    build_moodle_responses,
    build_students,
    save_csv,
)

from smallclass.classification.columns import Columns
from smallclass.classification.data.reviewed_rows import combine_tables
from smallclass.tables import Table, read_table, read_tables, write_table

STUDENTS = build_students(4)
EMAIL, STATE, TOTAL, FIRST_RESPONSE, SECOND_RESPONSE = 3, 4, 8, 10, 13


@pytest.fixture
def responses():
    return build_moodle_responses(STUDENTS)


@pytest.fixture
def grades():
    return build_moodle_grades(STUDENTS)


@pytest.fixture
def read_reports(tmp_path):
    def read(*reports):
        paths = [save_csv(tmp_path / f"{index}.csv", rows) for index, rows in enumerate(reports)]
        return read_tables(paths, ["text", "label"])[0]

    return read


def get_marks(table):
    return list(zip(table.get_column("text"), table.get_column("label"), strict=True))


def replace_cells(row, cells):
    return [cells.get(index, cell) for index, cell in enumerate(row)]


def test_all_tries_report_gives_the_mark_to_each_questions_last_try(
    read_reports, responses, grades
):
    tries = [responses[0]]
    for row in responses[1:]:
        tries.append(replace_cells(row, {STATE: "", TOTAL: "", FIRST_RESPONSE: "a first guess"}))
        tries.append(replace_cells(row, {EMAIL: "", SECOND_RESPONSE: ""}))
    assert get_marks(read_reports(tries, grades)) == get_marks(read_reports(responses, grades))


def test_first_try_report_leaves_superseded_answers_unmarked(read_reports, responses, grades):
    responses[1] = replace_cells(responses[1], {STATE: "", TOTAL: ""})
    table = read_reports(responses, grades)
    assert [bool(label) for label in table.get_column("label")[:4]] == [False, False, True, True]


@pytest.mark.parametrize("slots", [("2a", "2b"), ("3.1", "3.10"), ("A", "Part 1")])
def test_question_numbers_are_free_text(read_reports, responses, grades, slots):
    expected = get_marks(read_reports(responses, grades))
    prefixes = ("Question", "Response", "Right answer")
    responses[0][9:] = [f"{prefix} {slot}" for slot in slots for prefix in prefixes]
    grades[0][9:] = [f"Q. {slot} /2.00" for slot in slots]
    table = read_reports(responses, grades)
    assert get_marks(table) == expected
    assert table.get_column("question_text")[:2] == [PUDDLE, PLANT]


def test_report_without_question_text_says_how_to_download_it(read_reports, responses, grades):
    assert "question text" not in read_reports(responses, grades).recognised
    rows = [[*row[:9], row[FIRST_RESPONSE], row[SECOND_RESPONSE]] for row in responses]
    assert '"question text" ticked' in read_reports(rows, grades).recognised


def test_columns_that_look_like_questions_are_reported(read_reports, responses, grades):
    rows = [[*row, "some text", "1"] for row in responses]
    rows[0][-2:] = "Why is ice slippery?", "Response 1_predicted"
    grades[0][-1] = "Q. 7 /2.00"
    remarks = read_reports(rows, grades).recognised
    assert "2 questions" in remarks
    assert "Not read as questions: 'Why is ice slippery?', 'Q. 7 /2.00'." in remarks
    assert "no column of marks for 'Question 2'" in remarks


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_escaped_cells_are_read_as_typed(tmp_path, responses, grades, suffix):
    responses[1][FIRST_RESPONSE], responses[1][SECOND_RESPONSE] = "'=mc2", "'-5"
    grades[-2][-1] = "'-0.50"
    paths = [tmp_path / f"{name}{suffix}" for name in ("responses", "grades")]
    for path, rows in zip(paths, (responses, grades), strict=True):
        if suffix == ".csv":
            save_csv(path, rows)
        else:
            write_table(Table("", rows[0], rows[1:], []), path)
    (table,) = read_tables(paths)
    assert table.get_column("text")[:2] == ["=mc2", "-5"]
    assert table.get_column("label")[1] == "-0.50"


def test_sheet_written_from_an_export_is_an_ordinary_table(tmp_path, read_reports, responses):
    sheet = read_reports(responses).with_columns({"label": ["1"] * 8, "Reviewer 1": ["ok"] * 8})
    write_table(sheet, tmp_path / "sheet.csv")
    table = read_table(tmp_path / "sheet.csv", ["text", "label"])
    assert (table.recognised, table.rows) == ("", sheet.rows)


def test_exports_are_combined_by_wording(read_reports, responses):
    reordered = [responses[0], *([*row[:9], *row[12:], *row[9:12]] for row in responses[1:])]
    changed = [
        responses[0],
        *(replace_cells(row, {9: "Why is ice cold?"}) for row in responses[1:]),
    ]
    tables = [read_reports(rows) for rows in (responses, reordered, changed)]
    table, _ = combine_tables(tables, Columns(label=["reference"]))
    assert set(
        zip(table.get_column("question"), table.get_column("question_text"), strict=True)
    ) == {
        ("Question 1", PUDDLE),
        ("Question 2", PLANT),
        ("Question 1: Why is ice cold?", "Why is ice cold?"),
    }
