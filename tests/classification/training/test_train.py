import random

import pytest
from support import count_report_notes, read_example_rows

import smallclass
from smallclass.augmentation.base import Augmenter, Example
from smallclass.classification.config import TrainJob
from smallclass.classification.training import learners, train
from smallclass.classification.training.cross_validation import CrossValidation
from smallclass.classification.training.train import read_job_dataset
from smallclass.errors import SmallclassError

CORRECT_ANSWER = "The sun heats the water and it turns into a gas."


def relabel_rows(names, count=45):
    return [row | {"label": names[int(row["label"])]} for row in read_example_rows("puddle", count)]


@pytest.mark.parametrize(
    "names",
    [("0", "0,5", "1"), ("NA", "None", "nan"), ("00", "01", "1.50"), ("false", "=A1", "Très bien")],
)
def test_labels_come_back_as_they_were_spelled(tmp_path, names):
    (result,) = smallclass.train(relabel_rows(names), tmp_path / "m").classify(CORRECT_ANSWER)
    assert result.label == names[2]
    assert set(result.criteria["label"].probabilities) == set(names)


def test_spellings_of_one_mark_are_one_label(tmp_path):
    rows = read_example_rows("puddle", 30)
    for row, form in zip(rows, ["{}.0", "{},0", " {} "], strict=False):
        row["label"] = form.format(row["label"])
    model = smallclass.train(rows, tmp_path / "m")
    assert list(model.classify(CORRECT_ANSWER)[0].criteria["label"].probabilities) == [
        "0",
        "1",
        "2",
    ]
    assert count_report_notes(model.report)["respelled"] == 2


def test_irregular_rows_are_counted_and_do_not_stop_training(tmp_path):
    def build_rows(question, *pairs):
        return [{"question": question, "text": text, "label": label} for text, label in pairs]

    table = [
        *read_example_rows("puddle", 30),
        *build_rows("puddle", ("", "0"), ("not marked yet", ""), ("it dries " * 400, "3")),
        *build_rows("all right", ("yes", "correct"), ("it is", "correct"), ("sure", "correct")),
        *build_rows("lone", ("only this", "1")),
        *build_rows("same text", ("heat", "1"), ("Heat", "0")),
        *build_rows("two", ("heat", "1"), ("cold", "0")),
        *build_rows("unmarked", ("something", "")),
        *build_rows("comments", *((f"answer {n}", f"comment {n}") for n in range(30))),
        *build_rows("", ("whose is this", "1")),
    ]
    model = smallclass.train(table, tmp_path / "m")
    assert model.questions == ["puddle", "all right", "lone", "same text", "two"]
    expected = {"blank": 1, "unmarked": 2, "windows": 1, "single_example": 5, "one_label": 2}
    expected |= {"unchecked": 2, "no_marks": 2, "too_many_labels": 1, "no_question": 1}
    assert count_report_notes(model.report).items() >= expected.items()
    results = model.classify([{"question": name, "text": "heat"} for name in model.questions[1:]])
    assert all(result.needs_review and result.confidence < 0.9 for result in results)
    assert model.classify("", "all right")[0].label == ""


def test_the_same_file_and_seed_give_the_same_model(tmp_path):
    rows = read_example_rows("puddle", 30)
    first = smallclass.train(rows, tmp_path / "a", augment="self:0")
    other = smallclass.train(rows, tmp_path / "b", augment="self:0", seed=1)
    again = smallclass.train(rows, tmp_path / "c", augment="self:0")
    assert first.version == again.version
    assert first.artifact.manifest.tensors != other.artifact.manifest.tensors


@pytest.mark.parametrize("augment", [[], ["self:5"]])
def test_random_marks_are_not_trusted_even_when_every_answer_is_there_twice(tmp_path, augment):
    rng = random.Random(0)
    rows = [row | {"label": rng.choice("AB")} for row in read_example_rows("puddle")] * 2
    report = smallclass.train(rows, tmp_path / "m", augment=augment).report
    assert report.exact_agreement.value < 0.65
    assert not report.releases
    assert report.questions[0].verdict == "poor"


def test_folds_keep_a_group_together():
    rows = [
        row | {"pupil": f"p{index // 4}"} for index, row in enumerate(read_example_rows("puddle"))
    ]
    job = TrainJob(group="pupil")
    validation = CrossValidation.from_question(read_job_dataset(job, rows).questions[0], job)
    assert len(validation.splits) > 10
    assert all(set(split.train // 4).isdisjoint(split.test // 4) for split in validation.splits)


def test_an_augmenter_sees_only_a_folds_training_rows(tmp_path, monkeypatch):
    seen = []

    class Spy(Augmenter):
        def augment(self, examples, context):
            seen.append({row.source for row in examples})
            synthetic = [
                Example(row.text + " ok", row.labels, row.source, "spy") for row in examples
            ]
            return [*examples, *synthetic]

    monkeypatch.setattr(learners, "build_augmenter", lambda spec: Spy())
    report = smallclass.train(
        read_example_rows("puddle", 12), tmp_path / "m", augment="spy", folds=3
    ).report
    assert [len(rows) for rows in seen] == [8, 8, 8, 12]
    assert not set.intersection(*seen)
    assert report.questions[0].criteria[0].figures.count == 12


def test_an_update_leaves_other_questions_exactly_as_they_were(tmp_path):
    rows = read_example_rows("puddle", 60) + read_example_rows("dark plant", 20)
    before = smallclass.train(rows, tmp_path / "m")
    texts = [row["text"] for row in read_example_rows("puddle")[60:]]
    expected = before.classify(texts, "puddle")
    added = [row | {"label": row["measures"]} for row in read_example_rows("sugar test", 40)]
    after = smallclass.train(read_example_rows("dark plant") + added, tmp_path / "m", update=True)
    assert after.questions == ["puddle", "dark plant", "sugar test"]
    assert after.classify(texts, "puddle") == expected
    assert after.classify(texts, "dark plant") != before.classify(texts, "dark plant")
    with pytest.raises(SmallclassError, match="question column"):
        smallclass.train([{"text": "a", "label": "1"}], tmp_path / "m", update=True)


def test_a_higher_agreement_releases_fewer_marks(tmp_path):
    rows = read_example_rows("puddle") + read_example_rows("dark plant")
    reports = [smallclass.train(rows, tmp_path / "m", agreement=a).report for a in (0.7, 0.93, 1)]
    shares = [report.review_share.value for report in reports]
    assert shares[0] < shares[1] <= shares[2] == 1


def test_another_language_gets_a_multilingual_encoder(tmp_path):
    right = ["Das Wasser verdunstet, weil die Sonne es erwärmt", "Es wird durch die Wärme zu Dampf"]
    wrong = ["Das Wasser versickert einfach im Boden", "Ich weiß es leider wirklich nicht"]
    rows = [
        {"question": "Pfütze", "text": text + ending, "label": label}
        for label, texts in (("richtig", right), ("falsch", wrong))
        for text in texts
        for ending in (".", ", glaube ich.", ", das haben wir gelernt.")
    ]
    model = smallclass.train(rows + read_example_rows("puddle", 15), tmp_path / "m")
    names = {
        question.name: model.artifact.encoders[question.encoders[0]].spec.name
        for question in model.content.questions
    }
    assert "multilingual" in names["Pfütze"]
    assert "multilingual" not in names["puddle"]
    (result,) = model.classify("Die Hitze der Sonne lässt die Pfütze verdampfen.", "Pfütze")
    assert result.label == "richtig"
    assert "other_language" not in result.reasons


def test_feedback_is_hedged_by_confidence(model):
    texts = ["Without light it cant photosynthesise and make food.", "food light glucose no make"]
    confident, held = (r.criteria["label"].feedback for r in model.classify(texts, "dark plant"))
    assert confident == "You linked the lack of light to the plant making no food."
    assert held == f"A teacher still has to check this, but it may apply: {confident}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lable": "x"}, "lable: Extra inputs"),
        ({"label": "score"}, "named 'score'.*--label"),
        ({"label": "text"}, "different columns"),
        ({"label": "changes"}, "no marked answers"),
        ({"agreement": 90}, "agreement"),
        ({"lora": True}, "lora only applies together with finetune"),
        ({"group": "pupil"}, "named 'pupil'"),
        ({"no_credit": "zero"}, "'zero'. Known: '0', '1', '2'"),
        ({"feedback": {"label": {"5": "Well done"}}}, "'5'. Known: '0', '1', '2'"),
        ({"questions": {"pudle": {}}}, "'pudle'. Known: 'puddle'"),
        ({"update": True}, "no model at"),
    ],
)
def test_an_invalid_option_is_named_and_nothing_is_written(tmp_path, options, message):
    with pytest.raises(SmallclassError, match=message):
        smallclass.train(read_example_rows("puddle"), tmp_path / "m", **options)
    assert not list(tmp_path.iterdir())


def test_fine_tuning_is_suggested_only_for_a_large_question(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "MIN_FINETUNE_ROW_COUNT", 20)
    rows = read_example_rows("puddle", 20) + read_example_rows("dark plant", 19)
    assert (
        count_report_notes(smallclass.train(rows, tmp_path / "m", augment="none").report)[
            "finetune_size"
        ]
        == 1
    )
