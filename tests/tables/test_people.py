"""Students' names in tables and exports."""

import pytest
from tables.exports import build_canvas_rows, build_students, save_csv

from smallclass.classification.columns import Columns
from smallclass.classification.data.dataset import read_dataset
from smallclass.classification.data.reviewed_rows import combine_tables
from smallclass.tables import Table, read_table
from smallclass.tables.people import list_personal_names


@pytest.mark.parametrize(
    "header",
    [
        "Student name",
        "student_name",
        "StudentName",
        "Pupil",
        "Name of student",
        "ADI SOYADI",
        "שם מלא",
    ],
)
def test_names_reach_the_question_whole(header):
    table = Table.from_records([{header: "Wu, Bo", "text": "It melts", "label": "1"}])
    assert read_dataset(table, Columns()).questions[0].private == ["Wu, Bo"]


def test_split_name_is_also_listed_whole():
    record = {"First name": "Bo", "Last name": "Wu", "To": "bw@school.example", "Class": "7b"}
    names = list_personal_names(Table.from_records([record]))
    assert names == ["Bo", "Bo Wu", "Wu", "bw@school.example"]


def test_column_of_answers_is_never_taken_for_names():
    table = Table.from_records([{"name": "Oxygen", "label": "1"}])
    assert read_dataset(table, Columns(text="name")).questions[0].private == []


@pytest.mark.parametrize(
    ("name", "signature"),
    [("Wu, Bo", "bo wu"), ("Iñigo Núñez", "INIGO NUNEZ"), ("Ada Mae Rose", "Ada Rose")],
)
def test_export_blanks_signatures_and_keeps_names_for_redaction(tmp_path, name, signature):
    rows = build_canvas_rows(build_students(3))
    rows[1][0], rows[1][7] = name, f"The level rose. {signature}"
    table = read_table(save_csv(tmp_path / "a.csv", rows))
    assert table.get_column("text")[0].strip() == "The level rose."
    combined, _ = combine_tables([table, table], Columns())
    assert name in read_dataset(combined, Columns()).questions[0].private
