import random
import zlib

import pytest
from grading.classes import (
    build_gas_answers,
    build_rows,
    get_true_label,
    mark_rounds,
    record_marks,
    start_project,
)

from smallclass.errors import NotFoundError
from smallclass.grading.export.gradebook import build_gradebook
from smallclass.grading.export.summary import count_sources, describe_promise
from smallclass.grading.loop.planner import Prediction


class OverconfidentPredictor:
    def predict(self, state, questions):
        cards = [card for name in questions for card in state.list_open_cards(name)]
        return dict.fromkeys(cards, Prediction("1", 0.999, False))


def list_final_marks(project):
    return build_gradebook(project.load_state(), "answers").to_records()


def test_marking_ends_early_with_marks_that_a_sample_confirmed(tmp_path):
    project = start_project(tmp_path, build_gas_answers(), scale="0,1")
    assert "model" not in count_sources(project.load_state())
    mark_rounds(project, until="audit")
    assert "model" not in count_sources(project.load_state())
    mark_rounds(project)
    state = project.load_state()
    assert count_sources(state)["model"] > 100
    assert "at least 88%" in describe_promise(state)
    assert all(row["label"] == get_true_label(row["text"]) for row in list_final_marks(project))

    automatic = next(card for card, mark in state.marks.items() if mark.source == "model")
    record_marks(project, {automatic.text: "1" if state.marks[automatic].label == "0" else "0"})
    assert project.load_state().marks[automatic].source == "person"
    # Undoing a mark of the sample withdraws everything that rested on it.
    project.undo_last_action()
    project.undo_last_action()
    assert "model" not in count_sources(project.load_state())


def test_a_model_that_the_sample_contradicts_releases_nothing(tmp_path):
    project = start_project(tmp_path, build_gas_answers(), scale="0,1")
    plans = mark_rounds(project, predictor=OverconfidentPredictor())
    state = project.load_state()
    assert [plan.stage for plan in plans[-3:]] == ["audit", "manual", "finished"]
    assert count_sources(state) == {"person": 300}
    assert "gave no marks" in describe_promise(state)


def test_marks_that_cannot_be_learned_end_by_hand_in_few_rounds(tmp_path):
    project = start_project(tmp_path, build_gas_answers(), scale="0,1")
    plans = mark_rounds(project, lambda text: str(zlib.crc32(text.encode()) % 2))
    assert count_sources(project.load_state()) == {"person": 300}
    assert len(plans) <= 11


def test_full_agreement_asks_for_everything_at_once(tmp_path):
    project = start_project(tmp_path, build_gas_answers(), scale="0,1", agreement=1)
    assert [plan.stage for plan in mark_rounds(project)] == ["manual", "finished"]


def test_a_negated_answer_gets_no_automatic_credit(tmp_path):
    negated = [
        "it is not carbon dioxide",
        "they never take in carbon dioxide",
        "oxygen or carbon dioxide",
    ]
    rows = [*build_gas_answers(), *build_rows(*negated, question="gas")]
    project = start_project(tmp_path, rows, scale="0,1")
    mark_rounds(project, lambda text: "0" if text in negated else get_true_label(text))
    assert count_sources(project.load_state())["model"] > 50
    assert [row["label"] for row in list_final_marks(project)[-3:]] == ["0"] * 3


def test_late_answers_do_not_ride_on_an_earlier_sample(tmp_path):
    mark_rounds(start_project(tmp_path, build_gas_answers(), scale="0,1"))
    late = build_rows("carbon dioxide", "it is carbon dioxide gas gas", question="gas")
    project = start_project(tmp_path, late, name="late.csv")
    assert [row["label_source"] for row in list_final_marks(project)[-2:]] == ["person", "unmarked"]
    assert [plan.stage for plan in mark_rounds(project)] == ["manual", "finished"]


def test_a_grader_releases_what_the_head_cannot_learn(tmp_path):
    rng = random.Random(0)
    labels = {row["text"]: rng.choice("01") for row in build_gas_answers()}
    rows = [row | {"other": labels[row["text"]]} for row in build_gas_answers()]
    project = start_project(tmp_path, rows, scale="0,1")
    with pytest.raises(NotFoundError, match="column for --grader named 'typo'"):
        mark_rounds(project, grader="column:typo")
    mark_rounds(project, labels.get, grader="column:other")
    assert count_sources(project.load_state())["model"] > 40
    assert all(row["label"] == row["other"] for row in list_final_marks(project))
