import csv
import io
import json
import zipfile

import polars
import pytest
import xlsxwriter

from smallclass.errors import SmallclassError, TooLargeError
from smallclass.tables import Table, limits, read_table, write_table

HEADER = ["id", "text", "label"]
ROWS = [
    ["007", "Das Wasser verdunstet, weil es wärmer wird; schön", "1,5"],
    ["008", 'Die Lösung heißt "Gas"\nund steigt über die Straße', "NA"],
    ["009", "", "0"],
]


def format_delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("title", [[], [["Year 7, test 2"], []], [["Class", "7b", "May"]]])
def test_csv_as_people_save_it_gives_the_clean_rows(tmp_path, separator, encoding, title):
    rows = [*title, [" ID", "Text ", "LABEL"], ROWS[0], [], ["", "", ""], *ROWS[1:]]
    (tmp_path / "a.csv").write_bytes(format_delimited(rows, separator).encode(encoding))
    table = read_table(tmp_path / "a.csv", ["text", "label"])
    assert table.rows == ROWS
    assert table.get_column("label") == ["1,5", "NA", "0"]
    assert table.numbers == [len(title) + number for number in (2, 5, 6)]


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Read me").write_row(0, 0, ["Notes", "about", "this"])
        sheet = book.add_worksheet("Answers")
        sheet.write(0, 0, "Test 2")
        for index, row in enumerate([HEADER, ["007", 42, 2.0], ["008", "b", 0.5]], 2):
            sheet.write_row(index, 1, row)
    table = read_table(tmp_path / "a.xlsx", ["text", "label"])
    assert (table.columns, table.rows) == (HEADER, [["007", "42", "2"], ["008", "b", "0.5"]])


def test_two_sheets_of_answers_are_refused_by_name(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for name in ("7a", "7b"):
            book.add_worksheet(name).write_row(0, 0, HEADER)
    with pytest.raises(SmallclassError, match="'7a', '7b'"):
        read_table(tmp_path / "a.xlsx", ["text"])


def test_json_lines_keep_labels_as_written(tmp_path):
    lines = ['{"text": "a\u2028b", "label": 1.0}', "", '{"label": true, "text": null}']
    (tmp_path / "a.jsonl").write_text("\n".join(lines), encoding="utf-8")
    assert read_table(tmp_path / "a.jsonl").rows == [["a\u2028b", "1.0"], ["", "true"]]


def test_parquet_numbers_and_gaps_become_text(tmp_path):
    marks = polars.Series([0.1, None, float("nan"), 2], dtype=polars.Float32)
    polars.DataFrame({"label": marks}).write_parquet(tmp_path / "a[1].parquet")
    assert read_table(tmp_path / "a[1].parquet").get_column("label") == ["0.1", "", "", "2"]


def test_tab_separated_text_may_hold_bare_quotes(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tlabel\n"Heat" does it\t1\nb\t0\n')
    assert read_table(tmp_path / "a.tsv").get_column("text") == ['"Heat" does it', "b"]


def test_a_single_column_keeps_commas_and_blank_answers(tmp_path):
    (tmp_path / "a.csv").write_text('text\nheat, light\n""\nwater\n')
    assert read_table(tmp_path / "a.csv", ["text"]).get_column("text") == [
        "heat, light",
        "",
        "water",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", 'text,label\n"never closed,1\nb,0\n', "row 2: a double quote"),
        ("a.csv", "text,label\nheat, light,1\n", "row 2: 3 cells under 2 headers"),
        (
            "a.csv",
            "answer,label\na,1\n",
            "Known: 'answer', 'label'. Name the right one with --text",
        ),
        ("a.csv", "text,Text\na,b\n", "2 columns named 'text'"),
        ("a.jsonl", json.dumps({"text": "a"}) + "\n{", "line 2: not valid JSON"),
        ("a.jsonl", "[1]", "one JSON object"),
        ("a.jsonl", "[" * 100_000, "not valid JSON"),
        ("a.xlsx", "text", "not a readable workbook"),
        ("a.parquet", "text", "not a readable Parquet"),
        ("a.zip", "text", "not a readable zip"),
        ("a.docx", "text", "'.csv'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(SmallclassError, match=message):
        read_table(tmp_path / name, ["text", "label"]).get_column("text", "--text")


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    with pytest.raises(TooLargeError, match="limit"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_text_that_is_stored_once_counts_each_time_it_is_used(tmp_path, suffix):
    texts = ["x" * 30_000] * 20_000
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, texts)
    polars.select(text=polars.repeat(texts[0], len(texts))).write_parquet(tmp_path / "a.parquet")
    with pytest.raises(TooLargeError, match=r"holds 60\d MB of data and the limit is 500 MB"):
        read_table(tmp_path / f"a{suffix}")


def test_a_stray_cell_far_from_the_table_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write(999_999, 90, "x")
    with pytest.raises(TooLargeError, match=r"1,000,000 rows of 91 columns.*stray cells"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_a_table_with_too_many_cells_is_refused(tmp_path, monkeypatch, suffix):
    write_table(Table("", HEADER, ROWS, []), tmp_path / f"a{suffix}")
    monkeypatch.setattr(limits, "MAX_CELLS", 8)
    with pytest.raises(TooLargeError, match="rows of 3 columns and the limit is 8 cells"):
        read_table(tmp_path / f"a{suffix}")


def test_without_known_columns_the_largest_visible_sheet_is_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Read me").write_row(0, 0, ["Notes"])
        for name in ("Answers", "Old"):
            sheet = book.add_worksheet(name)
            sheet.write_column(0, 0, ["Why?", name])
        sheet.hide()
    assert read_table(tmp_path / "a.xlsx", ["text"]).rows == [["Answers"]]


@pytest.mark.parametrize(
    "text", ["it doesn\u2019t", "José García, 100°C", "l\u2019eau s\u2019évapore"]
)
def test_short_windows_1252_file_is_decoded_and_its_encoding_named(tmp_path, text):
    (tmp_path / "a.csv").write_text(f'text\n"{text}"\n', encoding="cp1252")
    table = read_table(tmp_path / "a.csv", ["text"])
    assert table.rows == [[text]]
    assert "read as Windows-125" in table.recognised
    assert "--encoding" in table.recognised


@pytest.mark.parametrize("file_encoding", ["cp1255", "utf-8-sig"])
def test_encoding_option_applies_unless_there_is_a_byte_order_mark(tmp_path, file_encoding):
    (tmp_path / "a.csv").write_text("name,text\nדוד,the ice melts\n", encoding=file_encoding)
    table = read_table(tmp_path / "a.csv", encoding="cp1255")
    assert (table.rows, table.recognised) == ([["דוד", "the ice melts"]], "")


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("utf-8", "line 2: .* not valid utf-8"), ("hex", "not a text encoding")],
)
def test_wrong_encoding_option_is_rejected(tmp_path, encoding, message):
    (tmp_path / "a.csv").write_text("text\ncafé\n", encoding="cp1252")
    with pytest.raises(SmallclassError, match=message):
        read_table(tmp_path / "a.csv", encoding=encoding)


def test_direction_marks_in_headers_are_ignored(tmp_path):
    (tmp_path / "a.csv").write_text("\u200ftext,label\u200e\na,1\n", encoding="utf-8")
    assert read_table(tmp_path / "a.csv", ["text", "label"]).get_column("label") == ["1"]


def test_zip_file_is_read_if_it_holds_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.csv.zip", "w") as archive:
        archive.writestr("Quiz.csv", format_delimited([HEADER, *ROWS]))
        archive.writestr("__MACOSX/._Quiz.csv", "metadata")
    assert read_table(path, ["text"]).rows == ROWS
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("Other.csv", "text")
    with pytest.raises(SmallclassError, match=r"exactly one table.*Other\.csv"):
        read_table(path)
