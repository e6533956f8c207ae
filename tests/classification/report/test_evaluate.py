import pytest
from support import count_report_notes, read_example_rows

import smallclass
from smallclass.errors import SmallclassError

TRAINING_ROWS = read_example_rows("dark plant")[:50] + read_example_rows("puddle")[:50]
TEST_ROWS = read_example_rows("dark plant")[50:] + read_example_rows("puddle")[50:]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluate") / "m"
    return smallclass.train(TRAINING_ROWS, out, preset="instant", agreement=0.7)


def test_evaluation_counts_the_marks_that_classify_gives(trained):
    rows = read_example_rows("puddle")[60:]
    predicted = smallclass.classify(trained, rows).get_column("label_predicted")
    expected = sum(row["label"] == label for row, label in zip(rows, predicted, strict=True)) / 21
    rows = [{**row, "teacher": row["label"] + ".0", "label": ""} for row in rows]
    rows += [rows[0] | {"teacher": "3"}, rows[0] | {"question": "volcano", "question_text": ""}]
    report = smallclass.evaluate(trained, rows, label="teacher")
    assert report.exact_agreement.value == pytest.approx(expected)
    assert count_report_notes(report) == {"unknown_question": 1, "new_label": 1}


def test_evaluating_on_the_training_rows_is_noted(trained):
    assert count_report_notes(smallclass.evaluate(trained, TRAINING_ROWS))["seen_before"] == 2
    assert "seen_before" not in count_report_notes(smallclass.evaluate(trained, TEST_ROWS))


def test_a_missed_promise_is_stated_first(trained):
    assert not smallclass.evaluate(trained, TEST_ROWS).promise_missed
    other_marker = [row | {"label": "1"} for row in TEST_ROWS]
    promise = smallclass.evaluate(trained, other_marker).promise
    assert promise.startswith("The promise was missed on this file")
    assert "more than chance explains" in promise


def test_the_agreement_level_changes_without_retraining(trained):
    lenient, strict = (smallclass.evaluate(trained, TEST_ROWS, agreement=a) for a in (None, 0.99))
    assert (lenient.agreement_asked, strict.agreement_asked) == (0.7, 0.99)
    assert lenient.release.released > strict.release.released


def test_marks_within_the_tolerance_agree(trained):
    rows = [row | {"label": "1"} for row in read_example_rows("puddle")[50:]]
    report = smallclass.evaluate(trained, rows, scale="0:2:1", tolerance=1)
    assert report.exact_agreement.value < report.within_tolerance.value == 1
    assert "(within 1) 100%" in report.promise


def test_a_report_overwrites_nothing_but_a_report(trained, tmp_path):
    (tmp_path / "marks.json").write_text("mine")
    with pytest.raises(SmallclassError, match=r"marks\.json"):
        smallclass.evaluate(trained, TEST_ROWS, tmp_path / "marks.html")
    assert (tmp_path / "marks.json").read_text() == "mine"
