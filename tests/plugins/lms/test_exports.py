import csv
from dataclasses import replace

import pytest
from support import count_report_notes, run_cli
from tables import exports
from tables.exports import PLANT, PUDDLE, build_students, save_csv

import smallclass
from smallclass.classification.data.labels import normalize_label
from smallclass.errors import SmallclassError
from smallclass.tables import Table, read_table, read_tables, write_table
from smallclass.tables.people import is_personal

FRENCH = ("Horodateur", "Score total", "Score", "Commentaires")
GERMAN = ("Zeitstempel", "Gesamtpunktzahl", "Punktzahl", "Feedback")
SPANISH = ("Correo", "Quién", "Total de puntos", "Puntos - ", "Comentarios - ")
LAYOUTS = {
    "Google Forms": [exports.build_google_rows],
    "Google Forms in French": [lambda students: exports.build_google_rows(students, FRENCH)],
    "Google Forms in German": [lambda students: exports.build_google_rows(students, GERMAN)],
    "Microsoft Forms": [exports.build_microsoft_rows],
    "Microsoft Forms in Spanish, with colons": [
        lambda students: exports.build_microsoft_rows(
            students, (*SPANISH[:3], "Puntos: ", "Comentarios: ")
        )
    ],
    "Microsoft Forms in Spanish": [
        lambda students: exports.build_microsoft_rows(students, SPANISH)
    ],
    "Moodle": [exports.build_moodle_responses, exports.build_moodle_grades],
    "Moodle in the other order": [exports.build_moodle_grades, exports.build_moodle_responses],
    "Canvas": [exports.build_canvas_rows],
    "Qualtrics": [exports.build_qualtrics_rows],
    "Qualtrics in the legacy format": [exports.build_legacy_qualtrics_rows],
}
STUDENTS = build_students(6)


def read_rows(directory, *files, expected=("text", "label")):
    paths = [save_csv(directory / f"{index}.csv", rows) for index, rows in enumerate(files)]
    (table,) = read_tables(paths, expected)
    return table


def get_marks(table):
    return list(
        zip(table.get_column("text"), map(normalize_label, table.get_column("label")), strict=True)
    )


def get_expected_marks(students):
    return [pair for student in students for pair in exports.get_marked_answers(student)]


def is_anonymous(text):
    return not any(part in text.lower() for part in ("zuleika", "quillfeather", "@school"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("save_mode", ["downloaded", "by Excel in Germany", "as a workbook"])
def test_an_export_gives_its_answers_and_marks_and_no_names(tmp_path, layout, save_mode):
    paths = []
    for index, build_rows in enumerate(LAYOUTS[layout]):
        header, *rows = build_rows(STUDENTS)
        if save_mode == "downloaded":
            paths.append(save_csv(tmp_path / f"{index}.csv", [header, *rows]))
        elif save_mode == "as a workbook":
            paths.append(tmp_path / f"{index}.xlsx")
            write_table(Table("", header, rows, []), paths[-1])
        else:
            rows = [["Test 2"], [], [f" {h.upper()} " for h in header], *rows, [""] * len(header)]
            rows = [[cell.replace(".00", ",00") for cell in row] for row in rows]
            paths.append(save_csv(tmp_path / f"{index}.csv", rows, ";", "cp1252"))
    (table,) = read_tables(paths, ["text", "label"])
    assert get_marks(table) == get_expected_marks(STUDENTS)
    assert [text.lower() for text in table.get_column("question_text")[:2]] == [
        PUDDLE.lower(),
        PLANT.lower(),
    ]
    assert layout.split(" in ")[0] in table.recognised
    assert "6 attempts, 2 questions, 10 marks" in table.recognised
    assert is_anonymous(f"{table.rows} {table.recognised}")


@pytest.fixture(scope="module")
def quiz(tmp_path_factory):
    """A model trained on a Google Forms export, through the command line."""
    directory = tmp_path_factory.mktemp("quiz")
    students = build_students()
    for student in students[:10]:
        student["answers"][0] += f" - {exports.format_name(student).upper()}, {student['email']}"
    save_csv(directory / "quiz.csv", exports.build_google_rows(students))
    stdout = run_cli("train", "quiz.csv", "--out", "m", cwd=directory).stdout
    return directory, stdout


def test_training_says_what_it_read_and_stores_no_names(quiz):
    directory, stdout = quiz
    assert "Read quiz.csv as a Google Forms quiz: 40 attempts, 2 questions, 78 marks" in stdout
    assert smallclass.load(directory / "m").questions == [PUDDLE, PLANT]
    written = [directory / "m" / "manifest.json", *directory.glob("m.*")]
    assert any(path.suffix == ".html" for path in written)
    assert is_anonymous(stdout + "".join(path.read_text() for path in written if path.is_file()))


@pytest.mark.parametrize(
    "build_rows",
    [exports.build_google_rows, exports.build_microsoft_rows, exports.build_canvas_rows],
)
def test_marks_go_back_in_the_exports_own_layout(quiz, tmp_path, build_rows):
    students = build_students(12, start=50)
    input_rows = build_rows(students)
    smallclass.classify(quiz[0] / "m", save_csv(tmp_path / "a.csv", input_rows), tmp_path / "b.csv")
    with (tmp_path / "b.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert [row[: len(input_rows[0])] for row in [header, *rows]] == input_rows
    (column,) = [index for index, name in enumerate(header) if name.endswith(f"{PLANT}_predicted")]
    direct_results = smallclass.load(quiz[0] / "m").classify(
        [student["answers"][1] for student in students], PLANT
    )
    assert [row[column : column + 3 : 2] for row in rows] == [
        [result.label, str(result.needs_review).lower()] for result in direct_results
    ]
    assert all(row[-2] == str("true" in row[len(input_rows[0]) : -2]).lower() for row in rows)
    assert get_marks(read_table(tmp_path / "b.csv")) == get_expected_marks(students)


def test_a_sheet_whose_headers_are_the_models_questions_is_marked(quiz):
    output = smallclass.classify(quiz[0] / "m", [{"Who": "Ann", PUDDLE: "It goes down the drain"}])
    assert output.get_column("Who") == ["Ann"]
    assert output.get_column(f"{PUDDLE}_predicted") == ["0.00"]


def test_questions_that_the_model_lacks_are_named_and_get_no_columns(quiz, tmp_path):
    rows = exports.build_google_rows(STUDENTS)
    rows[0] = [name.replace(PLANT, "New?") for name in rows[0]]
    output = smallclass.classify(quiz[0] / "m", save_csv(tmp_path / "a.csv", rows))
    assert "does not know 'New?'" in output.recognised
    assert "New?_predicted" not in output
    assert "unknown_question" not in output.get_column("review_reason")


def test_sentences_of_an_export_come_back_beside_their_students(quiz, tmp_path):
    students = build_students(1)
    students[0]["answers"] = ["It is hot. It evaporates.", "No light."]
    path = save_csv(tmp_path / "a.csv", exports.build_google_rows(students))
    output = smallclass.classify(quiz[0] / "m", path, unit="sentence")
    assert output.get_column("sentence") == ["It is hot.", "It evaporates.", "No light."]
    assert output.get_column("question") == [PUDDLE, PUDDLE, PLANT]
    assert output.get_column("Username") == [students[0]["email"]] * 3


def test_two_classes_of_moodle_reports_train_and_a_third_evaluates(tmp_path):
    files = []
    for index, students in enumerate(
        [build_students(20), build_students(20, 20), build_students(20, 40)]
    ):
        for student in students:
            student["email"] = f"{index}{student['email']}"
        files.append(save_csv(tmp_path / f"r{index}.csv", exports.build_moodle_responses(students)))
        files.append(save_csv(tmp_path / f"g{index}.csv", exports.build_moodle_grades(students)))
    model = smallclass.train(
        files[0], tmp_path / "m", preset="instant", more=files[1:4], group="Email address"
    )
    assert model.report.answers == 76
    assert count_report_notes(model.report)["unmarked"] == 4
    stdout = run_cli("evaluate", "m", "r2.csv", "g2.csv", "--json", cwd=tmp_path).stdout
    assert '"answers":38' in stdout
    stdout = run_cli("classify", "m", "r2.csv", "--out", "marked.xlsx", cwd=tmp_path).stdout
    assert "a Moodle Responses report: 20 attempts" in stdout


def test_naming_an_exports_columns_trains_that_question_alone(tmp_path):
    path = save_csv(tmp_path / "a.csv", exports.build_qualtrics_rows(build_students(20)))
    model = smallclass.train(path, tmp_path / "m", preset="instant", text="Q3", label="Q3_score")
    assert model.report.answers == 19
    output = smallclass.classify(model, path)
    assert [row[:13] for row in output.rows] == exports.build_qualtrics_rows(build_students(20))[1:]
    assert [bool(mark) for mark in output.get_column("Q3_score_predicted")] == [0, 0] + [1] * 20
    other = save_csv(tmp_path / "b.csv", exports.build_google_rows(STUDENTS))
    for command in (smallclass.classify, smallclass.evaluate):
        with pytest.raises(SmallclassError, match=r"has several: 'A puddle.*--text"):
            command(model, other)
    assert smallclass.evaluate(model, other, text=PLANT).answers == 5


def test_moodle_attempts_are_joined_by_student_and_start_however_it_is_spelled(tmp_path):
    students = [
        {**student, "first": "A", "last": "B", "email": "a@b.example"} for student in STUDENTS
    ]
    grades = exports.build_moodle_grades(students[1:])
    for row in grades[1:-1]:
        row[5] = row[5].replace("2 March 2026  ", "02/03/2026 0").removesuffix(" AM")
    table = read_rows(tmp_path, exports.build_moodle_responses(students), grades)
    assert get_marks(table) == get_expected_marks(
        [{**students[0], "marks": ["", ""]}, *students[1:]]
    )
    assert "Attempts only in 0.csv stay unmarked: 1." in table.recognised


def test_moodle_in_another_language_is_read_by_position(tmp_path):
    start = [
        "Sukunimi",
        "Etunimi",
        "Osasto",
        "Osoite",
        "Tila",
        "Alku",
        "Loppu",
        "Kesto",
        "Arvo/4,00",
    ]
    responses = exports.build_moodle_responses(STUDENTS)
    grades = exports.build_moodle_grades(STUDENTS)
    responses[0] = start + [f"{k} {n}" for n in "12" for k in ("Kysymys", "Vastaus", "Oikea")]
    grades[0] = [*start, "K 1 /2,00", "K 2 /2,00"]
    table = read_rows(tmp_path, responses, grades)
    assert get_marks(table) == get_expected_marks(STUDENTS)
    assert table.get_column("reference")[:2] == ["It evaporates.", ""]
    assert is_anonymous(str(table.rows))


def test_moodle_random_questions_are_distinguished_and_unfinished_attempts_skipped(tmp_path):
    rows = exports.build_moodle_responses(STUDENTS[:3])
    rows[2][9] = "Why does ice float?"
    rows[3][4], rows[3][8], rows[3][10], rows[3][13] = "In progress", "-", "-", "-"
    table = read_rows(tmp_path, rows)
    assert table.get_column("question") == [
        PUDDLE,
        "Question 2",
        "Why does ice float?",
        "Question 2",
    ]


def test_canvas_questions_that_were_not_given_or_not_graded_have_no_marks(tmp_path):
    rows = exports.build_canvas_rows(STUDENTS[:3])
    rows[1][7:9] = "", ""
    for row in rows[1:]:
        row[10] = "0.0"
    table = read_rows(tmp_path, rows)
    assert table.get_column("question") == [PLANT, PUDDLE, PLANT, PUDDLE, PLANT]
    assert table.get_column("label")[::2] == ["", "", ""]
    assert f"taken as not marked yet, for {PLANT!r}" in table.recognised


def test_questions_with_the_same_title_stay_apart(tmp_path):
    rows = exports.build_google_rows(STUDENTS)
    rows[0] = [name.replace(PLANT, "Why?").replace(PUDDLE, "Why?") for name in rows[0]]
    table = read_rows(tmp_path, rows)
    assert table.get_column("question")[:2] == ["Why?", "Why? (2)"]
    assert get_marks(table) == get_expected_marks(STUDENTS)


def test_an_answer_that_is_a_columns_name_is_not_taken_for_the_header(tmp_path):
    students = [{**STUDENTS[0], "answers": ["Text", "no idea"]}, *STUDENTS[1:]]
    assert get_marks(
        read_rows(tmp_path, exports.build_google_rows(students))
    ) == get_expected_marks(students)


def test_columns_named_text_and_label_are_used_even_in_an_export(tmp_path):
    header, *rows = exports.build_canvas_rows(STUDENTS[:2])
    table = read_rows(tmp_path, [[*header, "Text", "Label"], *([*row, "own", "5"] for row in rows)])
    assert get_marks(table) == [("own", "5")] * 2


def test_an_ordinary_table_is_left_as_it_is(tmp_path):
    header = ["Name", "Status", "Started", "Answer 1", "Mark/10"]
    rows = [header, ["Ann Lee", "done", "9:00", "heat", "-"]]
    table = read_rows(tmp_path, rows)
    assert replace(table, source="") == Table("", rows[0], rows[1:], [2])


OTHER_STUDENTS = [{**student, "minute": "59"} for student in STUDENTS]
IDENTICAL_ATTEMPTS = [{**STUDENTS[0], "marks": marks} for marks in (["0", "2"], ["2", "0"])]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([exports.build_moodle_responses(STUDENTS)], "'Response 1'.*Moodle's Grades report"),
        ([exports.build_moodle_grades(STUDENTS)], "answers are in the Responses report"),
        (
            [exports.build_moodle_responses(STUDENTS), exports.build_moodle_grades(OTHER_STUDENTS)],
            "the same quiz",
        ),
        (
            [
                exports.build_moodle_responses(IDENTICAL_ATTEMPTS),
                exports.build_moodle_grades(IDENTICAL_ATTEMPTS),
            ],
            "row 2: 2 attempts",
        ),
        (
            [[row[:-2] for row in exports.build_qualtrics_rows(STUDENTS)]],
            "in 'Q2', 'Q3'.*--text and --label",
        ),
    ],
)
def test_an_export_that_cannot_train_says_what_is_missing(tmp_path, files, message):
    first, *more = (save_csv(tmp_path / f"{index}.csv", rows) for index, rows in enumerate(files))
    with pytest.raises(SmallclassError, match=message):
        smallclass.train(first, tmp_path / "m", preset="instant", more=more)


def test_asking_for_a_name_is_distinguished_from_asking_to_name_something():
    personal = ["Name2", "What is your full name?", "E-mail address", "Nom et prénom", "Student ID"]
    assert all(map(is_personal, personal))
    assert not any(map(is_personal, ["Name the gas.", "What is its name?", "Write an email"]))
