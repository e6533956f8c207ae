"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence

from smallclass.errors import SmallclassError, format_names
from smallclass.tables.grid import HEADER_SEARCH_ROWS, Grid, build_table, count_expected_headers
from smallclass.tables.input_file import InputFile
from smallclass.tables.limits import check_bytes, check_cells
from smallclass.tables.table import Table, format_cell

_EXTENT = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_SHARED_TEXT = re.compile(rb't="s"[^>]{0,99}><v>(\d{1,9})')


def read_workbook(file: InputFile, expected: Sequence[str]) -> Table:
    """Read the sheet with the most expected columns, or else the one with the most cells."""
    from python_calamine import CalamineError

    try:
        grids = dict(_read_sheets(file))
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise SmallclassError(
            f"{file.source} is not a readable workbook ({error}). Save it again, without a "
            "password and without stray cells far from the table."
        ) from None
    if not grids:
        raise SmallclassError(f"{file.source} is empty.")
    scores = {
        name: max(count_expected_headers(row, expected) for row in grid[:HEADER_SEARCH_ROWS])
        for name, grid in grids.items()
    }
    best = max(grids, key=lambda name: (scores[name], len(grids[name]) * len(grids[name][0])))
    table = build_table(grids[best], file.source, expected)
    header = expected if scores[best] else table.columns
    match_counts = {
        name: max(count_expected_headers(row, header) for row in grid[:HEADER_SEARCH_ROWS])
        for name, grid in grids.items()
    }
    if (
        len(similar_sheets := [name for name in grids if match_counts[name] == match_counts[best]])
        > 1
    ):
        raise SmallclassError(
            f"{file.source} has several sheets with the same columns: "
            f"{format_names(similar_sheets)}. Put their rows on one sheet, or save one by itself."
        )
    return table


def _check_size(file: InputFile) -> None:
    """Runs before loading, which fills in every empty cell and copies shared text."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        check_bytes(file.source, sum(member.file_size for member in archive.infolist()))
        names, shared, text_size = archive.namelist(), "xl/sharedStrings.xml", 0
        strings = archive.read(shared).split(b"<si>")[1:] if shared in names else []
        for name in (name for name in names if name.startswith("xl/worksheets/")):
            sheet = archive.read(name)
            if extent := _EXTENT.search(sheet, endpos=10_000):
                width = sum(26**index * (code - 64) for index, code in enumerate(extent[1][::-1]))
                check_cells(file.source, int(extent[2]), width)
            indices = (int(match[1]) for match in _SHARED_TEXT.finditer(sheet))
            text_size += sum(len(strings[index]) for index in indices if index < len(strings))
            check_bytes(file.source, text_size)


def _read_sheets(file: InputFile) -> Iterator[tuple[str, Grid]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    _check_size(file)
    height = width = 0
    with CalamineWorkbook.from_filelike(io.BytesIO(file.content)) as workbook:
        for metadata in workbook.sheets_metadata:
            if metadata.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
            if sheet.end:
                height, width = height + sheet.end[0] + 1, max(width, sheet.end[1] + 1)
                check_cells(file.source, height, width)
                rows = sheet.to_python(skip_empty_area=False)
                yield metadata.name, [list(map(format_cell, row)) for row in rows]
