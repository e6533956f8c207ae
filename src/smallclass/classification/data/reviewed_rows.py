"""Rows that come back from review: how they were picked, and how they join the original file."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from smallclass.classification.columns import Columns
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.data.labels import normalize_label
from smallclass.errors import SmallclassError
from smallclass.tables import Table
from smallclass.tables.export import ANSWER_COLUMN, normalize_wording
from smallclass.text.words import normalize_text

PICKED = "picked"
_MODEL_DEPENDENT_METHODS = {"doubtful", "chosen", "audit", "suspect", "synthetic"}


def is_random_sample(picked: str) -> bool:
    """Whether the selection method `picked` is independent of the model's predictions."""
    return normalize_text(picked) not in _MODEL_DEPENDENT_METHODS


def combine_tables(tables: Sequence[Table], columns: Columns) -> tuple[Table, list[Note]]:
    """Stack tables by column name. Each one's row numbers continue from the previous table.

    A `suspect` row is a review of an earlier row, so it corrects that row and is not appended.
    """
    # A pull before anyone has reviewed has no rows, and may not know the columns.
    tables = [table for table in tables if len(table)] or tables[:1]
    if len(tables) == 1:
        return tables[0], []
    question = columns.question or "question"
    if len({any(map(str.strip, t.get_optional_column(None, question, ""))) for t in tables}) > 1:
        raise SmallclassError(f"Only some of the files name a question in a {question!r} column.")
    for table in tables:
        table.get_column(columns.text, "--text")
        if not any(name in table for name in columns.label):
            table.get_column(columns.label[0], "--label")
    records: list[dict[str, str]] = []
    numbers: list[int] = []
    indices_by_answer: dict[tuple[str, str], list[int]] = defaultdict(list)
    notes, number_offset = [], 0
    question_key, text_key = normalize_text(question), normalize_text(columns.text)
    for table in _align_export_questions(tables):
        keys = [normalize_text(name) for name in table.columns]
        for number, row in zip(table.numbers, table.rows, strict=True):
            record = dict(zip(keys, row, strict=True))
            name = record.get(question_key, "")
            duplicates = indices_by_answer[normalize_text(name), normalize_text(record[text_key])]
            if normalize_text(record.get(PICKED, "")) == "suspect" and duplicates:
                corrected = [
                    i for i in duplicates if _apply_correction(records[i], record, columns)
                ]
                notes += [Note("corrected", name, numbers[index]) for index in corrected]
            else:
                duplicates.append(len(records))
                records.append(record)
                numbers.append(number_offset + number)
        number_offset += max(table.numbers, default=0)
    # The first spelling of each header, since normalisation can change its letters.
    headers = {normalize_text(name): name for t in reversed(tables) for name in t.columns}
    stacked = Table.from_records(records)
    return replace(
        stacked,
        source=" + ".join(table.name for table in tables),
        columns=[headers[key] for key in stacked.columns],
        numbers=numbers,
        recognised=" ".join(table.recognised for table in tables if table.recognised),
        personal_names=tuple(name for table in tables for name in table.personal_names),
    ), notes


def _align_export_questions(tables: Sequence[Table]) -> Iterator[Table]:
    """Rename each export's questions after the earlier ones that have the same wording.

    Exports number their questions by position, so `Question 1` may differ between two files.
    """
    known: dict[str, str] = {}
    for table in tables:
        if not all(name in table for name in (ANSWER_COLUMN, "question", "question_text")):
            yield table
            continue
        pairs = list(
            zip(table.get_column("question"), table.get_column("question_text"), strict=True)
        )
        texts = {name: text for name, text in pairs if text.strip()}
        wordings = {name: normalize_wording(text) for name, text in texts.items()}
        counts = Counter(wordings.values())
        new_names = {}
        for name, wording in wordings.items():
            matches = [other for other in known if known[other] == wording]
            if len(matches) == counts[wording] == 1:
                new_names[name] = matches[0]
            elif known.get(name, wording) != wording:
                new_names[name] = f"{name}: {texts[name]}"
        known |= {new_names.get(name, name): wording for name, wording in wordings.items()}
        index = [normalize_text(header) for header in table.columns].index("question")
        rows = [
            [*row[:index], new_names.get(row[index], row[index]), *row[index + 1 :]]
            for row in table.rows
        ]
        yield replace(table, rows=rows)


def _apply_correction(record: dict[str, str], correction: dict[str, str], columns: Columns) -> bool:
    changes = {
        name: label
        for name in map(normalize_text, columns.label)
        if record.get(name, "").strip() and (label := correction.get(name, "").strip())
        if normalize_label(label) != normalize_label(record[name])
    }
    record.update(changes)
    return bool(changes)
