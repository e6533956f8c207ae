"""Marks as platforms write them."""

from collections.abc import Callable, Collection
from dataclasses import replace

from smallclass.tables import Table

NUMBER = r"\d+(?:[.,]\d+)?"


def map_cells(
    table: Table, indices: Collection[int | None], convert: Callable[[str], str]
) -> Table:
    """Apply `convert` to the cells of the columns at `indices`."""
    selected = set(indices)
    rows = [
        [convert(cell) if index in selected else cell for index, cell in enumerate(row)]
        for row in table.rows
    ]
    return replace(table, rows=rows)
