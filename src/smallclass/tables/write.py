"""Write a table in the format that its file extension names."""

import csv
import io
import json
import os
import re
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from pathlib import Path

from smallclass.errors import NotFoundError, SmallclassError, TooLargeError, require_extra
from smallclass.tables.formulas import FRACTION, escape_cell
from smallclass.tables.output import check_output, write_output
from smallclass.tables.table import Table

_PLAIN_NUMBER = re.compile(r"0|-?(0\.\d{0,8}[1-9]|[1-9]\d{0,5}(\.\d{0,8}[1-9])?)", re.ASCII)
"""Numbers that a spreadsheet shows exactly as written, unlike 007 and 1.50."""
_TEXT_FORMAT_ID = 49


def check_writable(
    path: str | os.PathLike[str], inputs: Iterable[object] = (), overwrite: bool = False
) -> Path:
    """Raise the error that `write_table` would raise for `path`, before the work is done."""
    path = check_output(path, inputs, overwrite)
    _get_writer(path)
    return path


def write_table(
    table: Table,
    path: str | os.PathLike[str],
    inputs: Iterable[object] = (),
    overwrite: bool = False,
) -> None:
    """Write atomically. Without `overwrite`, only unedited smallclass output is replaced."""
    writer = _get_writer(Path(path))
    with write_output(path, inputs, overwrite) as temporary_path:
        writer(table, temporary_path)


def _get_writer(path: Path) -> Callable[[Table, Path], None]:
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise NotFoundError(f"writer for {path}, which ends in", path.suffix, _WRITERS)
    if suffix == ".parquet":
        with require_extra("parquet", f"Writing {path}"):
            import_module("polars")
    return _WRITERS[suffix]


def _write_delimited(table: Table, path: Path, separator: str) -> None:
    # Excel needs a byte-order mark to read UTF-8, and some other programs mishandle one, so it
    # is written only for non-ASCII text.
    rows = [table.columns, *table.rows]
    is_ascii = all(cell.isascii() for row in rows for cell in row)
    with path.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(map(escape_cell, row) for row in rows)


def _write_workbook(table: Table, path: Path) -> None:
    import xlsxwriter

    try:
        with xlsxwriter.Workbook(buffer := io.BytesIO(), {"constant_memory": True}) as workbook:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            text_format = workbook.add_format({"num_format": _TEXT_FORMAT_ID})
            for index in _find_mark_entry_columns(table):
                sheet.set_column(index, index, None, text_format)
            for row_index, row in enumerate([table.columns, *table.rows]):
                for column_index, cell in enumerate(row):
                    if _PLAIN_NUMBER.fullmatch(cell):
                        error_code = sheet.write_number(row_index, column_index, float(cell))
                    else:
                        error_code = cell and sheet.write_string(row_index, column_index, cell)
                    if error_code:
                        raise TooLargeError(
                            f"Row {row_index + 1} does not fit in a workbook, which holds "
                            "1,048,576 rows and 32,767 characters a cell. Write a .csv file."
                        )
    except xlsxwriter.exceptions.FileCreateError as error:
        cause = error.args[0]  # The OSError from one of its temporary files.
        traceback.clear_frames(cause.__traceback__)  # Closes its ZipFile before `buffer`.
        raise cause from None
    path.write_bytes(buffer.getbuffer())


def _find_mark_entry_columns(table: Table) -> list[int]:
    """Columns that are empty or hold fractions. Formatted as text, a typed `1/2` stays `1/2`."""
    return [
        index
        for index in range(len(table.columns))
        if all(not row[index] or FRACTION.fullmatch(row[index]) for row in table.rows)
    ]


def _check_distinct_columns(table: Table) -> None:
    if len(set(table.columns)) < len(table.columns):
        raise SmallclassError(
            f"{table.source} has columns with the same name. Write a .csv or .xlsx file instead."
        )


def _write_json_lines(table: Table, path: Path) -> None:
    _check_distinct_columns(table)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(
            json.dumps(record, ensure_ascii=False) + "\n" for record in table.to_records()
        )


def _write_parquet(table: Table, path: Path) -> None:
    import polars

    _check_distinct_columns(table)
    schema = dict.fromkeys(table.columns, polars.String)
    # Through a buffer, so that a full disk raises OSError and not one of polars' own errors.
    polars.DataFrame(table.rows, schema=schema, orient="row").write_parquet(buffer := io.BytesIO())
    path.write_bytes(buffer.getbuffer())


_WRITERS: dict[str, Callable[[Table, Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".xlsx": _write_workbook,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
