"""Read a column of numbers, however the spreadsheet's language spells them.

Babel parses a number in a known locale. Here the locale is unknown, and the column decides it.
"""

import re
from collections.abc import Iterable
from unicodedata import normalize

from smallclass.errors import SmallclassError

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.ASCII | re.IGNORECASE)
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII)
_SWAP_SEPARATORS = str.maketrans(",.", ".,")
_MAX_LENGTH = 40


def parse_number_column(cells: Iterable[str], location: str) -> dict[str, float]:
    """The value of each cell that is a number. The column as a whole says what a comma means."""
    texts = {
        cell: _GROUPING.sub("", normalize("NFKC", cell)).replace("−", "-")
        for cell in cells
        if len(cell) <= _MAX_LENGTH
    }
    point_values = {
        cell: value for cell, text in texts.items() if (value := _parse_float(text)) is not None
    }
    if not any("," in text for text in texts.values()):
        return point_values
    comma_values = {
        cell: value
        for cell, text in texts.items()
        if (value := _parse_float(text.translate(_SWAP_SEPARATORS))) is not None
    }
    only_points = point_values.keys() - comma_values.keys()
    only_commas = comma_values.keys() - point_values.keys()
    ambiguous = [cell for cell in point_values if "," in cell and cell in comma_values]
    if ambiguous and bool(only_points) == bool(only_commas):
        raise SmallclassError(
            f"{location}: the comma in {ambiguous[0]!r} may mark thousands or decimals. "
            "Save the column with a decimal point and no thousands separator."
        )
    return comma_values | point_values if only_points else point_values | comma_values


def _parse_float(text: str) -> float | None:
    plain = text.replace(",", "") if _GROUPED.fullmatch(text) else text
    return float(plain) if _PLAIN.fullmatch(plain) else None
