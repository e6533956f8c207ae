"""Convert an export, which has a row per attempt and columns per question, to a pseudonymised
table with a row per answer, and convert predictions back to the export's layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from smallclass.errors import format_names
from smallclass.tables.people import is_personal, pseudonymize_table
from smallclass.tables.table import Table, normalize_header

ANSWER_COLUMN = "answer_column"
_STANDARD_COLUMNS = ["question", "text", "question_text", "reference", ANSWER_COLUMN, "label"]
_MAX_EXTRA_COLUMNS = 30
_SUMMARY = re.compile(r"((grand|overall|class|group) )?(totals?|sum|average|mean|median):?")
_QUESTION_HEADER = re.compile(r".*[?？؟].*|(\S+ ){6,}\S+|(q|question|response)\.? ?\d.*|\d+: .*")


@dataclass(frozen=True)
class Item:
    """One question. `answer`, `mark`, `reference` and `variant` are column indices."""

    title: str
    answer: int
    mark: int | None = None
    wording: str = ""
    reference: int | None = None
    variant: int | None = None
    """The column that says which question an attempt drew, for a random question."""
    absent: Collection[int] = ()
    """The row numbers of the attempts that were not given this question."""
    scored: bool = True

    @property
    def is_question(self) -> bool:
        """Forms also ask for names, classes and opinions."""
        return self.scored and not is_personal(self.title)

    @property
    def column_indices(self) -> set[int | None]:
        return {self.answer, self.mark, self.reference, self.variant}


@dataclass(frozen=True)
class Export:
    kind: str
    """A description for messages, such as "a Google Forms quiz"."""
    sheet: Table
    """The file, unchanged."""
    attempts: Table
    """The sheet without summary rows, and with plain marks: blank where there is none yet."""
    items: Sequence[Item]
    people: Collection[int] = ()
    """The indices of personal columns, besides those that `find_personal_columns` detects."""
    remarks: Sequence[str] = ()
    advice: str = "Say which columns to use with --text and --label."
    """Added to the error when the export has no answers or no marks."""
    auxiliary: Collection[int] = ()
    """The indices of columns that are known to hold no answers, whatever their headers."""

    def table(self, expected: Sequence[str]) -> Table:
        """A row for each answer; or for each attempt, if `expected` names the export's columns."""
        questions = [item for item in self.items if item.is_question]
        attempts = self._pseudonymize_attempts(expected)
        requested = {normalize_header(name) for name in expected if name in attempts}
        answer_keys = [normalize_header(attempts.columns[item.answer]) for item in questions]
        counts = [_format_count(len(attempts), "attempt")]
        remarks = list(self.remarks)
        names_columns = requested - set(_STANDARD_COLUMNS) or "text" in requested - {*answer_keys}
        if names_columns or not questions:
            selected = [
                q for q, key in zip(questions, answer_keys, strict=True) if key in requested
            ]
            table = _add_standard_columns(attempts, selected or questions)
        else:
            table = _unpivot_answers(attempts, questions)
            mark_count = sum(
                bool(cell.strip()) for cell in table.get_optional_column(None, "label", "")
            )
            counts += [_format_count(len(questions), "question"), _format_count(mark_count, "mark")]
            if headers := self._find_unread_questions():
                remarks.append(
                    f"Not read as questions: {format_names(headers, 5)}. To use one, name it with "
                    "--text."
                )
        if titles := [item.title for item in self.items if not item.is_question]:
            remarks.append(f"Left out as personal or without points: {format_names(titles, 5)}.")
        summary = f"Read {self.sheet.name} as {self.kind}: {', '.join(counts)}."
        answer_headers = format_names(attempts.columns[item.answer] for item in questions)
        location = f", with answers in {answer_headers}" if questions else ""
        return replace(
            table,
            recognised=" ".join(filter(None, [summary, *remarks, self.sheet.recognised])),
            sheet=self.sheet,
            advice=f"It is {self.kind}{location}. {self.advice}",
        )

    def _pseudonymize_attempts(self, expected: Sequence[str]) -> Table:
        identifying = [
            item.answer
            for item in self.items
            if not item.is_question and _is_identifying(self.attempts, item.answer)
        ]
        rows = enumerate(self.attempts.rows)
        attempts = self.attempts.take(index for index, row in rows if not is_summary_row(row))
        return pseudonymize_table(attempts, {*self.people, *identifying}, expected)

    def _find_unread_questions(self) -> list[str]:
        """The headers that look like a question, and belong to no item."""
        used = set[int | None]([*self.people, *self.auxiliary])
        used.update(*(item.column_indices for item in self.items))
        # Columns of feedback and of earlier predictions repeat their question's header.
        stems = "|".join(re.escape(self.attempts.columns[item.answer]) for item in self.items)
        companion = re.compile(rf"(?i)(?<!\w)({stems})(?![^\W_])")
        return [
            header
            for index, header in enumerate(self.attempts.columns)
            if index not in used and _QUESTION_HEADER.fullmatch(normalize_header(header))
            if not companion.search(header) and not is_personal(header)
        ]


def normalize_wording(wording: str) -> str:
    """Equal for one question's wording, also where its `a; b; c` choices are shuffled."""
    parts = re.split("[:;]", normalize_header(wording).replace(" ", "").rstrip(".?!:"))
    return ";".join([parts[0], *sorted(parts[1:])] if ";" in wording else parts)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_summary_row(row: Sequence[str]) -> bool:
    """An attempt begins with a time, a number or a name, and never with "Average"."""
    return bool(_SUMMARY.fullmatch(normalize_header(next(filter(str.strip, row), ""))))


def _is_identifying(table: Table, column_index: int) -> bool:
    """Whether the column has as many distinct values as names do. A class or year has few."""
    return len({row[column_index] for row in table.rows}) > len(table) / 4


def _deduplicate_names(names: Sequence[str]) -> list[str]:
    """Number the repeats: "Why?", "Why? (2)"."""
    counts: Counter[str] = Counter()
    distinct = []
    for name in names:
        counts[key := normalize_header(name)] += 1
        distinct.append(name if counts[key] == 1 else f"{name} ({counts[key]})")
    return distinct


def _add_standard_columns(attempts: Table, items: Sequence[Item]) -> Table:
    """For a single item, copy its answers and marks to `text` and `label`."""
    if len(items) != 1:
        return attempts
    return attempts.with_columns(
        {
            name: [row[index] for row in attempts.rows]
            for name, index in (("text", items[0].answer), ("label", items[0].mark))
            if index is not None and name not in attempts
        }
    )


def _unpivot_answers(attempts: Table, items: Sequence[Item]) -> Table:
    item_indices = {index for item in items for index in item.column_indices}
    extra_indices = [
        index
        for index, name in enumerate(attempts.columns)
        if index not in item_indices and normalize_header(name) not in _STANDARD_COLUMNS
        if any(row[index] for row in attempts.rows)
    ][:_MAX_EXTRA_COLUMNS]
    has_marks = any(item.mark is not None for item in items)
    columns = _STANDARD_COLUMNS if has_marks else _STANDARD_COLUMNS[:-1]
    titles = _deduplicate_names([item.title for item in items])
    headers = _deduplicate_names([attempts.columns[item.answer] for item in items])
    rows, numbers = [], []
    for number, row in zip(attempts.numbers, attempts.rows, strict=True):
        extra_cells = [row[index] for index in extra_indices]
        for item, title, header in zip(items, titles, headers, strict=True):
            if number not in item.absent:
                variant, reference, mark = (
                    "" if index is None else row[index]
                    for index in (item.variant, item.reference, item.mark)
                )
                cells = [variant or title, row[item.answer], variant or item.wording, reference]
                rows.append([*cells, header, mark][: len(columns)] + extra_cells)
                numbers.append(number)
    extra_columns = [attempts.columns[index] for index in extra_indices]
    return replace(attempts, columns=columns + extra_columns, rows=rows, numbers=numbers)


def pivot_columns(table: Table, added: Mapping[str, Sequence[str]]) -> dict[str, dict[int, str]]:
    """Convert `added`, which has a cell per row of `table`, to columns for `table.sheet`: one set
    per question, keyed by row number. `label_predicted` becomes `QUESTION_predicted`."""
    suffixes = [name.removeprefix("label_") for name in added]
    headers = table.get_optional_column(None, ANSWER_COLUMN, "")
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for number, header, *cells in zip(table.numbers, headers, *added.values(), strict=True):
        for name, suffix, cell in zip(added, suffixes, cells, strict=True):
            columns[f"{header}_{suffix}" if header else name][number] = cell
    return columns
