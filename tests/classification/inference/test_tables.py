import pytest
from rich.text import Text
from support import CRITERIA, read_example_rows

import smallclass
from smallclass.classification.data.labels import Labels
from smallclass.cli.output import print_result
from smallclass.errors import NotFoundError, SmallclassError
from smallclass.text.sentences import find_sentence_spans

DIARY = "😀 It goes down the drain.  The sun heats it and it turns into a gas\nIt evaporates."


def test_every_row_comes_back_in_order_with_its_marks(model):
    rows = [
        {"name": "007", "Question": " PUDDLE", "Text": "It evaporates."},
        {"name": "008", "Question": "volcano", "Text": "lava"},
        {"name": "009", "Question": "dark plant", "Text": "x" * 200_001},
        {"name": "010", "Question": "sugar test", "Text": ""},
    ]
    output = smallclass.classify(model, rows)
    added = [f"{name}_{part}" for name in CRITERIA for part in ("predicted", "confidence")]
    assert output.columns[:12] == ["name", "Question", "Text", *added, "needs_review"]
    assert [row[:3] for row in output.rows] == [list(row.values()) for row in rows]
    assert output.get_column("label_predicted") == ["1", "", "", ""]
    assert output.get_column("measures_predicted") == ["", "", "", "no"]
    assert output.get_column("review_reason")[1:] == ["unknown_question", "too_long", ""]
    assert output.get_column("needs_review")[1:] == ["true", "true", "false"]


def test_a_file_with_none_of_the_models_questions_is_refused(model):
    with pytest.raises(NotFoundError, match="'dark plant', 'puddle', 'sugar test'"):
        smallclass.classify(model, [{"question": "volcano", "text": "lava"}])
    with pytest.raises(NotFoundError, match="--question"):
        smallclass.classify(model, [{"text": "lava"}])


def test_a_file_name_is_not_taken_for_an_answer(model, tmp_path):
    (tmp_path / "a.csv").write_text("text\nheat\n")
    with pytest.raises(SmallclassError, match="To mark a file"):
        model.classify(str(tmp_path / "a.csv"), "puddle")


def test_sentences_are_labelled_one_by_one_with_offsets(tmp_path):
    model = smallclass.train(read_example_rows("puddle"), tmp_path / "m", unit="sentence")
    (result,) = model.classify(DIARY)
    actual = [(DIARY[s.start : s.end], s.label) for s in result.sentences]
    texts = [
        "😀 It goes down the drain.",
        "The sun heats it and it turns into a gas",
        "It evaporates.",
    ]
    labels = [alone.label for alone in model.classify(texts, unit="answer")]
    assert actual == list(zip(texts, labels, strict=True))
    assert labels[0] == "0" != labels[1]
    output = smallclass.classify(model, [{"text": DIARY}, {"text": ""}])
    pairs = zip(output.get_column("sentence"), output.get_column("label_predicted"), strict=True)
    assert list(pairs) == [*actual, ("", "0")]


def test_abbreviations_and_decimals_do_not_end_a_sentence():
    text = "Mr. Lee used 2.5 g of salt, e.g. in water. It dissolved!"
    assert [text[start:end] for start, end in find_sentence_spans(text)] == [text[:42], text[43:]]


@pytest.mark.parametrize(
    ("cells", "names", "values"),
    [
        (["1", "1.0", "1,0", "1.00 / 2", "1e+00", "１", "0"], ["0", "1"], [0, 1]),
        (["1½", "1,5", "1 ½", "10", "2", "-1"], ["-1", "1½", "2", "10"], [-1, 1.5, 2, 10]),
        (["2", "0", "-", "n/a", "-- / 2", "#DIV/0!", "Not yet graded"], ["0", "2"], [0, 2]),
        (["10/10", "0/10", "2/10"], ["0/10", "2/10", "10/10"], [0, 2, 10]),
        (["1", "1/2", "0"], ["0", "1/2", "1"], [0, 0.5, 1]),
        (["Correct", "correct ", "CORRECT.", "wrong"], ["Correct", "wrong"], None),
        (["1", "?", "other"], ["1", "other"], None),
        (["+", "-", "?"], ["+", "-", "?"], None),
    ],
)
def test_spellings_of_a_mark_are_one_label(cells, names, values):
    labels = Labels.from_cells(cells)
    assert (list(labels.names), labels.values) == (names, values)


def test_markup_and_terminal_codes_from_a_file_are_printed_as_text(model, capsys):
    print_result("[red]a[/blue] :smile: \x1b[2J")
    print_result(Text("\x1b]0;title\x07"))
    print_result(model)
    printed = capsys.readouterr().out
    assert printed.startswith("[red]a[/blue] :smile: ?[2J\n?]0;title\n")
    assert "puddle" in printed
