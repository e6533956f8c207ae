import numpy as np
from grading.classes import build_gas_answers, get_true_label, record_marks, start_project

from smallclass.encoding import Encoder
from smallclass.grading.loop.heads import QuestionFitter


def test_a_later_round_gets_the_same_fit_without_encoding_again(tmp_path, monkeypatch):
    rows = build_gas_answers(30)
    project = start_project(tmp_path, rows, scale="0,1", preset="fast")
    record_marks(project, {row["text"]: get_true_label(row["text"]) for row in rows[:12]})
    state = project.load_state()
    first = QuestionFitter(tmp_path / "cache").fit_question(state, "gas")
    monkeypatch.delattr(Encoder, "encode")
    second = QuestionFitter(tmp_path / "cache").fit_question(state, "gas")
    assert np.array_equal(first.probabilities, second.probabilities)
