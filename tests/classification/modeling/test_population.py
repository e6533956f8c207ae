from itertools import product

import pytest
from support import count_report_notes

import smallclass

FRAMES = [
    f"{opening} {subject} {verb} {{}}"
    for opening, subject, verb in product(
        ["so", "well", "I think", "surely", "here"],
        ["it", "the gas", "the answer", "this", "that one"],
        ["is", "must be", "was", "would be"],
    )
]


def build_rows(correct_count, incorrect_count, incorrect_word="oxygen"):
    rows = [{"text": frame.format("nitrogen"), "label": "1"} for frame in FRAMES[:correct_count]]
    frames = FRAMES[::-1][:incorrect_count]
    return rows + [{"text": frame.format(incorrect_word), "label": "0"} for frame in frames]


def count_held(model, rows):
    reasons = smallclass.classify(model, rows).get_column("review_reason")
    return sum("different_population" in reason for reason in reasons)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    rows = build_rows(100, 10)
    rows[0]["label"] = rows[1]["label"] = rows[2]["label"] = "0"
    return smallclass.train(rows, tmp_path_factory.mktemp("population") / "m", preset="instant")


def test_a_similar_class_is_not_held(trained):
    assert count_held(trained, build_rows(60, 10)) == 0


def test_credit_is_held_in_a_file_where_it_is_far_rarer_than_in_training(trained):
    rows = build_rows(10, 90)
    released_alone = [not r.needs_review for r in trained.classify([row["text"] for row in rows])]
    assert count_held(trained, rows) == sum(released_alone[:10]) > 0
    assert count_report_notes(smallclass.evaluate(trained, rows))["different_population"] == 1


def test_marks_are_held_in_a_file_of_answers_to_another_question(trained):
    rows = [{"text": f"green leaves make sugar in {n} days"} for n in range(9)] + build_rows(9, 0)[
        -2:
    ]
    assert not trained.classify(rows[-1]["text"])[0].needs_review
    assert count_held(trained, rows) == 2
