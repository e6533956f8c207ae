"""Questions and rows that have no marks."""

import pytest

from smallclass.classification.columns import Columns
from smallclass.classification.data.dataset import read_dataset
from smallclass.errors import SmallclassError
from smallclass.tables import Table

TABLE = Table.from_records({"question": "Ice", "text": text} for text in ("melts", " ", "floats"))


def test_table_without_marks_gives_unlabelled_questions():
    dataset = read_dataset(TABLE, Columns(scale="0,1"), require_labels=False)
    (question,) = dataset.unlabelled_questions
    assert dataset.questions == []
    assert (question.unlabelled_texts, question.unlabelled_rows) == (["melts", "floats"], [0, 2])
    assert question.criteria["label"].names == ("0", "1")


def test_marks_are_required_by_default():
    with pytest.raises(SmallclassError, match="no marked answers"):
        read_dataset(TABLE.with_columns({"label": [""] * 3}), Columns())


@pytest.mark.parametrize(
    ("text", "label", "is_answer"),
    [("Total", "4", False), ("Average:", "1.33", False), ("mean", "1", True), ("sum", "3", True)],
)
def test_final_row_is_dropped_only_if_it_summarises_the_marks(text, label, is_answer):
    rows = [["mode", "1"], ["median", "1"], ["range", "2"], [text, label]]
    dataset = read_dataset(Table("a.csv", ["text", "label"], rows, [2, 3, 4, 5]), Columns())
    assert len(dataset.questions[0].examples) == 3 + is_answer
