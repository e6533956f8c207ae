import shutil

import numpy as np
import pytest
from support import read_example_rows, run_cli

import smallclass
from smallclass.classification.workflows import publish as publishing
from smallclass.classification.workflows.model_comparison import PairedScores
from smallclass.classification.workflows.publish import publish
from smallclass.errors import SmallclassError
from smallclass.tables import Table, write_table

QUESTIONS = ("dark plant", "puddle")
TRAINING_ROWS = [row for name in QUESTIONS for row in read_example_rows(name)[:45]]
TEST_ROWS = [row for name in QUESTIONS for row in read_example_rows(name)[45:]]


def shift_labels(rows, question):
    """Move each label of `question` to the next row."""
    selected = [row for row in rows if row["question"] == question]
    shifted = [row | {"label": selected[index - 1]["label"]} for index, row in enumerate(selected)]
    return [row for row in rows if row not in selected] + shifted


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    directory = tmp_path_factory.mktemp("candidates")
    files = {
        "weak": [row for name in QUESTIONS for row in read_example_rows(name)[:8]],
        "good": TRAINING_ROWS,
        "mislabelled": shift_labels(TRAINING_ROWS, "puddle"),
        "leaked": TRAINING_ROWS[:10] + TRAINING_ROWS[-10:] + TEST_ROWS,
        "narrow": TRAINING_ROWS[:45],
    }
    options = {"folds": 2, "augment": "none"}
    return {
        name: smallclass.train(rows, directory / name, **options).artifact.directory
        for name, rows in files.items()
    }


@pytest.fixture
def destination(tmp_path):
    yield tmp_path / "live"
    shutil.rmtree(tmp_path)


def get_version(directory):
    return smallclass.load(directory).version


def test_the_first_model_and_a_better_one_are_published(trained, destination):
    with pytest.raises(SmallclassError, match="no file"):
        publish(trained["weak"], destination, "absent.csv")
    assert "no model" in str(publish(trained["weak"], destination, TEST_ROWS))
    assert get_version(destination) == get_version(trained["weak"])
    assert publish(trained["good"], destination, TEST_ROWS).published
    assert publish(trained["good"], destination, TEST_ROWS).published
    assert get_version(destination) == get_version(trained["good"])


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [("weak", "kappa is lower"), ("mislabelled", "clearly worse on 'puddle'"), ("narrow", "lacks")],
)
def test_a_worse_model_leaves_the_old_one_in_place(trained, destination, candidate, reason):
    publish(trained["good"], destination)
    decision = publish(trained[candidate], destination, TEST_ROWS)
    assert not decision.published
    assert reason in str(decision)
    assert get_version(destination) == decision.version == get_version(trained["good"])


def test_tolerance_does_not_excuse_a_mislabelled_question(trained, destination):
    publish(trained["good"], destination)
    (objection,) = publish(trained["mislabelled"], destination, TEST_ROWS, tolerance=1).objections
    assert "clearly worse on 'puddle'" in objection


@pytest.mark.parametrize(("old", "new"), [("good", "leaked"), ("leaked", "good")])
def test_neither_model_is_judged_on_rows_that_one_has_learned(trained, destination, old, new):
    publish(trained[old], destination)
    with pytest.raises(SmallclassError, match=r"was trained on.*--trained-on"):
        publish(trained[new], destination, TEST_ROWS)
    assert get_version(destination) == get_version(trained[old])


@pytest.mark.parametrize("picked", ["doubtful", "audit"])
def test_rows_that_a_model_picked_do_not_count(trained, destination, picked):
    publish(trained["weak"], destination)
    with pytest.raises(SmallclassError, match="70 answers that were not picked at random"):
        publish(trained["good"], destination, [row | {"picked": picked} for row in TEST_ROWS])


def test_rows_of_a_named_training_file_are_left_out(trained, destination):
    publish(trained["weak"], destination)
    with pytest.raises(SmallclassError, match="has 0 answers"):
        publish(trained["good"], destination, TEST_ROWS, trained_on=[TRAINING_ROWS, TEST_ROWS])
    decision = publish(
        trained["good"], destination, TEST_ROWS + TRAINING_ROWS[:45], trained_on=[TRAINING_ROWS]
    )
    assert decision.published
    assert "Left out: 45 answers that are training rows." in str(decision)


def test_a_regression_on_the_commonest_answer_is_not_hidden(destination):
    labels = {"nitrogen": "1", "it is nitrogen": "1", "oxygen": "0", "it is oxygen": "0"}
    rows = [{"text": text, "label": label} for text, label in labels.items()] * 10
    mislabelled = [row | {"label": "0"} if row["text"] == "nitrogen" else row for row in rows]
    smallclass.train(rows, destination, preset="instant")
    smallclass.train(mislabelled, destination.with_name("new"), preset="instant")
    decision = publish(destination.with_name("new"), destination, rows, trained_on=[mislabelled])
    assert "The test has 40 answers" in str(decision)
    assert "clearly worse" in str(decision)


def test_marks_within_the_tolerance_of_the_scale_are_not_worse(destination):
    texts = ["no idea", "it moves somehow", "the force moves it", "force equals mass times a"]
    rows = [{"text": text, "label": str(index)} for index, text in enumerate(texts)] * 10
    generous = [row | {"label": "2"} if row["label"] == "1" else row for row in rows]
    options = {"preset": "instant", "scale": "0:3:1", "tolerance": 1}
    smallclass.train(rows, destination, **options)
    smallclass.train(generous, destination.with_name("new"), **options)
    assert publish(destination.with_name("new"), destination, rows, tolerance=1).published


def test_a_model_that_releases_wrong_marks_is_refused_despite_an_equal_kappa(trained):
    errors = np.tile([0, 0, 0, 1], (2, 25))
    scores = PairedScores("puddle", "label", [0.6, 0.6], errors, errors <= [[0], [1]])
    (objection,) = publishing._list_objections([scores], smallclass.load(trained["good"]), 0)
    assert "releases agree clearly less than 90%" in objection


def test_the_command_explains_itself_without_quoting_a_student(trained, destination):
    test, empty_file = destination.with_name("test.csv"), destination.with_name("reviewed.csv")
    write_table(Table.from_records(TEST_ROWS), test)
    empty_file.write_text("question,text,label\n")
    publish(trained["good"], destination)
    process = run_cli(
        "publish", trained["weak"], destination, "--test", test, "--trained-on", empty_file
    )
    assert "Mean kappa: old" in process.stdout
    assert "Not published" in process.stdout
    assert not [row for row in TEST_ROWS if len(row["text"]) > 15 and row["text"] in process.stdout]
    assert (
        "--test"
        in run_cli("publish", trained["weak"], destination, "--tolerance", "0.1", code=2).stderr
    )
