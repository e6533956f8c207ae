import pytest
from grading.classes import build_rows, record_marks, start_project
from tables import exports

from smallclass.errors import SmallclassError
from smallclass.grading.data.equality import compute_answer_key
from smallclass.grading.export.gradebook import build_gradebook


def list_texts(project):
    return build_gradebook(project.load_state(), "answers").get_column("text")


@pytest.mark.parametrize(
    ("first", "second", "is_equal"),
    [
        ("Congress.", " congress", True),
        ("THE SPEAKER OF THE HOUSE", "the speaker  of the House", True),
        ("caf\u00e9\u200f", "cafe\u0301", True),
        ("CO", "Co", False),
        ("It is CO2", "It is Co2", False),
        ("5 mW", "5 MW", False),
        ("Aabb", "aabb", False),
        ("NaOH", "naoh", False),
        ("5!", "5", False),
        ("x < 3", "x <= 3", False),
    ],
)
def test_answers_are_equal_only_where_no_mark_can_differ(first, second, is_equal):
    assert (compute_answer_key(first) == compute_answer_key(second)) is is_equal


def test_exact_keeps_case_and_full_stops_apart(tmp_path):
    project = start_project(tmp_path, build_rows("Paris", "paris", "Paris.", " Paris"), exact=True)
    assert [card.count for card in project.load_index().cards.values()] == [2, 1, 1]


def test_a_sheet_with_a_column_per_question_is_recognised(tmp_path):
    rows = [
        {"Timestamp": "1/3", "Name": name, "Class": "8b", "Q1": text, "Q1 mark": mark, "Why?": why}
        for name, text, mark, why in [
            ("Ada Berg", "two", "1", "sun. Ada Berg"),
            ("Ben Fox", "3", "", ""),
        ]
    ]
    state = start_project(tmp_path, rows, scale="0,1").load_state()
    assert list(state.questions) == ["Q1", "Why?"]
    assert {card.text.strip(): mark for card, mark in state.marks.items()} == {
        "two": ("1", "file"),
        "": ("0", "blank"),
    }
    assert state.list_open_cards("Why?")[0].text.strip() == "sun."


def test_columns_can_be_corrected_later_and_marks_stay(tmp_path):
    rows = [{"Pupil code": "p1", "Q1": "two", "Q2": "red"}]
    record_marks(start_project(tmp_path, rows), {"two": "1"})
    state = start_project(tmp_path, rows, text=["Q1", "Q2"], student="Pupil code").load_state()
    assert (list(state.questions), state.count_answers()) == (["Q1", "Q2"], (1, 2))


def test_an_ambiguous_answer_column_is_refused_and_leaves_no_project(tmp_path):
    with pytest.raises(SmallclassError, match="Name it with --text"):
        start_project(tmp_path, [{"question": "q", "first": "a", "second": "b"}])
    assert not (tmp_path / "project").exists()


def test_a_mark_in_the_file_that_is_off_the_scale_is_named(tmp_path):
    with pytest.raises(SmallclassError, match=r"row 2: the mark '7'"):
        start_project(tmp_path, build_rows("a", label="7"), scale="0,1")


def test_late_answers_are_added_once_and_inherit_marks(tmp_path):
    record_marks(start_project(tmp_path, build_rows("one", "two")), {"two": "1"})
    start_project(tmp_path, build_rows("one", "three", "two"))
    for _ in range(2):
        project = start_project(tmp_path, build_rows("two", "four"), name="late.csv")
    assert list_texts(project) == ["one", "three", "two", "two", "four"]
    assert project.load_state().count_answers() == (2, 5)


def test_a_later_download_of_an_export_repeats_no_student(tmp_path):
    students = exports.build_students(6)
    for name, part in (("first.csv", students[:4]), ("second.csv", students[2:])):
        exports.save_csv(tmp_path / name, exports.build_moodle_responses(part))
        project = start_project(tmp_path, tmp_path / name)
    assert len(list_texts(project)) == 12


def test_a_changed_file_is_refused_until_it_replaces_the_old_one(tmp_path):
    record_marks(start_project(tmp_path, build_rows("one", "two")), {"two": "1"})
    with pytest.raises(SmallclassError, match=r"answers\.csv has changed: 1 of"):
        start_project(tmp_path, build_rows("uno", "two"))
    project = start_project(tmp_path, build_rows("uno", "two"), replace=True)
    assert (list_texts(project), project.load_state().count_answers()) == (["uno", "two"], (1, 2))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"question": "q2"}, "other questions"),
        ({"question_text": "How?", "student": "t"}, "other wording"),
        ({"text": "blue"}, "another quiz"),
    ],
)
def test_another_quiz_is_refused(tmp_path, change, cause):
    row = {"student": "s", "question": "q1", "question_text": "Why?", "text": "red"}
    project = start_project(tmp_path, [row])
    with pytest.raises(SmallclassError, match=cause):
        start_project(tmp_path, [row | change], name="other.csv")
    assert list_texts(project) == ["red"]
