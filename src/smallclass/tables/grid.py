"""Find the table in a sheet of cells: below any title, and without empty rows and margins."""

from collections.abc import Sequence

from smallclass.errors import SmallclassError
from smallclass.tables.limits import check_cells
from smallclass.tables.table import Table, normalize_header

HEADER_SEARCH_ROWS = 30
_MAX_TITLE_WIDTH = 4

Grid = list[list[str]]


def count_nonblank_cells(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def count_expected_headers(row: Sequence[str], expected: Sequence[str]) -> int:
    """How many of the expected column names a row holds."""
    return len(set(map(normalize_header, expected)) & set(map(normalize_header, row)))


def find_header(grid: Grid, expected: Sequence[str]) -> int:
    """The first row with the most expected names; failing that, the first that is no title."""
    rows = grid[:HEADER_SEARCH_ROWS]
    widths = [count_nonblank_cells(row) for row in rows]
    first = next(index for index, width in enumerate(widths) if width > max(widths) / 2)
    scores = [count_expected_headers(row, expected) for row in rows]
    best = scores.index(max(scores))
    # Below a full and wide row, a single expected name is more likely somebody's answer.
    is_answer = scores[best] == 1 and first < best and widths[first] > _MAX_TITLE_WIDTH
    return first if not scores[best] or (is_answer and widths[first] >= widths[best]) else best


def build_table(grid: Grid, source: str, expected: Sequence[str]) -> Table:
    if not any(count_nonblank_cells(row) for row in grid[:HEADER_SEARCH_ROWS]):
        raise SmallclassError(
            f"{source} is empty: no header in its first {HEADER_SEARCH_ROWS} rows."
        )
    header_index = find_header(grid, expected)
    header = [name.strip() for name in grid[header_index]]
    width = len(header)
    check_cells(source, len(grid), width)
    rows, numbers = [], []
    for number, row in enumerate(grid[header_index + 1 :], header_index + 2):
        if count_nonblank_cells(row[width:]):
            raise SmallclassError(
                f"{source}, row {number}: {len(row)} cells under {width} headers. "
                "Put double quotes around text that contains the separator."
            )
        # With a single column, an empty cell is a blank answer and not a spacer.
        if count_nonblank_cells(row) or (row and width == 1):
            rows.append(row[:width] + [""] * (width - len(row)))
            numbers.append(number)
    used_indices = [
        index
        for index, name in enumerate(header)
        if name or any(row[index].strip() for row in rows)
    ]
    if len(used_indices) < width:
        header = [header[index] for index in used_indices]
        rows = [[row[index] for index in used_indices] for row in rows]
    return Table(source, header, rows, numbers)
