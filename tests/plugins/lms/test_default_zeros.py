"""Ungraded answers, which Canvas and Microsoft Forms export as 0."""

import random

import pytest
from tables.exports import build_canvas_rows, build_microsoft_rows, build_students, save_csv

from smallclass.tables import read_table

STUDENT_COUNT = 60


def read_labels(path, build_rows, marks, texts=None):
    """`marks` has one pair for each student. By default all answers differ."""
    students = [
        {
            **student,
            "marks": list(map(str, pair)),
            "answers": [(texts or {}).get(i, f"text {i}")] * 2,
        }
        for i, (student, pair) in enumerate(zip(build_students(STUDENT_COUNT), marks, strict=True))
    ]
    labels = read_table(save_csv(path / "a.csv", build_rows(students))).get_column("label")
    points = [int(float(label)) if label else None for label in labels]
    return list(zip(points[::2], points[1::2], strict=True))


@pytest.fixture(params=[build_canvas_rows, build_microsoft_rows])
def build_rows(request):
    return request.param


@pytest.mark.parametrize("zero_weight", [1, 4])
def test_zeros_of_a_graded_quiz_are_marks(tmp_path, build_rows, zero_weight):
    rng = random.Random(0)
    marks = [tuple(rng.choices(range(3), [zero_weight, 1, 1], k=2)) for _ in range(STUDENT_COUNT)]
    assert read_labels(tmp_path, build_rows, marks) == marks


def test_rows_after_the_last_graded_one_are_unmarked(tmp_path, build_rows):
    first = [0, 1, 2] * 20
    second = [2, 0, 1] * 8
    marks = list(zip(first, second + [0] * 36, strict=True))
    expected = list(zip(first, second + [None] * 36, strict=True))
    assert read_labels(tmp_path, build_rows, marks) == expected


def test_few_scattered_graded_attempts_keep_their_zeros(tmp_path, build_rows):
    graded = {3: (1, 0), 20: (0, 1), 37: (1, 1), 55: (1, 1)}
    marks = [graded.get(index, (0, 0)) for index in range(STUDENT_COUNT)]
    expected = [graded.get(index, (None, None)) for index in range(STUDENT_COUNT)]
    assert read_labels(tmp_path, build_rows, marks) == expected


def test_zeros_for_copies_of_a_credited_answer_show_unfinished_grading(tmp_path, build_rows):
    texts = dict.fromkeys(range(30), "it evaporates")
    labels = read_labels(tmp_path, build_rows, [(1, 1), (0, 0)] * 30, texts)
    assert labels == [(1, 1), (None, None)] * 30


def test_question_is_unmarked_if_only_its_zeros_would_be_lost(tmp_path, build_rows):
    marks = [(2, 2)] * 20 + [(1, 1)] * 20 + [(0, 0)] * 20
    assert set(read_labels(tmp_path, build_rows, marks)) == {(None, None)}
