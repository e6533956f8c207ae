"""Qualtrics surveys. They hold no marks, so those are in columns that the user has added."""

import re
from collections.abc import Sequence

from smallclass.errors import format_names
from smallclass.tables import Table
from smallclass.tables.export import Export, Item
from smallclass.tables.table import normalize_header

_IMPORT_ID = re.compile(r'"ImportId"\s*:\s*"([^"]*)"')
_TEXT_ENTRY = re.compile(r"QID\d+(_\d+)?_TEXT")
_CHOICE = re.compile(r"QID\d+(_\d+)?")
_MARK = r"(?:marks?|scores?|labels?|points|grades?)"
_LEGACY_START = ["responseid", "responseset", "name"]
_LEGACY_FIXED_COLUMN_COUNT = 10
_PERSONAL_HEADER = re.compile(
    r"recipient.*|external.*reference|location.*|ipaddress|name|emailaddress"
)
_ADVICE = (
    "Qualtrics exports no marks. Add a column for each question, named like 'Q2 mark', or say "
    "which columns to use with --text and --label."
)


def parse_export(sheet: Table) -> Export | None:
    headers = [normalize_header(header) for header in sheet.columns]
    if len(sheet) > 1 and sum('"ImportId"' in cell for cell in sheet.rows[1]) > 1:
        first_row_index, names = 2, headers
        ids = [match[1] if (match := _IMPORT_ID.search(cell)) else "" for cell in sheet.rows[1]]
        answers = [index for index, name in enumerate(ids) if _TEXT_ENTRY.fullmatch(name)]
        choices = [sheet.columns[i] for i, name in enumerate(ids) if _CHOICE.fullmatch(name)]
    elif sheet.rows and [normalize_header(cell) for cell in sheet.rows[0][:3]] == _LEGACY_START:
        choices = []
        first_row_index, names = 1, [normalize_header(cell) for cell in sheet.rows[0]]
        answers = [
            index
            for index in range(_LEGACY_FIXED_COLUMN_COUNT, len(headers))
            if names[index] and not re.search(rf"(\b|_){_MARK}$", headers[index])
            if any(character.isalpha() for row in sheet.rows[1:] for character in row[index])
        ]
    else:
        return None
    wordings = sheet.rows[0]
    items = [
        Item(
            sheet.columns[index],
            index,
            _find_mark_column(headers, index, answers),
            wording=wordings[index],
        )
        for index in answers
    ]
    people = [index for index, name in enumerate(names) if _PERSONAL_HEADER.fullmatch(name)]
    attempts = sheet.take(range(first_row_index, len(sheet)))
    remarks = [f"Left out as not text entry: {format_names(choices, 5)}."] if choices else []
    auxiliary = [index for index, header in enumerate(sheet.columns) if header in choices]
    return Export("a Qualtrics survey", sheet, attempts, items, people, remarks, _ADVICE, auxiliary)


def _find_mark_column(headers: Sequence[str], answer: int, answers: Sequence[int]) -> int | None:
    """One named after the question; or a plain "Mark", beside it or for the only question."""
    name = re.escape(headers[answer])
    pattern = re.compile(rf"{name}[\W_]+{_MARK}\W?|{_MARK}[\W_]+{name}\W?")
    neighbours = range(len(headers)) if len(answers) == 1 else range(len(headers))[answer + 1 :][:1]
    matches = [index for index, header in enumerate(headers) if pattern.fullmatch(header)]
    matches = matches or [index for index in neighbours if re.fullmatch(_MARK, headers[index])]
    return matches[0] if len(matches) == 1 else None
