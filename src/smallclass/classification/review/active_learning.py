"""Active learning: select the unlabelled answers to label next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from smallclass.classification.config import TrainJob
from smallclass.classification.data.labels import Labels
from smallclass.classification.data.reviewed_rows import PICKED, combine_tables, is_random_sample
from smallclass.classification.data.scale import Scale
from smallclass.classification.modeling.embedding_cache import compute_kernel
from smallclass.classification.modeling.presets import choose_encoders
from smallclass.classification.review.config import NextOptions
from smallclass.classification.review.items import ReviewItem, SelectionMethod, get_column_names
from smallclass.classification.review.sampling import draw_spread_sample, select_informative_rows
from smallclass.classification.schema import MAX_TEXT_LENGTH
from smallclass.encoding import single_threaded
from smallclass.errors import SmallclassError
from smallclass.evaluation.splits import create_rng
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import Table, TableSource, read_tables
from smallclass.text.language import detect_languages
from smallclass.text.words import is_blank, normalize_text

_MAX_POOL_SIZE = 1000
"""The size of the random subset that a question's rows are selected from. Bounds memory."""


@dataclass(frozen=True)
class SelectedRows:
    options: NextOptions
    table: Table
    questions: list[list[int]]
    """The rows of each question."""
    picks: dict[int, SelectionMethod]
    """The rows to mark, in order."""

    def build_sheet(self) -> Table:
        """The rows with all their columns. Once marked, it trains beside the other files."""
        rows = self.table.take(self.picks)
        column_indices = [
            index for index, name in enumerate(rows.columns) if normalize_text(name) != PICKED
        ]
        cells = [[row[index] for index in column_indices] for row in rows.rows]
        sheet = replace(rows, columns=[rows.columns[index] for index in column_indices], rows=cells)
        return sheet.with_columns({PICKED: list(self.picks.values())})

    def build_items(self) -> list[ReviewItem]:
        """No label is suggested: reviewers who accept suggestions would bias the report."""
        columns = get_column_names(dict(self.options))
        cells = {
            role: self.table.get_optional_column(None, name, "") for role, name in columns.items()
        }
        label_cells = {name: self.table.get_column(name) for name in self.options.label}
        scale = Scale.parse(self.options.scale).names if self.options.scale else ()
        items = []
        for rows in self.questions:
            observed_labels = {
                c: Labels.from_cells(label_cells[c][row] for row in rows).names for c in label_cells
            }
            labels = {
                criterion: scale or Labels.from_cells([*names, *self.options.choice]).names
                for criterion, names in observed_labels.items()
                if names or not any(observed_labels.values())
            }
            shared = {
                role: next(filter(None, (cells[role][row].strip() for row in rows)), "")
                for role in ("question", "question_text", "reference")
            }
            if min(map(len, labels.values())) < 2:
                raise SmallclassError(
                    f"The marks so far do not show which labels question {shared['question']!r} "
                    "has. Name each with --choice, or give a --scale such as 0,1,2."
                )
            for row in filter(set(rows).__contains__, self.picks):
                row_fields = {role: column[row] for role, column in cells.items()} | shared
                details = {"picked": self.picks[row], "labels": labels, "columns": columns}
                items.append(ReviewItem.model_validate(row_fields | details))
        return items


def select_rows(
    files: Sequence[TableSource], options: NextOptions, progress: Progress = ignore_progress
) -> SelectedRows:
    tables = [
        table.with_columns({name: [""] * len(table) for name in options.label if name not in table})
        for table in read_tables(files, [options.text, *options.label], options.encoding)
    ]
    table, _ = combine_tables(tables, options)
    for role in ("question_text", "reference", "group"):
        table.get_optional_column(getattr(options, role), role, "--" + role.replace("_", "-"))
    texts = table.get_column(options.text, "--text")
    picked = table.get_optional_column(None, PICKED, "")
    label_cells = [table.get_column(name) for name in options.label]
    questions = defaultdict(list)
    for row, name in enumerate(
        table.get_optional_column(options.question, "question", "--question")
    ):
        usable = not is_blank(texts[row]) and len(texts[row]) <= MAX_TEXT_LENGTH
        if usable and normalize_text(picked[row]) != "synthetic":
            questions[normalize_text(name)].append(row)
    if len(questions) > 1:
        questions.pop("", None)
    selection: dict[int, SelectionMethod] = {}
    progress("Choosing", 0, len(questions))
    for completed_count, (name, rows) in enumerate(questions.items(), 1):
        labelled_rows = {row for cells in label_cells for row in _find_labelled_rows(cells, rows)}
        random_rows = {row for row in labelled_rows if is_random_sample(picked[row])}
        # One row per text: a randomly sampled row if there is one, else any labelled row.
        ranked = sorted(rows, key=lambda row: (row in labelled_rows, row in random_rows))
        distinct = sorted({normalize_text(texts[row]): row for row in ranked}.values())
        selection |= _select_question_rows(
            options, name, distinct, texts, labelled_rows, random_rows.intersection(distinct)
        )
        progress("Choosing", completed_count, len(questions))
    if not selection:
        raise SmallclassError(
            f"{table.source} has no unmarked answers. Add a file of them, or rows with no mark."
        )
    selected_questions = [
        rows for rows in questions.values() if not selection.keys().isdisjoint(rows)
    ]
    return SelectedRows(options, table, selected_questions, selection)


def _find_labelled_rows(cells: Sequence[str], rows: list[int]) -> list[int]:
    labels = Labels.from_cells(cells[row] for row in rows)
    return [row for row in rows if labels.get_index(cells[row]) >= 0]


def _select_question_rows(
    options: NextOptions,
    question: str,
    rows: list[int],
    texts: Sequence[str],
    labelled_rows: set[int],
    random_rows: set[int],
) -> dict[int, SelectionMethod]:
    if labelled_rows.issuperset(rows):
        return {}
    rng = create_rng(options.seed, "next", question)
    shuffled = rng.permutation(rows).tolist()
    # Rows that were labelled because of low confidence stay in the pool. Excluding them would
    # bias the sample towards easy answers.
    pool = [row for row in shuffled if row not in random_rows][:_MAX_POOL_SIZE]
    rows = pool + [row for row in shuffled if row in random_rows][:_MAX_POOL_SIZE]
    row_texts = [texts[row] for row in rows]
    with single_threaded:
        encoders = choose_encoders(TrainJob(encoder=options.encoder), detect_languages(row_texts))
        kernel = compute_kernel(row_texts, encoders, rng)
        random_count = min(options.count, max(0, options.fair - len(random_rows)))
        random_indices = draw_spread_sample(kernel[: len(pool), : len(pool)], random_count, rng)
        known = {
            *random_indices,
            *(index for index, row in enumerate(rows) if row in labelled_rows),
        }
        informative_indices = select_informative_rows(
            kernel, sorted(known), options.count - random_count
        )
    selection: dict[int, SelectionMethod] = {rows[index]: "spread" for index in random_indices}
    return selection | {rows[index]: "chosen" for index in informative_indices}
