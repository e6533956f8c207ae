"""Write a file's answers out again, with synthetic ones after them."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from smallclass.augmentation.base import ALL_SOURCES, Example
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import (
    Dataset,
    Question,
    build_failure_notes,
    read_dataset,
)
from smallclass.classification.data.diagnostics import MEANINGS, Note, count_notes
from smallclass.classification.data.provenance import (
    ALL_ROWS,
    ALSO_FROM,
    METHOD,
    SOURCE_ROW,
    STAGE,
    SYNTHETIC,
)
from smallclass.classification.data.reviewed_rows import PICKED
from smallclass.classification.data.rubric import check_labels
from smallclass.classification.training.fold_augmentation import AugmentationRun, FoldAugmenter
from smallclass.classification.training.learners import (
    build_augmenters,
    build_plans,
)
from smallclass.classification.workflows.config import AugmentJob
from smallclass.encoding import single_threaded
from smallclass.errors import SmallclassError
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import Table, TableSource, check_writable, read_table, write_table
from smallclass.tables.table import normalize_header

_ORIGINAL = "original"
_Origin = tuple[str, str, str, str]


@dataclass(frozen=True)
class AugmentedTable(Table):
    notes: tuple[Note, ...] = ()
    """Rows that were left out, and rows from which no variant came."""
    calls: int = 0
    """Generator calls, without cache hits."""

    def __str__(self) -> str:
        synthetic = Counter(self.get_column(METHOD))
        lines = [
            f"{synthetic.pop(_ORIGINAL, 0):,} original rows and {synthetic.total():,} new ones."
        ]
        lines += [f"  {method}: {count:,}" for method, count in synthetic.items()]
        lines += [f"Calls to the generator: {self.calls:,}"] * bool(self.calls)
        lines += [note.detail for note in self.notes if note.kind == "recognised"]
        for kind, count in count_notes(n for n in self.notes if n.kind != "recognised").items():
            rows = sorted({note.row for note in self.notes if note.kind == kind and note.row})
            row_numbers = ", ".join([*map(str, rows[:10]), *["..."] * (len(rows) > 10)])
            lines.append(f"{MEANINGS[kind]}: {count:,}" + f" (row {row_numbers})" * bool(rows))
        return "\n".join(lines)


def augment(
    file: TableSource,
    out: str | os.PathLike[str] | None = None,
    *,
    progress: Progress = ignore_progress,
    **options: Any,
) -> AugmentedTable:
    """Augment a file or a list of dicts. The options are the command's, and `--with` is `with_`."""
    file_option = {"file": file} if isinstance(file, str | os.PathLike) else {}
    return augment_file(
        AugmentJob.validate_options({**options, **file_option, "out": out}), file, progress
    )


def augment_file(job: AugmentJob, source: TableSource | None, progress: Progress) -> AugmentedTable:
    if source is None:
        raise SmallclassError("Name the file of marked answers, as `file` in a job file.")
    inputs = [job.file] if job.file else []
    if job.out:
        check_writable(job.out, inputs, job.overwrite)
    client = GeneratorClient.from_options(job, progress)
    input_table = read_table(source, [job.text, *job.label], job.encoding)
    dataset = read_dataset(input_table, job, job.questions)
    if any(question.synthetic for question in dataset.questions):
        raise SmallclassError(
            f"{dataset.table.source} already has synthetic rows. Start from the original file, "
            "and repeat --with to use several augmenters."
        )
    table = _build_table(dataset, augment_dataset(job, dataset, client))
    if job.out:
        write_table(table, job.out, inputs, job.overwrite)
    parts = table.source, table.columns, table.rows, table.numbers
    return AugmentedTable(*parts, notes=tuple(dataset.notes), calls=client.calls)


def augment_dataset(
    job: AugmentJob, dataset: Dataset, client: GeneratorClient
) -> list[list[Example]]:
    """Return each question's augmented rows, and add any faults to `dataset.notes`."""
    check_labels(job, dataset.questions)
    augmentation = AugmentationRun(job, build_augmenters(job.with_), client)
    train_job = TrainJob(encoder=job.encoder)
    plans = build_plans(
        train_job, dataset.questions, lambda q: ([], q.train_indices), fits_final_model=True
    )
    augmentation.estimate_calls(plans)
    with single_threaded:
        question_rows = [FoldAugmenter(augmentation, p, {}, "auto").augment_split(0) for p in plans]
    faults = augmentation.finish()
    for question, rows in zip(dataset.questions, question_rows, strict=True):
        notes = build_failure_notes(dataset, question, faults.get(question.name, ()))
        if not notes and rows == [question.examples[index] for index in question.train_indices]:
            notes = [Note("no_new_rows", question.name)]
        dataset.notes += notes
    return question_rows


def _build_table(dataset: Dataset, question_rows: list[list[Example]]) -> Table:
    table, dropped = dataset.table, set()
    synthetic: list[tuple[list[str], _Origin]] = []
    if PICKED not in table:
        table = table.with_columns({PICKED: [""] * len(table)})
    for question, rows in zip(dataset.questions, question_rows, strict=True):
        retained = {row.source for row in rows if row.method == _get_source_method(question, row)}
        dropped |= {
            question.rows[index] for index in question.train_indices if index not in retained
        }
        synthetic += _format_synthetic_rows(dataset, table, question, rows)
    table = table.take(index for index in range(len(table)) if index not in dropped)
    origins = [(str(row_number), "", _ORIGINAL, "") for row_number in table.numbers]
    origins += [origin for _, origin in synthetic]
    cells = [*table.rows, *(row for row, _ in synthetic)]
    combined = Table(table.source, table.columns, cells, list(range(1, len(cells) + 1)))
    names = (SOURCE_ROW, ALSO_FROM, METHOD, STAGE)
    return combined.with_columns(dict(zip(names, zip(*origins, strict=True), strict=True)))


def _get_source_method(question: Question, row: Example) -> str:
    return "" if row.source is None else question.examples[row.source].method


def _format_synthetic_rows(
    dataset: Dataset, table: Table, question: Question, rows: list[Example]
) -> Iterator[tuple[list[str], _Origin]]:
    """Of the source's other cells, only those about the question are copied."""
    columns = dataset.columns
    question_columns = {normalize_header(columns.question or "question")}
    question_columns |= {
        normalize_header(columns.question_text or "question_text"),
        normalize_header(columns.reference or "reference"),
    }
    names = [normalize_header(name) for name in table.columns]
    question_cells = {
        n: c
        for n, c in zip(names, table.rows[question.rows[0]], strict=True)
        if n in question_columns
    }

    def format_source(source: int | None) -> str:
        if source is None or source == ALL_SOURCES:
            return "" if source is None else ALL_ROWS
        return str(table.numbers[question.rows[source]])

    for row in rows:
        if row.method != _get_source_method(question, row):
            cells = question_cells | {
                normalize_header(name): label for name, label in row.labels.items()
            }
            cells |= {normalize_header(columns.text): row.text, PICKED: SYNTHETIC}
            others = " ".join(dict.fromkeys(map(format_source, row.also)))
            origin = format_source(row.source), others, row.method, row.stage or "generate"
            yield [cells.get(name, "") for name in names], origin
