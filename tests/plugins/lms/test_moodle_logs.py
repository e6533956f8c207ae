import csv

import pytest
from support import run_cli
from tables import exports
from tables.exports import build_students, format_name, save_csv

from smallclass.errors import SmallclassError
from smallclass.tables import read_table, read_tables

STUDENTS = build_students(4)


def read_joined(directory, log, grades):
    events, scores = read_tables(
        [save_csv(directory / "log.csv", log), save_csv(directory / "g.csv", grades)]
    )
    return events, {attempt: score for attempt, score, _ in scores.rows if attempt}, scores


def get_totals(students):
    return [
        f"{sum(map(int, student['marks']))}.00" if all(student["marks"]) else ""
        for student in students
    ]


def keep_unchanged(rows):
    return rows


def convert_to_translated_site_log(rows):
    return [[f"Spalte {index}" for index in range(10)], *(["Biology", *row] for row in rows[1:])]


def convert_to_us_dates(rows):
    return [rows[0], *([f"03/{row[0][:2]}{row[0][5:]}", *row[1:]] for row in rows[1:])]


def reverse_order(rows):
    return [rows[0], *rows[:0:-1]]


@pytest.mark.parametrize(
    "transform",
    [keep_unchanged, convert_to_translated_site_log, convert_to_us_dates, reverse_order],
)
def test_a_log_gives_each_attempt_up_to_submission_and_joins_its_grade(tmp_path, transform):
    log = transform(exports.build_moodle_log(STUDENTS))
    events, scores, _ = read_joined(tmp_path, log, exports.build_moodle_grades(STUDENTS))
    assert events.columns == ["attempt", "action", "time"]
    assert [row[1:] for row in events.rows if row[0] == format_name(STUDENTS[3])] == [
        ["Quiz attempt started", "2026-03-02 09:03:05"],
        ["Quiz attempt viewed", "2026-03-02 09:03:10"],
        ["Quiz attempt submitted", "2026-03-02 10:00:00"],
    ]
    assert scores == dict(zip(map(format_name, STUDENTS), get_totals(STUDENTS), strict=True))
    assert "in 4 attempts" in events.recognised
    assert "left out: 5" in events.recognised


@pytest.mark.parametrize("month", ["March", "maaliskuuta"])
def test_several_attempts_of_one_student_are_joined_by_their_start(tmp_path, month):
    students = [
        {**student, "first": "Ann", "last": "Lee", "minute": f"{index}0"}
        for index, student in enumerate(STUDENTS)
    ]
    grades = [
        [c.replace("March", month) for c in row] for row in exports.build_moodle_grades(students)
    ]
    _, scores, table = read_joined(tmp_path, exports.build_moodle_log(students), grades)
    assert [scores[f"Ann Lee ({index})"] for index in (1, 2, 3, 4)] == get_totals(students)
    assert set(table.get_column("student")) == {"1"}


def test_a_grade_is_not_given_to_an_attempt_at_another_quiz(tmp_path):
    log = exports.build_moodle_log(STUDENTS)
    for row in (row for row in log if row[1] == format_name(STUDENTS[0])):
        row[0], row[6] = row[0].replace("02/03", "01/03"), row[6].replace("'15'", "'16'")
    _, scores, table = read_joined(tmp_path, log, exports.build_moodle_grades(STUDENTS))
    assert set(scores) == set(map(format_name, STUDENTS[1:]))
    assert "left out: 1" in table.recognised


def test_a_log_without_quiz_attempts_has_one_attempt_for_each_user(tmp_path):
    rows = [[*row[:6], "", *row[7:]] for row in exports.build_moodle_log(STUDENTS)[1:]]
    table = read_table(save_csv(tmp_path / "a.csv", [exports.build_moodle_log([])[0], *rows]))
    assert set(table.get_column("attempt")) == {"Tobiah Marker", *map(format_name, STUDENTS)}


def test_a_time_that_cannot_be_read_is_refused_with_its_row(tmp_path):
    log = exports.build_moodle_log(STUDENTS)
    log[2][0] = "yesterday"
    with pytest.raises(SmallclassError, match="row 3: the time 'yesterday'"):
        read_table(save_csv(tmp_path / "a.csv", log))


def test_a_log_and_its_grades_train_and_predict_with_no_options(tmp_path):
    students = build_students(50)
    save_csv(tmp_path / "log.csv", exports.build_moodle_log(students))
    save_csv(tmp_path / "grades.csv", exports.build_moodle_grades(students))
    stdout = run_cli("logs", "train", "log.csv", "grades.csv", "--out", "m", cwd=tmp_path).stdout
    assert "as a Moodle log" in stdout
    for path in [*tmp_path.glob("m/*"), *tmp_path.glob("m.*")]:
        assert path.is_dir() or b"quillfeather" not in path.read_bytes().lower()
    run_cli("logs", "predict", "m", "log.csv", "--out", "p.csv", cwd=tmp_path)
    with (tmp_path / "p.csv").open() as file:
        predicted = {row["attempt"]: float(row["score_predicted"]) for row in csv.DictReader(file)}
    errors = [
        abs(predicted[format_name(student)] - sum(map(int, student["marks"])))
        for student in students[:-1]
    ]
    assert sum(errors) / len(errors) < 0.5
