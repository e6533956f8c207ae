"""Open a user's table, whichever format it is in."""

import io
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from smallclass import registry
from smallclass.errors import NotFoundError, SmallclassError, require_extra
from smallclass.tables.delimited import read_delimited
from smallclass.tables.input_file import InputFile
from smallclass.tables.limits import check_bytes, check_cells
from smallclass.tables.table import Table, format_cell
from smallclass.tables.workbook import read_workbook

TableSource = str | os.PathLike[str] | Table | Iterable[Mapping[str, Any]]


def read_table(
    source: TableSource, expected: Sequence[str] = (), encoding: str | None = None
) -> Table:
    """Read a file or a list of dicts. The `expected` columns help to find the header."""
    return read_tables([source], expected, encoding)[0]


def read_tables(
    sources: Sequence[TableSource], expected: Sequence[str] = (), encoding: str | None = None
) -> list[Table]:
    """Read several files. Those that are parts of one export are returned as one table.

    Each `smallclass.readers` plugin is called with the tables and `expected`. It replaces or joins
    the tables that it recognises, and returns the others unchanged.
    """
    results = [_read_source(source, expected, encoding) for source in sources]
    tables = [table for table, _ in results]
    for name in registry.list_plugins("reader"):
        tables = registry.load_plugin("reader", name)(tables, expected)
    # Added last, because the plugins skip a table whose `recognised` is set.
    for source_table, remark in results:
        if remark:
            index = next((i for i, t in enumerate(tables) if t.source == source_table.source), 0)
            recognised = f"{tables[index].recognised} {remark}".strip()
            tables[index] = replace(tables[index], recognised=recognised)
    return tables


def _read_source(
    source: TableSource, expected: Sequence[str], encoding: str | None
) -> tuple[Table, str]:
    """The table before any plugin sees it, and the remark on its encoding."""
    if isinstance(source, Table):
        return source, ""
    if not isinstance(source, str | os.PathLike):
        records = list(source)
        if not all(isinstance(record, Mapping) for record in records):
            raise SmallclassError(
                "Give a file or a list of dicts, one a row. For a pandas frame, "
                "pass frame.to_dict('records'); for a polars frame, frame.to_dicts()."
            )
        return Table.from_records(records), ""
    path = Path(source)
    if not path.is_file():
        raise SmallclassError(f"There is no file {path}.")
    if path.suffix.lower() not in (*_READERS, ".zip"):
        advice = "Save it in one of these formats."
        raise NotFoundError(f"reader for {path}, which ends in", path.suffix, _READERS, advice)
    file = InputFile.from_path(path, encoding)
    if file.suffix == ".zip":
        file = file.extract_member(_READERS)
    return _READERS[file.suffix](file, expected), file.remark


def _read_json_lines(file: InputFile, expected: Sequence[str]) -> Table:
    path, records = file.source, {}
    for number, line in enumerate(io.StringIO(file.decode(), newline=None), 1):
        if not line.strip():
            continue
        try:
            # Numbers stay as they are written, so that a label of 1.0 comes back as 1.0.
            records[number] = json.loads(line, parse_float=str, parse_int=str)
            json.dumps(records[number], ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else type(error).__name__
            raise SmallclassError(f"{path}, line {number}: not valid JSON ({cause}).") from None
        if not isinstance(records[number], dict):
            raise SmallclassError(f"{path}, line {number}: expected one JSON object a line.")
    table = Table.from_records(records.values(), path)
    return replace(table, numbers=list(records))


def _read_parquet(file: InputFile, expected: Sequence[str]) -> Table:
    path = file.source
    with require_extra("parquet", f"Reading {path}"):
        import polars

    try:
        scan = polars.scan_parquet(io.BytesIO(file.content))
        check_cells(path, scan.select(polars.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
        texts = [
            c.cast(polars.String) for c in frame if c.dtype in (polars.String, polars.Categorical)
        ]
        check_bytes(path, sum(int(t.str.len_bytes().cast(polars.Int64).sum()) for t in texts))
    except polars.exceptions.PolarsError as error:
        raise SmallclassError(f"{path} is not a readable Parquet file ({error}).") from None
    # A 32-bit 0.1 would otherwise widen to 0.100000001490116.
    frame = frame.with_columns(polars.col(polars.Float32).cast(polars.String).cast(polars.Float64))
    rows = [list(map(format_cell, row)) for row in frame.iter_rows()]
    return Table(path, frame.columns, rows, list(range(1, len(rows) + 1)))


_READERS: dict[str, Callable[[InputFile, Sequence[str]], Table]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".xlsx": read_workbook,
    ".ods": read_workbook,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
}
