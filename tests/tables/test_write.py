import csv
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallclass.errors import TooLargeError
from smallclass.tables import Table, read_table, write_table
from smallclass.tables.formulas import escape_cell, unescape_cell

CELLS = ["=1+1", "@SUM(A1)", "- a list", "-5", "'=x", "007", "1.50", "2", "é\n“two” lines", " a "]
CELLS += ["1/2"]


def build_table(cells):
    return Table.from_records({"id": f"r{index}", "text": cell} for index, cell in enumerate(cells))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_what_is_written_reads_back_unchanged(tmp_path, suffix):
    write_table(build_table(CELLS), tmp_path / f"a{suffix}")
    assert read_table(tmp_path / f"a{suffix}").get_column("text") == CELLS


def test_formulas_stay_text_in_a_spreadsheet(tmp_path):
    write_table(build_table(CELLS), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["text"] for row in csv.DictReader(file)]
    assert cells[:4] == ["'=1+1", "'@SUM(A1)", "'- a list", "-5"]
    assert cells[-1] == "'1/2"
    write_table(build_table(CELLS), tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_workbook_formats_an_empty_column_as_text(tmp_path):
    write_table(build_table(["", ""]), tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert b'numFmtId="49"' in archive.read("xl/styles.xml")
        assert b'<col min="2" max="2"' in archive.read("xl/worksheets/sheet1.xml")


@given(st.text(alphabet="'=+-@1./a \t", max_size=6))
def test_escaping_can_always_be_undone(cell):
    assert unescape_cell(escape_cell(cell)) == cell


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_table(build_table(["old"]), tmp_path / "a.xlsx")
    with pytest.raises(TooLargeError, match="32,767"):
        write_table(build_table(["x" * 40_000]), tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").get_column("text") == ["old"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [".a.xlsx.sha256", "a.xlsx"]


def test_an_added_column_never_replaces_the_users_own():
    table = Table.from_records([{"Mark": "a", "Mark_previous": "b"}]).with_columns({"mark": ["c"]})
    assert table.to_records() == [
        {"Mark_previous_previous": "a", "Mark_previous": "b", "mark": "c"}
    ]
