"""Declared scales, and the spellings of marks."""

from typing import Any

import pytest

from smallclass.classification.columns import Columns
from smallclass.classification.data.dataset import Dataset, read_dataset
from smallclass.classification.data.diagnostics import count_notes
from smallclass.classification.data.labels import Labels
from smallclass.classification.data.scale import Scale
from smallclass.errors import SmallclassError
from smallclass.tables import Table


def read_marks(marks: list[str], **options: Any) -> Dataset:
    records = [{"text": f"answer {index}", "label": mark} for index, mark in enumerate(marks)]
    return read_dataset(Table.from_records(records), Columns.validate_options(options))


def get_labels(dataset: Dataset) -> Labels:
    return dataset.questions[0].criteria["label"]


def get_label_indices(dataset: Dataset) -> list[int]:
    return dataset.questions[0].true_labels[:, 0].tolist()


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("0,1", "0 1", [0, 1]),
        ("F, D, C", "F D C", [0, 1, 2]),
        ("0:1:0.25", "0 0.25 0.5 0.75 1", [0, 0.25, 0.5, 0.75, 1]),
        ("0:0.3:0.1", "0 0.1 0.2 0.3", [0, 0.1, 0.2, 0.3]),
        ("-10:10:10", "-10 0 10", [-10, 0, 10]),
        ("6,5,1", "6 5 1", [1, 2, 6]),
    ],
)
def test_scale_is_parsed_from_worst_to_best(text, names, values):
    assert Scale.parse(text) == Scale(tuple(names.split()), tuple(values))


@pytest.mark.parametrize(
    "text",
    ["", "1", "0,,1", "1,1.0", "0,2,1", "0:5", "0:5:0", "5:0:1", "0:5:2", "0:1e15:1e-15", "a:b:c"],
)
def test_invalid_scale_is_rejected(text):
    with pytest.raises(SmallclassError, match="Invalid --scale"):
        Scale.parse(text)


def test_declared_scale_keeps_unused_marks():
    dataset = read_marks(["Good", "weak", "", "-"], scale="none,weak,good,full", tolerance=1)
    labels = get_labels(dataset)
    assert labels.names == ("none", "weak", "good", "full")
    assert (labels.find_no_credit(), labels.find_full_credit()) == ("none", "full")
    assert get_label_indices(dataset) == [2, 1]
    assert dataset.questions[0].tolerance == 1
    assert Labels.from_stored(labels.names, labels.values, declared=True) == labels
    assert labels.select(["full", "weak"]).values == [1, 3]


def test_mark_off_the_scale_names_its_row():
    with pytest.raises(SmallclassError, match=r"row 3, column 'label': the mark '7' is not on"):
        read_marks(["0", "1,5", "7"], scale="0:5:0.5")


@pytest.mark.parametrize("options", [{"tolerance": 1}, {"label_kind": "scale"}])
def test_unordered_labels_reject_options_that_need_an_order(options):
    with pytest.raises(SmallclassError, match="needs ordered marks"):
        read_marks(["heat", "flow"], **options)


@pytest.mark.parametrize(
    "marks",
    [
        ["0%", "50 %", "100%", "50%"],
        ["0 pts", "1 pt", "2 points", "1"],
        ["0 / 2", "1 / 2", "2/2", "1/2"],
        ["0", "1.00 / 2", "2", "1"],
        ["0", "1/2", "1", "½"],
        ["0", "1½", "2", "1 1/2"],
        ["٠", "١٫٥", "۲", "1.5"],
        ["0", "\u200f1", "2\u200e", "1"],
        ["F", "B+", "A", "b+"],
    ],
)
def test_spellings_of_a_scale_are_ordered(marks):
    dataset = read_marks([*marks, "EX"])
    labels = get_labels(dataset)
    assert get_label_indices(dataset) == [0, 1, 2, 1]
    assert labels.values == sorted(labels.values)
    assert labels.find_no_credit() == marks[0]
    assert count_notes(dataset.notes)["excused"] == 1


def test_fractions_on_a_declared_scale_are_points():
    assert get_label_indices(read_marks(["1/2", "2/2", "0"], scale=[0, 1, 2])) == [1, 2, 0]


def test_turkish_labels_merge_across_case():
    labels = get_labels(read_marks(["yanlış", "YANLIŞ", "DOĞRU"]))
    assert (len(labels.names), labels.find_no_credit()) == (2, "yanlış")


def test_absent_is_a_label_among_words():
    assert get_labels(read_marks(["absent", "present"])).names == ("absent", "present")


def test_codes_keep_trailing_zeros():
    dataset = read_marks(["1.1", "1.10", "1.2", "2", "2.0"], label_kind="codes")
    assert get_label_indices(dataset) == [0, 1, 2, 3, 3]
    assert Labels.from_stored(get_labels(dataset).names).get_index("1.10") == 1


@pytest.mark.parametrize("date", ["2027-01-02", "2-Jan", "01. Feb", "1/2/2027"])
def test_mark_that_became_a_date_is_rejected(date):
    with pytest.raises(SmallclassError, match=r"row 2.*is a date"):
        read_marks(["0/2", date])


def test_combined_labels_get_advice():
    assert "combined_labels" in count_notes(read_marks(["a#b", "b#a", "none"]).notes)
    assert not read_marks(["right, with reason", "wrong, with reason"]).notes
