import pytest
from grading.classes import build_gas_answers, build_rows, get_true_label, start_project
from support import run_cli

import smallclass
from smallclass.errors import SmallclassError
from smallclass.grading.export.gradebook import build_gradebook
from smallclass.grading.loop.predictor import ModelPredictor
from smallclass.grading.sheet import check_sheet_path, run_sheet_round
from smallclass.tables import Table, read_table, write_table


def edit_sheet(path, edit_row):
    write_table(
        Table.from_records(map(edit_row, read_table(path).to_records())), path, overwrite=True
    )


def start_sheet(tmp_path, *texts, name="sheet.csv", **options):
    project, path = start_project(tmp_path, build_rows(*texts), **options), tmp_path / name
    run_sheet_round(project, path, ModelPredictor())
    return project, path


def store_sheet(project, path):
    run_sheet_round(project, path, ModelPredictor())
    return build_gradebook(project.load_state(), "answers").get_column("label")


def test_a_class_goes_from_a_file_to_a_gradebook_and_a_model(tmp_path):
    rows = build_gas_answers()
    write_table(Table.from_records(rows), tmp_path / "answers.csv")
    command = ["grade", "answers.csv", "--project=quiz", "--sheet=next.xlsx", "--preset=instant"]
    while "Marking is finished" not in run_cli(*command, cwd=tmp_path).stdout:
        edit_sheet(tmp_path / "next.xlsx", lambda row: row | {"label": get_true_label(row["text"])})
    sheet = read_table(tmp_path / "next.xlsx")
    assert (sheet.columns[:4], sheet.rows) == (["question", "text", "count", "label"], [])
    run_cli("gradebook", "quiz", "--out", "marks.csv", cwd=tmp_path)
    marks = read_table(tmp_path / "marks.csv").to_records()
    assert [(row["student"], row["label"]) for row in marks] == [
        (row["student"], get_true_label(row["text"])) for row in rows
    ]
    assert {row["label_source"] for row in marks} == {"person", "model"}
    assert smallclass.load(tmp_path / "quiz/model").classify("oxygen, maybe")[0].label == "0"


def test_rows_that_were_left_blank_come_back(tmp_path):
    project, path = start_sheet(tmp_path, "one", "two", "One.")
    edit_sheet(path, lambda row: row | {"label": "1" * (row["count"] == "2"), "comment": "Why?"})
    assert store_sheet(project, path) == ["1", "", "1"]
    assert [(row["text"], row["comment"]) for row in read_table(path).to_records()] == [
        ("two", "Why?")
    ]


def test_a_bad_mark_leaves_the_sheet_unchanged_and_stores_the_others(tmp_path):
    project, path = start_sheet(tmp_path, "one", "two", scale="0,1")
    edit_sheet(path, lambda row: row | {"label": {"one": "1,0", "two": "11"}[row["text"]]})
    content = path.read_bytes()
    with pytest.raises(SmallclassError, match=r"row \d: '11' is not on the scale"):
        store_sheet(project, path)
    assert (path.read_bytes(), project.load_state().count_answers()) == (content, (1, 2))


def test_rows_are_found_after_a_spreadsheet_rewrites_their_text(tmp_path):
    project, path = start_sheet(tmp_path, "007", "7", "1/2")
    edits = {"007": ("7", "0"), "7": ("7", "1"), "1/2": ("2026-01-02", "2")}
    edit_sheet(
        path, lambda row: row | dict(zip(("text", "label"), edits[row["text"]], strict=True))
    )
    assert store_sheet(project, path) == ["0", "1", "2"]


def test_rows_are_found_without_ids_and_further_columns_are_archived(tmp_path):
    project, path = start_sheet(tmp_path, "one", "two")
    path.write_text("Label;Text;count;my notes\n1;two;1;ask Ada\n0;one;1;\n")
    assert store_sheet(project, path) == ["0", "1"]
    assert any("ask Ada" in copy.read_text() for copy in (project.directory / "sheets").iterdir())


def test_a_partly_sorted_sheet_is_refused(tmp_path):
    project, path = start_sheet(tmp_path, "one", "two")
    edit_sheet(
        path, lambda row: row | {"text": {"one": "two", "two": "one"}[row["text"]], "label": "1"}
    )
    with pytest.raises(SmallclassError, match="only some columns were sorted"):
        store_sheet(project, path)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_formulas_stay_text(tmp_path, name):
    project, path = start_sheet(tmp_path, "=1+1", "@SUM(A1)", name=name)
    assert set(read_table(path).get_column("text")) == {"=1+1", "@SUM(A1)"}
    assert b",=1+1" not in path.read_bytes()
    edit_sheet(path, lambda row: row | {"label": "0"})
    assert store_sheet(project, path) == ["0", "0"]


def test_a_file_that_is_not_a_sheet_is_never_replaced(tmp_path):
    project, path = start_sheet(tmp_path, "one")
    for content in ("name,grade\nAda,1\n", "text,label\nsomething else,\n"):
        path.write_text(content)
        with pytest.raises(SmallclassError, match="not a marking sheet"):
            store_sheet(project, path)
        assert path.read_text() == content
    with pytest.raises(SmallclassError, match="is the file of answers"):
        check_sheet_path(tmp_path / "answers.csv", [tmp_path / "answers.csv"])
