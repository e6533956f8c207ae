import pytest
from support import count_report_notes, read_example_rows

import smallclass
from smallclass.errors import SmallclassError

REFERENCE = "Ice floats because it is less dense than liquid water."
RIGHT, WRONG = "Ice is less dense than water so it floats.", "Ice is heavier than water."
UNLABELLED = [
    {"question": "ice", "text": text, "label": "", "reference": REFERENCE, "llm": label}
    for text, label in ((RIGHT, "2"), (WRONG, "0"))
]


def test_a_reference_alone_gives_held_suggestions(tmp_path):
    model = smallclass.train(UNLABELLED, tmp_path / "m", scale="0,1")
    results = model.classify([RIGHT, WRONG], "ice")
    assert [result.label for result in results] == ["1", "0"]
    assert all(result.needs_review for result in results)
    assert count_report_notes(model.report)["suggestions_only"] == 1
    relaxed = smallclass.load(tmp_path / "m", agreement=0.5)
    assert all(result.needs_review for result in relaxed.classify([RIGHT, WRONG], "ice"))


def test_a_grader_suggests_the_labels_of_the_other_questions(tmp_path):
    labelled = [row | {"llm": row["label"]} for row in read_example_rows("puddle", 40)]
    options = {"preset": "instant", "grader": "column:llm"}
    model = smallclass.train(labelled + UNLABELLED, tmp_path / "m", **options)
    output = smallclass.classify(model, UNLABELLED, grader="column:llm")
    assert output.get_column("label_predicted") == ["2", "0"]
    assert output.get_column("needs_review") == ["true", "true"]


def test_an_update_without_marks_does_not_replace_a_trained_question(tmp_path):
    options = {"preset": "instant", "grader": "column:llm"}
    rows = [row | {"llm": row["label"]} for row in read_example_rows("puddle", 20)]
    model = smallclass.train(rows, tmp_path / "m", **options)
    unlabelled = [row | {"question": "puddle"} for row in UNLABELLED]
    with pytest.raises(SmallclassError, match="no marked answers"):
        smallclass.train(unlabelled, tmp_path / "m", update=True, **options)
    assert smallclass.load(tmp_path / "m").version == model.version
