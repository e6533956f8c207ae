import pytest
from grading.classes import build_rows, record_marks, start_project
from tables import exports

from smallclass.errors import SmallclassError
from smallclass.grading.export.gradebook import build_gradebook

STUDENTS = exports.build_students(3)


def start_export(tmp_path, rows):
    exports.save_csv(tmp_path / "quiz.csv", rows)
    return start_project(tmp_path, tmp_path / "quiz.csv", scale="0,1,2")


def test_moodle_gets_totals_on_both_scales_and_a_blank_where_unfinished(tmp_path):
    rows = exports.build_moodle_responses(STUDENTS)
    rows[0] = ["Grade/10.00" if header.startswith("Grade/") else header for header in rows[0]]
    project = start_export(tmp_path, rows)
    first, second, third = (student["answers"] for student in STUDENTS)
    record_marks(project, {first[0]: "1"}, comment="Name the process.")
    record_marks(project, {first[1]: "2", second[0]: "0", second[1]: "0", third[0]: "2"})
    table = build_gradebook(project.load_state(), "moodle")
    assert table.get_column("Email address") == [student["email"] for student in STUDENTS]
    assert (table.get_column("Total"), table.get_column("Grade/10.00")) == (
        ["3", "0", ""],
        ["7.5", "0", ""],
    )
    assert table.get_column("Feedback") == ["Question 1: Name the process.", "", ""]
    assert build_gradebook(project.load_state(), "students").get_column("unmarked") == [
        "0",
        "0",
        "1",
    ]


def test_moodles_all_tries_report_keeps_each_students_address(tmp_path):
    header, *attempts = exports.build_moodle_responses(STUDENTS)
    rows = [header]
    for attempt in attempts:
        first_try, last_try = list(attempt), list(attempt)
        first_try[4] = first_try[8] = last_try[3] = ""
        rows += [first_try, last_try]
    table = build_gradebook(start_export(tmp_path, rows).load_state(), "moodle")
    assert table.get_column("Email address") == [student["email"] for student in STUDENTS]


def test_canvas_gets_its_own_header_and_ids(tmp_path):
    project = start_export(tmp_path, exports.build_canvas_rows(STUDENTS))
    table = build_gradebook(project.load_state(), "canvas", "Plants (42)")
    assert table.columns == ["Student", "ID", "Section", "Plants (42)"]
    assert table.rows[:2] == [
        ["Points Possible", "", "", "4"],
        [exports.format_name(STUDENTS[0]), "500", "7b", str(sum(map(int, STUDENTS[0]["marks"])))],
    ]
    assert table.rows[-1][-1] == ""


def test_an_import_file_has_each_students_highest_attempt(tmp_path):
    attempts = [
        ("a@x.example", "one"),
        ("b@x.example", "two"),
        ("a@x.example", "two"),
        ("b@x.example", "new"),
    ]
    project = start_project(tmp_path, [{"email": e, "text": t} for e, t in attempts], scale="F,C,A")
    record_marks(project, {"one": "C", "two": "A"})
    assert build_gradebook(project.load_state(), "students").get_column("total") == [
        "1",
        "2",
        "2",
        "",
    ]
    assert build_gradebook(project.load_state(), "moodle").get_column("Total") == ["2", ""]


def test_every_input_row_comes_back_with_its_marks_origin(tmp_path):
    rows = [
        {"id": str(i), "text": text, "label": ""} for i, text in enumerate(["a", " ", "b", "a"])
    ]
    project = start_project(tmp_path, rows, scale="0,1")
    record_marks(project, {"a": "1"})
    table = build_gradebook(project.load_state(), "answers")
    assert table.columns == ["id", "text", "label", "label_source", "feedback"]
    assert [row[2:4] for row in table.rows] == [
        ["1", "person"],
        ["0", "blank"],
        ["", "unmarked"],
        ["1", "person"],
    ]


def test_totals_need_students_and_marks_with_values(tmp_path):
    project = start_project(tmp_path, build_rows("a", code="p1"))
    with pytest.raises(SmallclassError, match="--student"):
        build_gradebook(project.load_state(), "students")
    record_marks(project, {"a": "nice"})
    project = start_project(tmp_path, build_rows("a", code="p1"), student="code")
    with pytest.raises(SmallclassError, match="'nice' has no numeric value"):
        build_gradebook(project.load_state(), "students")
