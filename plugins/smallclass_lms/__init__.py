"""Read quiz exports and logs as learning platforms write them. docs/files.md has the layouts."""

from collections.abc import Sequence

from smallclass.tables import Table
from smallclass.tables.export import ANSWER_COLUMN
from smallclass_lms import canvas, forms, moodle, moodle_join, moodle_logs, qualtrics

__all__ = ["read_export"]

_PARSERS = (
    qualtrics.parse_export,
    forms.parse_google_export,
    forms.parse_microsoft_export,
    canvas.parse_export,
    moodle.parse_export,
)


def read_export(tables: list[Table], expected: Sequence[str]) -> list[Table]:
    """Replace the tables that are exports. This is the `smallclass.readers` entry point."""
    tables = moodle_join.join_reports(moodle_logs.read_logs(tables), expected)
    return [_convert_table(table, expected) for table in tables]


def _convert_table(table: Table, expected: Sequence[str]) -> Table:
    # A sheet that smallclass wrote from an export still has some of the export's columns.
    if table.recognised or ANSWER_COLUMN in table:
        return table
    exports = (parse(table) for parse in _PARSERS)
    return next((export.table(expected) for export in exports if export), table)
