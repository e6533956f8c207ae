"""Turn a column of marks into a criterion's labels, and reject marks that cannot be meant."""

import re
from collections.abc import Sequence
from decimal import Decimal

from smallclass.classification.columns import Columns
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.data.labels import MAX_LABELS, Labels, parse_number
from smallclass.classification.data.scale import Scale
from smallclass.errors import SmallclassError, format_names
from smallclass.tables import Table
from smallclass.tables.export import is_summary_row
from smallclass.tables.marks import is_date, is_excused, is_placeholder, is_unmarked
from smallclass.text.words import normalize_text

_LABEL_SEPARATOR = re.compile(r" ?[#;|+&,] ?")


class LabelParser:
    def __init__(self, table: Table, columns: Columns, notes: list[Note]) -> None:
        self._table, self._columns, self._notes = table, columns, notes
        self.scale = None if columns.scale is None else Scale.parse(columns.scale)

    def parse_labels(
        self,
        question: str,
        criterion: str,
        cells: Sequence[str],
        train_rows: Sequence[int],
        rows: Sequence[int],
    ) -> Labels | None:
        """The labels of `cells` at `train_rows`, or None if there are none to learn.

        The marks at all `rows` of the question are validated.
        """
        if self.scale:
            labels = self.scale.to_labels(cells[row] for row in rows)
        else:
            is_codes = self._columns.label_kind == "codes"
            labels = Labels.from_cells((cells[row] for row in train_rows), is_codes)
        for row in rows:
            self._check_mark(labels, criterion, cells[row], row)
        marks = [cells[row].strip() for row in train_rows if labels.get_index(cells[row]) >= 0]
        if not marks:
            return None
        label_count = len(labels.names)
        is_free_text = not labels.values and label_count > max(20, 0.8 * len(marks))
        if label_count > MAX_LABELS or is_free_text:
            self._add_note(
                "too_many_labels", question, f"{criterion}: {label_count} different labels"
            )
            return None
        self._check_order(labels, question, criterion)
        for spelling in sorted(set(marks) - set(labels.names)):
            name = labels.names[labels.get_index(spelling)]
            self._add_note("respelled", question, f"{criterion}: {spelling!r} as {name!r}")
        if not labels.values and (combined := _find_combined_labels(labels.names)):
            self._add_note("combined_labels", question, f"{criterion}: {format_names(combined, 3)}")
        return labels

    def _add_note(self, kind: str, question: str, detail: str) -> None:
        self._notes.append(Note(kind, question, detail=detail))

    def _check_mark(self, labels: Labels, criterion: str, cell: str, row: int) -> None:
        is_label = labels.get_index(cell) >= 0
        if is_date(cell) and not (is_label and labels.declared):
            cause = (
                "is a date. Spreadsheets turn marks such as 1/2 or 1.5 into dates: format the "
                "column as text and enter those marks again."
            )
        elif labels.declared and not (
            is_label or is_unmarked(cell) or is_placeholder(cell) or is_excused(cell)
        ):
            cause = f"is not on the scale {self._columns.scale}. Correct the mark, or --scale."
        else:
            return
        raise SmallclassError(
            f"{self._table.source}, row {self._table.numbers[row]}, column {criterion!r}: "
            f"the mark {cell.strip()[:80]!r} {cause}"
        )

    def _check_order(self, labels: Labels, question: str, criterion: str) -> None:
        if labels.values or not (self._columns.tolerance or self._columns.label_kind == "scale"):
            return
        option = "--tolerance" if self._columns.tolerance else "--label-kind scale"
        location = f"{criterion!r} in question {question!r}" if question else repr(criterion)
        raise SmallclassError(
            f"{option} needs ordered marks, but those of {location} are "
            f"{format_names(labels.names, 8)}. List them from worst to best with --scale."
        )


def is_total_row(row: Sequence[str], marks: Sequence[str]) -> bool:
    """Whether `row` is headed like "Total", and the last of `marks` sums or averages the rest."""
    if not is_summary_row(row) or not (last := parse_number(marks[-1])):
        return False
    values = [value for value in map(parse_number, marks[:-1]) if value is not None]
    # A student's answer may be "mean", but then its mark is one that others have too.
    if len(values) < 3 or last in values:
        return False
    return last == sum(values) or abs(last - sum(values) / Decimal(len(values))) <= Decimal("0.05")


def _find_combined_labels(names: Sequence[str]) -> list[str]:
    """Labels such as `heat#flow`, where `heat` or `flow#heat` is a label too."""
    parts = [frozenset(_LABEL_SEPARATOR.split(normalize_text(name))) - {""} for name in names]
    return [
        name
        for name, label_parts in zip(names, parts, strict=True)
        if len(label_parts) > 1 and sum(other <= label_parts for other in parts) > 1
    ]
