"""How large a table may be. docs/files.md states these limits."""

from smallclass.errors import TooLargeError

MAX_BYTES = 500_000_000
"""Applies to a file, and to a workbook's uncompressed size."""

MAX_ROWS = 10_000_000
MAX_CELLS = 50_000_000
"""Rows times columns. A few bytes can describe a great many empty or repeated cells."""


def check_bytes(source: object, size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(
            f"{source} holds {size / 1e6:,.0f} MB of data and the limit is "
            f"{MAX_BYTES / 1e6:,.0f} MB. Split it into smaller files."
        )


def check_cells(source: object, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise TooLargeError(
            f"{source} has {rows:,} rows of {columns:,} columns and the limit is {MAX_CELLS:,} "
            f"cells, in {MAX_ROWS:,} rows. Delete stray cells far from the table, or split it."
        )
