"""Find the columns that identify a student."""

import re
from collections.abc import Collection
from dataclasses import replace

from smallclass.tables import Table
from smallclass.tables.people import has_email_addresses, is_personal
from smallclass.tables.table import normalize_header

_IDENTIFIER = re.compile(r"(student|pupil|learner|candidate|user|sis)[ _]?(id|number|no\.?|name)?")
_SECTION = ("section", "class", "group")


def find_identity_columns(table: Table, one_row_per_student: bool) -> list[str]:
    """The columns that a gradebook repeats. Where a row is one answer, `id` names the row."""
    return [
        header
        for index, header in enumerate(table.columns)
        if table.columns.index(header) == index
        if (name := normalize_header(header)) != "ip address"
        if is_personal(header)
        or _IDENTIFIER.fullmatch(name)
        or name in _SECTION
        or (name == "id" and one_row_per_student)
        or has_email_addresses(table, index)
    ]


def find_student_key_columns(table: Table, identity_columns: Collection[str]) -> list[str]:
    """An address or an id identifies a student alone. Otherwise all the name columns do."""
    names = {header: normalize_header(header) for header in identity_columns}
    unique = [h for h in names if has_email_addresses(table, table.columns.index(h))]
    unique += [header for header, name in names.items() if _IDENTIFIER.fullmatch(name)]
    # Microsoft Forms' `ID` numbers the responses, whereas Canvas's `id` is the student's.
    if "total points" not in table:
        unique += [header for header, name in names.items() if name in ("id", "id number")]
    complete = [
        header for header in unique if any(row[table.columns.index(header)] for row in table.rows)
    ]
    return complete[:1] or [h for h, name in names.items() if name not in (*_SECTION, "id")]


def restore_identities(sheet: Table, answers: Table) -> Table:
    """Fill in the identities that an export states once for several rows.

    Moodle's "All tries" has the address on an attempt's first row only. Its reader gives the last
    row a pseudonym, which tells such a cell apart from an anonymous response.
    """
    rows = [list(row) for row in sheet.rows]
    for header in find_identity_columns(sheet, True):
        if answers.columns.count(header) == 1:
            index, previous = sheet.columns.index(header), ""
            pseudonyms = dict(zip(answers.numbers, answers.get_column(header), strict=True))
            for number, row in zip(sheet.numbers, rows, strict=True):
                if not row[index] and pseudonyms.get(number):
                    row[index] = previous
                previous = row[index] or previous
    return replace(sheet, rows=rows)
