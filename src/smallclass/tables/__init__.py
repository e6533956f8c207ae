"""Read and write users' files. Every cell is text."""

from smallclass.tables.output import check_output, write_atomically, write_output
from smallclass.tables.read import TableSource, read_table, read_tables
from smallclass.tables.table import Table
from smallclass.tables.write import check_writable, write_table

__all__ = [
    "Table",
    "TableSource",
    "check_output",
    "check_writable",
    "read_table",
    "read_tables",
    "write_atomically",
    "write_output",
    "write_table",
]
