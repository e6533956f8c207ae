"""CSV and TSV, with whatever separator the spreadsheet program chose."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice

from smallclass.errors import SmallclassError
from smallclass.tables.formulas import unescape_cell
from smallclass.tables.grid import (
    HEADER_SEARCH_ROWS,
    Grid,
    build_table,
    count_expected_headers,
    count_nonblank_cells,
    find_header,
)
from smallclass.tables.input_file import InputFile
from smallclass.tables.limits import check_cells
from smallclass.tables.table import Table

SEPARATORS = ",;\t|"
csv.field_size_limit(2**31 - 1)


def read_delimited(file: InputFile, expected: Sequence[str]) -> Table:
    text = file.decode()
    separator = max(SEPARATORS, key=lambda candidate: _score_separator(text, candidate, expected))
    line_count = max(text.count("\n"), text.count("\r"), 1)
    check_cells(file.source, line_count, text.count(separator) // line_count + 1)
    grid: Grid = []
    try:
        grid.extend(_parse_rows(text, separator, strict=True))
    except csv.Error as error:
        if separator != "\t":
            raise SmallclassError(
                f"{file.source}, row {len(grid) + 1}: a double quote is misplaced or never closed "
                f'({error}). Inside a quoted cell, write a quote as "".'
            ) from None
        # Many programs write tab-separated text with no quoting at all.
        grid = list(csv.reader(io.StringIO(text, newline=""), "excel-tab", quoting=csv.QUOTE_NONE))
    return build_table([list(map(unescape_cell, row)) for row in grid], file.source, expected)


def _parse_rows(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=strict)


def _score_separator(
    text: str, separator: str, expected: Sequence[str]
) -> tuple[int, bool, int, bool]:
    """Score `separator` by the header that it yields, since answers contain many commas."""
    rows = list(islice(_parse_rows(text[:1_000_000], separator, strict=False), HEADER_SEARCH_ROWS))
    if not any(map(count_nonblank_cells, rows)):
        return 0, False, 0, False
    header_index = find_header(rows, expected)
    width = len(header := rows[header_index])
    rows_fit = all(len(row) <= width for row in rows[header_index:])
    return count_expected_headers(header, expected), width > 1 and rows_fit, width, rows_fit
