"""Moodle's quiz reports. Responses has the answers, Grades has the marks, and both have a row for
each attempt. Columns are found by their English names, or else by their position."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from smallclass.errors import format_names
from smallclass.tables import Table
from smallclass.tables.export import ANSWER_COLUMN, Export, Item, normalize_wording
from smallclass.tables.marks import parse_mark
from smallclass.tables.people import is_personal
from smallclass.tables.table import normalize_header
from smallclass_lms.marks import NUMBER, map_cells
from smallclass_lms.times import CLOCK

_TOTAL = re.compile(rf"(?!q\. )[^\d/]+/ ?{NUMBER}")
_MARK = re.compile(rf"(?:[^\s\d/]+ |[^\d/]{{1,12}})(.+?) ?/ ?{NUMBER}")
_NUMBERED = re.compile(r"(\D+) \d\S*")
_ESCAPE = re.compile(r"\A'(?=\s*[-+=@])")
_RESPONSE = ("response", "antwort", "réponse", "respuesta", "resposta", "risposta", "antwoord")
_ENGLISH_PREFIXES = ("response", "question", "right answer")
_GROUPS = ("institution", "department", "group", "groups")
_NO_ANSWERS = "The answers are in the Responses report. Name both to train, and that one to mark."
_NO_MARKS = "The marks are in Moodle's Grades report. Download that too, and name both files."
_NO_WORDING = (
    "It has no question text, so random or reordered questions would be mixed up. If the quiz has "
    'any, download the Responses report with "question text" ticked.'
)


@dataclass(frozen=True)
class Report:
    """A slot is a question's displayed number, which is free text such as `2a`."""

    sheet: Table
    start_index: int
    total_index: int | None
    personal_indices: list[int]
    mark_indices: dict[str, int]
    """By slot."""
    text_indices: dict[str, dict[str, int]]
    """By header prefix, such as "response", and then by slot."""

    @classmethod
    def from_sheet(cls, sheet: Table) -> Self | None:
        if ANSWER_COLUMN in sheet or ("question" in sheet and "text" in sheet):
            return None
        headers = [normalize_header(header) for header in sheet.columns]
        total = next((index for index, h in enumerate(headers) if _TOTAL.fullmatch(h)), None)
        start = next((i for i, h in enumerate(headers) if h in ("started on", "started")), None)
        is_timed = total is not None or "time taken" in sheet or "duration" in sheet
        if start is None or not is_timed or not ("first name" in sheet or "email address" in sheet):
            # Surname, first name, ..., state, started, completed, time taken, total.
            if not total or total < 6 or not any(CLOCK.search(r[total - 3]) for r in sheet.rows):
                return None
            start = total - 3
        candidates = {i: h for i, h in enumerate(headers) if i != total and not is_personal(h)}
        marks = {match[1]: i for i, h in candidates.items() if (match := _MARK.fullmatch(h))}
        texts = _find_text_columns({i: h for i, h in candidates.items() if not _MARK.fullmatch(h)})
        used = {total, *marks.values(), *(i for slots in texts.values() for i in slots.values())}
        personal = [
            index
            for index, header in enumerate(headers)
            if is_personal(header)
            or (index < start - 1 and header not in _GROUPS and index not in used)
        ]
        return cls(sheet, start, total, personal, marks, texts)

    @cached_property
    def attempts(self) -> Table:
        """One unescaped row per attempt, without the averages, which have no start time.

        The "All tries" report has a row per try. Those merge into the last one, in which a blank
        cell means that it is unchanged since an earlier try.
        """
        rows: list[list[str]] = []
        numbers: list[int] = []
        for number, cells in zip(self.sheet.numbers, self.sheet.rows, strict=True):
            row = [_ESCAPE.sub("", cell) for cell in cells]
            if not row[self.start_index].strip():
                continue
            if rows and self.is_early_try(rows[-1]) and self._is_same_attempt(rows[-1], row):
                row = [cell or old for cell, old in zip(row, rows.pop(), strict=True)]
                numbers.pop()
            rows.append(row)
            numbers.append(number)
        return replace(self.sheet, rows=rows, numbers=numbers)

    def is_early_try(self, row: Sequence[str]) -> bool:
        """Only an attempt's last try has a state and a total."""
        total = "" if self.total_index is None else row[self.total_index]
        return not (row[self.start_index - 1] + total).strip()

    def _is_same_attempt(self, previous: Sequence[str], row: Sequence[str]) -> bool:
        indices = (*self.personal_indices, self.start_index)
        return all(row[index] in ("", previous[index]) for index in indices)

    def get_student_name(self, row: Sequence[str]) -> str:
        headers = enumerate(map(normalize_header, self.sheet.columns))
        indices = [i for i, h in headers if h in ("first name", "surname", "last name")]
        return " ".join(row[index] for index in indices or (0, 1))

    def find_response_columns(self) -> dict[str, int]:
        """In an unknown language, the responses are the text columns that vary most."""

        def score_prefix(prefix: str) -> tuple[bool, int]:
            indices = self.text_indices[prefix].values()
            return prefix in _RESPONSE, len({row[i] for row in self.sheet.rows for i in indices})

        prefix = max(self.text_indices, key=score_prefix, default="")
        return self.text_indices.get(prefix, {})


def parse_export(sheet: Table) -> Export | None:
    report = Report.from_sheet(sheet)
    if not report or not (report.text_indices or report.mark_indices):
        return None
    responses, people = report.find_response_columns(), report.personal_indices
    if not responses:
        kind = "a Moodle Grades report"
        return Export(kind, sheet, report.attempts, [], people, advice=_NO_ANSWERS)
    texts = [index for slots in report.text_indices.values() for index in slots.values()]
    attempts = map_cells(report.attempts, texts, lambda cell: "" if cell.strip() == "-" else cell)
    attempts = map_cells(attempts, report.mark_indices.values(), clean_mark)
    items = [_build_item(report, attempts, slot, index) for slot, index in responses.items()]
    remarks = [] if any(item.wording for item in items) else [_NO_WORDING]
    export = Export("Moodle responses and grades", sheet, attempts, items, people, remarks)
    export = replace(export, auxiliary=texts)
    if not report.mark_indices:
        return replace(export, kind="a Moodle Responses report", advice=_NO_MARKS)
    if titles := [item.title for item in items if item.mark is None]:
        remarks.append(f"There is no column of marks for {format_names(titles)}.")
    return export


def clean_mark(cell: str) -> str:
    """Blank anything but a number, which is "-" or a phrase such as "Requires grading"."""
    return cell if parse_mark(cell) else ""


def _find_text_columns(headers: Mapping[int, str]) -> dict[str, dict[str, int]]:
    prefixes = {match[1] for header in headers.values() if (match := _NUMBERED.fullmatch(header))}
    # The longest prefix separates "respuesta" from "respuesta correcta".
    ordered = [*_ENGLISH_PREFIXES, *sorted({*prefixes, *_RESPONSE}, key=len, reverse=True)]
    columns: dict[str, dict[str, int]] = defaultdict(dict)
    for index, header in headers.items():
        if prefix := next((p for p in ordered if header.startswith(f"{p} ")), ""):
            slot = header[len(prefix) + 1 :]
            # `Response 1_predicted` and `Response 1 comment` were added beside `Response 1`.
            if not any(slot.startswith((f"{s}_", f"{s} ")) for s in columns[prefix]):
                columns[prefix][slot] = index
    return dict(columns)


def _build_item(report: Report, attempts: Table, slot: str, answer_index: int) -> Item:
    indices = {
        prefix: slots[slot] for prefix, slots in report.text_indices.items() if slot in slots
    }
    neighbours = () if "response" in indices else indices.values()
    wording_index, reference_index = (
        indices.get(prefix, index if index in neighbours else None)
        for prefix, index in (("question", answer_index - 1), ("right answer", answer_index + 1))
    )
    wordings = [] if wording_index is None else [row[wording_index] for row in attempts.rows]
    wordings = list(dict.fromkeys(filter(None, wordings)))
    is_random = len(set(map(normalize_wording, wordings))) > 1
    unfinished = {
        number
        for number, row in zip(attempts.numbers, attempts.rows, strict=True)
        if report.total_index is not None and row[report.total_index].strip() == "-"
        if not row[answer_index]
    }
    return Item(
        f"Question {slot}",
        answer_index,
        report.mark_indices.get(slot),
        wording=wordings[0] if wordings else "",
        reference=reference_index,
        variant=wording_index if is_random else None,
        absent=unfinished,
    )
