import pytest
from support import read_example_rows

import smallclass
from smallclass.errors import SmallclassError

OPTIONS = {"augment": "none", "folds": 3}
PUDDLE, PLANT = "Why does a puddle dry up?", "Why does a plant die in the dark?"


def test_a_model_without_question_names_releases_nothing_for_a_named_question(tmp_path):
    rows = [{"text": row["text"], "label": row["label"]} for row in read_example_rows("puddle")]
    model = smallclass.train(rows, tmp_path / "m", agreement=0.7, **OPTIONS)
    texts = [row["text"] for row in rows]
    assert not all(result.needs_review for result in model.classify(texts))
    for result in model.classify(texts, "volcano"):
        assert result.needs_review
        assert "unknown_question" in result.reasons
    with pytest.raises(SmallclassError, match=r"marks one question.*'q1', 'q2'"):
        smallclass.classify(model, [{"question": name, "text": "lava"} for name in ("q1", "q2")])
    output = smallclass.classify(model, [{"question": "q1", "text": text} for text in texts])
    assert "false" in output.get_column("needs_review")


def test_reordered_questions_are_matched_by_their_wording(tmp_path):
    rows = [
        row | {"question": "1", "question_text": PUDDLE} for row in read_example_rows("puddle", 20)
    ]
    rows += [
        row | {"question": "2", "question_text": PLANT}
        for row in read_example_rows("dark plant", 20)
    ]
    model = smallclass.train(rows, tmp_path / "m", **OPTIONS)
    answers = [
        {"question": "1", "question_text": PLANT.upper(), "text": "It cannot make food."},
        {"question": "2", "question_text": PUDDLE.rstrip("?"), "text": "It evaporates."},
        {"question": "2", "question_text": "Why does ice float?", "text": "It is less dense."},
    ]
    expected = [
        model.classify(row["text"], name)[0] for row, name in zip(answers, "21", strict=False)
    ]
    output = smallclass.classify(model, answers)
    assert output.get_column("label_predicted") == [*(result.label for result in expected), ""]
    assert output.get_column("review_reason")[2] == "unknown_question"
    by_name = smallclass.classify(model, answers, question="question")
    assert by_name.get_column("label_predicted")[2]
