"""Canvas Classic Quizzes: the Student Analysis report."""

import re

from smallclass.classification.data.labels import parse_number
from smallclass.tables import Table
from smallclass.tables.export import Export, Item
from smallclass.tables.table import normalize_header
from smallclass_lms.default_zeros import blank_default_zeros
from smallclass_lms.marks import NUMBER

_QUESTION = re.compile(r"(\d+):\s*(.*)", re.DOTALL)
_POINTS = re.compile(rf"({NUMBER})(?:\.\d+)?")
"""The header of a question's marks. pandas saves a repeated "1.0" as "1.0.1"."""

_ZEROS_REMARK = (
    "Canvas writes 0 for an essay that is not graded yet, so train only on graded quizzes."
)


def parse_export(sheet: Table) -> Export | None:
    headers = [normalize_header(header) for header in sheet.columns]
    items, totals_index = [], headers.index("n correct") if "n correct" in headers else 0
    for index, header in enumerate(sheet.columns[1:]):
        question, points = _QUESTION.fullmatch(sheet.columns[index]), _POINTS.fullmatch(header)
        # Where the totals show that this is Canvas, one matching header of the pair is enough.
        if not ((question and points) or (index + 1 < totals_index and (question or points))):
            continue
        rows = zip(sheet.numbers, sheet.rows, strict=True)
        absent = {n for n, row in rows if not (row[index] + row[index + 1]).strip()}
        # The id changes when a quiz is copied to next year's course, and the wording does not.
        title = (question and question[2]) or sheet.columns[index]
        scored = not points or bool(parse_number(points[1]))
        items.append(Item(title, index, index + 1, title, absent=absent, scored=scored))
    if not items:
        return None
    attempts, remarks = blank_default_zeros(sheet, items)
    people = [headers.index("id")] if "id" in headers else []
    people += [0] * (people == [1])
    return Export(
        "a Canvas student analysis", sheet, attempts, items, people, [*remarks, _ZEROS_REMARK]
    )
