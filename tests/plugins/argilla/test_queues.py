"""Round trips of suspected label errors, actively selected rows and synthetic rows."""

import pytest
from smallclass_argilla.judge import PeopleJudge
from smallclass_argilla.pulling import pull
from support import count_report_notes, read_example_rows, run_cli

import smallclass
from smallclass.augmentation.judging import Paused
from smallclass.classification.review.active_learning import select_rows
from smallclass.classification.review.config import NextOptions
from smallclass.classification.review.label_errors import build_label_error_items
from smallclass.errors import SmallclassError
from smallclass.tables import Table, write_table

ROWS = read_example_rows("puddle")


def test_a_mislabelled_row_is_found_and_corrected(reviewers, tmp_path):
    mislabelled = {"question": "puddle", "label": "0"}
    mislabelled["text"] = (
        "The heat of the sun evaporates the water, which becomes water vapour in the air"
    )
    write_table(Table.from_records([*ROWS, mislabelled]), labelled := tmp_path / "marked.csv")
    model = smallclass.train(labelled, tmp_path / "m")
    run_cli(
        "review", "suspects", tmp_path / "m", labelled, "--dataset", reviewers.name, "--count", 2
    )
    record, _ = reviewers.list_records()
    assert record["fields"]["text"] == mislabelled["text"]
    assert "Marked as label: 0.\nThe model suggests label: 2" in record["fields"]["why"]
    reviewers.respond(record, label="2")
    pull(reviewers.name, reviewed := tmp_path / "r.csv")
    with pytest.raises(SmallclassError, match="not the rows that 'm' learned"):
        build_label_error_items(model, [labelled, reviewed], 5)
    model = smallclass.train(labelled, tmp_path / "m", more=reviewed)
    assert (model.report.answers, count_report_notes(model.report)["corrected"]) == (
        len(ROWS) + 1,
        1,
    )
    assert mislabelled["text"] not in [
        item.text for item in build_label_error_items(model, [labelled, reviewed], 9)
    ]


def test_a_first_model_comes_from_answers_marked_in_argilla(reviewers, tmp_path):
    answers = Table.from_records({"text": row["text"]} for row in ROWS)
    with pytest.raises(SmallclassError, match="Name each with --choice"):
        select_rows([answers], NextOptions(count=1)).build_items()
    write_table(answers, tmp_path / "a.csv")
    choices = [part for label in "012" for part in ("--choice", label)]
    run_cli(
        "review", "next", tmp_path / "a.csv", "--dataset", reviewers.name, "--count", 12, *choices
    )
    true_labels = {row["text"]: row["label"] for row in ROWS}
    for record in reviewers.list_records():
        assert record["suggestions"] == []
        reviewers.respond(record, label=true_labels[record["fields"]["text"]])
    report = smallclass.train(pull(reviewers.name).table, tmp_path / "m").report
    assert report.questions[0].criteria[0].figures.count == 12


def test_a_job_pauses_for_people_and_resumes_with_their_rulings(reviewers, tmp_path, monkeypatch):
    def train(**options):
        judge = {"name": "argilla", "dataset": reviewers.name, **options}
        stages = {"generate": None, "select": None, "expand": "typos", "rounds": 0}
        augment = {"name": "pipeline", "judge": judge, **stages}
        return smallclass.train(ROWS[:8], tmp_path / "m", augment=augment, folds=2)

    with pytest.raises(Paused) as paused:
        train()
    accepted, relabelled, dropped, *others = records = reviewers.list_records()
    assert f"{len(records)} synthetic rows wait" in str(paused.value)
    assert not (tmp_path / "m").exists()
    true_labels = {row["text"]: row["label"] for row in ROWS}
    label = true_labels[accepted["fields"]["source"]]
    other = "1" if true_labels[relabelled["fields"]["source"]] != "1" else "0"
    assert accepted["suggestions"][0]["value"] == label
    reviewers.respond(accepted, label=label)
    reviewers.respond(relabelled, label=other)
    reviewers.respond(dropped, status="discarded", label=label)
    with pytest.raises(Paused, match=f"{len(others)} synthetic rows wait"):
        train()
    assert len(reviewers.list_records()) == len(records)
    train(unreviewed="drop")

    for record in others:
        reviewers.respond(record, status="discarded")
    judge, training_labels = PeopleJudge.judge, {}

    def record_rulings(self, candidates, *rest):
        rulings = judge(self, candidates, *rest)
        training_labels.update(
            (c.row.text, r["label"]) for c, r in zip(candidates, rulings, strict=True) if r
        )
        return rulings

    monkeypatch.setattr(PeopleJudge, "judge", record_rulings)
    train()
    assert training_labels == {
        accepted["fields"]["text"]: label,
        relabelled["fields"]["text"]: other,
    }
    pulled = pull(reviewers.name, tmp_path / "r.csv").table
    assert (
        dict(zip(pulled.get_column("text"), pulled.get_column("label"), strict=True))
        == training_labels
    )
    report = smallclass.train(ROWS[:8], tmp_path / "m", more=tmp_path / "r.csv").report
    assert report.questions[0].criteria[0].figures.count == 8
