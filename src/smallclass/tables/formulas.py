"""Keep CSV text from becoming a formula or a date when a spreadsheet opens it."""

import re

_NUMBER = r"([-+]?|-- / )\d+([.,]\d+)?([eE][-+]?\d+)?"
"""A number, or what Google Forms writes where there is no mark."""
FRACTION = re.compile(r"\d\d? ?/ ?\d\d?")
"""Spreadsheets convert `1/2` to 2 January or 1 February."""
_NEEDS_ESCAPE = re.compile(rf"'*((?!{_NUMBER}\Z)[=+\-@\t\r].|{FRACTION.pattern}\Z)", re.DOTALL)


def escape_cell(cell: str) -> str:
    return f"'{cell}" if _NEEDS_ESCAPE.match(cell) else cell


def unescape_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_ESCAPE.match(cell) else cell
