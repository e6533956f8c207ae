"""What every model promises, whether its encoder is frozen or fine-tuned."""

import random
import shutil

import pytest
from support import read_example_rows

import smallclass
from smallclass.examples import NEW_ANSWERS
from smallclass.tables import read_table

ANSWERS = [{"question": row["question"], "text": row["text"]} for row in read_example_rows()[::8]]
ANSWERS += read_table(NEW_ANSWERS).to_records()
RIGHT = "The sun heats the puddle so the water evaporates and becomes a gas in the air."


@pytest.fixture(params=["model", "tuned_model"])
def any_model(request):
    return request.getfixturevalue(request.param)


def test_new_answers_get_the_right_marks(any_model):
    right, wrong = any_model.classify([RIGHT, "a dog drank it"], "puddle")
    assert (right.label, wrong.label) == ("2", "0")
    (rubric,) = any_model.classify(
        "Put sugar in warm water and in cold water and time it", "sugar test"
    )
    labels = {name: mark.label for name, mark in rubric.criteria.items()}
    assert labels == {"changes": "yes", "controls": "no", "measures": "yes"}


def test_a_result_does_not_depend_on_its_batch(any_model):
    alone = [any_model.classify([answer])[0] for answer in ANSWERS]
    order = random.Random(0).sample(range(len(ANSWERS)), len(ANSWERS))
    assert any_model.classify([ANSWERS[index] for index in order]) == [
        alone[index] for index in order
    ]


def test_a_copied_directory_gives_the_same_results(any_model, tmp_path):
    shutil.copytree(any_model.artifact.directory, tmp_path / "copy")
    assert smallclass.load(tmp_path / "copy").classify(ANSWERS) == any_model.classify(ANSWERS)


def test_probabilities_are_a_distribution_led_by_the_label(any_model):
    for mark in (
        mark for result in any_model.classify(ANSWERS) for mark in result.criteria.values()
    ):
        assert sum(mark.probabilities.values()) == pytest.approx(1)
        assert max(mark.probabilities, key=mark.probabilities.get) == mark.label
        assert mark.probabilities[mark.label] == mark.confidence < 1


def test_a_result_gives_reasons_exactly_when_it_is_held(any_model):
    results = any_model.classify(ANSWERS)
    assert {result.needs_review for result in results} == {True, False}
    assert all(result.needs_review == bool(result.reasons) for result in results)


@pytest.mark.parametrize("text", ["", "  \n", "\u200b\u00a0"])
def test_a_blank_answer_gets_no_credit(any_model, text):
    questions = [{"question": name, "text": text} for name in any_model.questions]
    labels = [[mark.label for mark in r.criteria.values()] for r in any_model.classify(questions)]
    assert labels == [["incorrect"], ["0"], ["no", "no", "no"]]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("gas evaporates heats vapour water sun", "unusual_wording"),
        ("air the gas a heats into sun and it the evaporates water", "unusual_wording"),
        ("the water evaporates into a gas " * 4, "repetition"),
        (
            "A puddle disappears on a sunny day. Explain what happens to the water.",
            "pasted_question",
        ),
        ("Die Sonne erwärmt das Wasser, und es verdunstet zu Wasserdampf.", "other_language"),
        ("太阳把水加热，水蒸发后变成了水蒸气。", "other_language"),
    ],
)
def test_nonsense_is_held_and_the_result_says_why(any_model, text, reason):
    (result,) = any_model.classify(text, "puddle")
    assert reason in result.reasons


def test_off_topic_text_earns_no_credit_unreviewed(any_model):
    texts = [row["text"] for row in read_example_rows("sugar test")] + ["?", "😀", "\x00a"]
    results = any_model.classify(texts, "dark plant")
    assert all(result.needs_review or result.label == "incorrect" for result in results)


def test_the_end_of_a_very_long_answer_counts(any_model):
    opening = "We talked about the weather and what we did at the weekend. " * 40
    first, second = any_model.classify([opening + RIGHT, opening + "It soaks away."], "puddle")
    assert first.criteria["label"].probabilities["2"] > second.criteria["label"].probabilities["2"]


def test_an_explanation_points_at_words_of_the_answer(any_model):
    (result,) = any_model.classify(RIGHT, "puddle", explain=True)
    words = result.criteria["label"].words
    assert all(RIGHT[word.start : word.end] == word.word for word in words)
    assert {word.word for word in words} & {"gas", "heats", "evaporates", "becomes"}


def test_the_directory_holds_no_answer(any_model):
    files = [path for path in any_model.artifact.directory.iterdir() if path.is_file()]
    content = b"".join(path.read_bytes() for path in files).lower()
    for word in ("fotosynthesis", "evaperates", "my nan has", "windowsill"):
        assert any(word in row["text"] for row in read_example_rows())
        assert word.encode() not in content
    suffixes = {path.suffix for path in any_model.artifact.directory.rglob("*.*")}
    assert suffixes == {".json", ".safetensors", ".onnx"}


def test_the_report_judges_every_answer_once(any_model):
    criteria = [
        criterion for question in any_model.report.questions for criterion in question.criteria
    ]
    assert [criterion.figures.count for criterion in criteria] == [80] * 5
    assert 0.75 < any_model.report.exact_agreement.value < 1
