import pytest
from support import count_report_notes, read_example_rows

import smallclass
from smallclass.classification.columns import Columns
from smallclass.classification.data.reviewed_rows import combine_tables
from smallclass.errors import SmallclassError
from smallclass.tables import Table, write_table

ROWS = read_example_rows("puddle")


def train_with_review(tmp_path, original, reviewed):
    write_table(Table.from_records(reviewed), tmp_path / "reviewed.csv")
    return smallclass.train(original, tmp_path / "m", more=tmp_path / "reviewed.csv")


def test_picked_rows_train_but_are_never_scored(tmp_path):
    # Each fair row is about a different noun, so only the picked rows can say how to mark it.
    nouns = ["copper", "violin", "tulip", "otter", "glacier", "pepper", "saddle", "comet"]
    nouns += ["harbour", "walnut", "lantern", "falcon", "marble", "cactus", "anchor", "biscuit"]
    marks = {noun: "ab"[index % 2] for index, noun in enumerate(nouns)}
    original = [{"text": f"the {noun}", "label": label} for noun, label in marks.items()]
    reviewed = [
        {"text": f"{word} {noun}", "label": label, "picked": "doubtful"}
        for noun, label in marks.items()
        for word in ("a", "my")
    ]
    report = train_with_review(tmp_path, original, reviewed).report
    assert report.questions[0].criteria[0].figures.count == report.retraining.marks == 16
    assert report.retraining.after.value >= report.retraining.before.value + 0.25
    assert count_report_notes(report)["picked"] == 32


def test_picked_rows_alone_give_a_model_that_releases_nothing(tmp_path):
    model = smallclass.train([row | {"picked": "Chosen"} for row in ROWS], tmp_path / "m")
    (result,) = model.classify("The sun heats the water and it evaporates into a gas.")
    assert (result.label, result.needs_review) == ("2", True)
    assert "picked" in model.report.questions[0].criteria[0].undefined_reason


def test_a_suspect_row_corrects_the_original_row(tmp_path):
    original = [ROWS[0] | {"label": "7"}, *ROWS[1:20]]
    model = train_with_review(tmp_path, original, [ROWS[0] | {"picked": "suspect"}])
    assert model.get_saved_question("puddle").criteria["label"].labels == ("0", "1", "2")
    assert (model.report.answers, count_report_notes(model.report)["corrected"]) == (20, 1)


def test_an_audit_is_compared_with_the_promise(tmp_path):
    audited = [
        row | {"picked": "audit", "label_suggested": row["label"] if index % 2 else "9"}
        for index, row in enumerate(ROWS[40:])
    ]
    report = train_with_review(tmp_path, ROWS[:40], audited).report
    assert report.audit.value == 0.5
    assert "promise of 90% is broken" in report.review_findings[0]


def test_files_that_do_not_fit_together_are_refused(tmp_path):
    with pytest.raises(SmallclassError, match="Only some of the files"):
        train_with_review(tmp_path, ROWS, [{"text": "a", "label": "1"}])
    with pytest.raises(SmallclassError, match=r"reviewed\.csv named 'label'"):
        train_with_review(tmp_path, ROWS, [{"question": "puddle", "text": "a", "mark": "1"}])


def test_rows_that_share_a_number_are_all_kept():
    export = Table("export", ["text", "label"], [["a", "1"], ["b", "0"]], [2, 2])
    table, _ = combine_tables(
        [export, Table.from_records([{"text": "c", "label": "1"}])], Columns()
    )
    assert (table.get_column("text"), table.numbers) == (["a", "b", "c"], [2, 2, 3])
