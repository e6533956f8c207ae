"""From a table to questions with their marked answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from smallclass.arrays import Flags, Integers
from smallclass.augmentation.base import Example
from smallclass.classification.columns import Columns
from smallclass.classification.config import QuestionOptions
from smallclass.classification.data.diagnostics import MEANINGS, Note, count_notes
from smallclass.classification.data.label_parsing import LabelParser, is_total_row
from smallclass.classification.data.labels import MAX_LABELS, Labels
from smallclass.classification.data.provenance import CHECK, TRANSFERRED, Provenance
from smallclass.classification.data.reviewed_rows import PICKED, is_random_sample
from smallclass.classification.schema import MAX_TEXT_LENGTH
from smallclass.errors import NotFoundError, SmallclassError, TooLargeError
from smallclass.evaluation.splits import link_groups
from smallclass.tables import Table
from smallclass.tables.marks import is_excused
from smallclass.tables.people import list_personal_names
from smallclass.text.words import is_blank, normalize_text

_MAX_REFERENCE_COUNT = 3


@dataclass(frozen=True)
class Question:
    name: str
    text: str
    references: list[str]
    criteria: dict[str, Labels]
    examples: list[Example]
    """The marked answers. Each one's `source` is its index in this list."""
    rows: list[int]
    """The table index of each example."""
    groups: Integers
    """Examples with the same number share a group or a text, and are never split."""
    unlabelled_texts: list[str]
    is_scorable: Flags
    """Which examples are a fair sample of the answers. Only these are scored."""
    is_test_only: Flags
    """Which examples are used only for evaluation, never for training."""
    synthetic: list[Example]
    """Rows that an augmenter made earlier, where the file has some."""
    private: list[str]
    """The names, ids and addresses of all students in the table, as written, for redaction."""
    tolerance: float = 0
    """Labels whose `Labels.values` differ by at most this much count as agreeing."""
    unlabelled_rows: list[int] = field(default_factory=list)
    """The table index of each text in `unlabelled_texts`."""

    @property
    def train_indices(self) -> Integers:
        return np.flatnonzero(~self.is_test_only)

    @property
    def wording(self) -> str:
        """The question's text, or else a `name` that is long enough to be one."""
        return self.text or (self.name if len(self.name.split()) > 3 else "")

    @cached_property
    def true_labels(self) -> Integers:
        """For each example and criterion, the label's index, or -1 where there is none."""
        indices = [
            [labels.get_index(example.labels.get(name, "")) for example in self.examples]
            for name, labels in self.criteria.items()
        ]
        return np.array(indices).T

    @cached_property
    def reference_examples(self) -> list[Example]:
        """A reference answer is one more full-credit row. On a rubric, its labels are not known."""
        (criterion, labels), *others = self.criteria.items()
        if others or (label := labels.find_full_credit()) is None:
            return []
        return [Example(text, {criterion: label}, None, "reference") for text in self.references]


@dataclass
class Dataset:
    table: Table
    columns: Columns
    questions: list[Question] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    unlabelled_questions: list[Question] = field(default_factory=list)
    """Questions with no examples. Their `criteria` hold the declared scale, if there is one."""


def read_dataset(
    table: Table,
    columns: Columns,
    options: Mapping[str, QuestionOptions] | None = None,
    *,
    require_labels: bool = True,
) -> Dataset:
    """Without `require_labels`, the table may lack marks, and the default `label` column."""
    reader = _DatasetReader(table, columns, require_labels)
    names = table.get_optional_column(columns.question, "question", "--question")
    rows_by_question = defaultdict(list)
    if len(table) and any(is_total_row(table.rows[-1], cells) for cells in reader.marks.values()):
        reader.add_note("total_row", "", len(table) - 1)
        names.pop()
    for row, name in enumerate(names):
        rows_by_question[normalize_text(name)].append(row)
    if len(rows_by_question) > 1:
        for row in rows_by_question.pop("", []):
            reader.add_note("no_question", "", row)
    options = {normalize_text(name): settings for name, settings in (options or {}).items()}
    for key in options.keys() - rows_by_question.keys():
        raise NotFoundError(f"question in {table.source} named", key, set(names))
    for key, rows in rows_by_question.items():
        name = Counter(names[row].strip() for row in rows).most_common(1)[0][0]
        reader.add_question(name, rows, options.get(key, QuestionOptions()))
    dataset = reader.dataset
    if not dataset.questions and (require_labels or not dataset.unlabelled_questions):
        causes = [f"{MEANINGS[kind]}: {n}." for kind, n in count_notes(dataset.notes).items()]
        raise SmallclassError(
            " ".join(
                [f"{table.source} has no marked answers to use.", *causes, table.recognised]
            ).strip()
            + " Check that --text and --label name the right columns."
        )
    if table.recognised:
        reader.add_note("recognised", "", detail=table.recognised)
    return dataset


def build_failure_notes(
    dataset: Dataset, question: Question, faults: Iterable[tuple[int | None, str]]
) -> list[Note]:
    """A note for each (example index, note kind) pair in `faults`, with that example's row."""
    numbers = [dataset.table.numbers[row] for row in question.rows]
    return [
        Note(kind, question.name, None if index is None else numbers[index])
        for index, kind in faults
    ]


class _DatasetReader:
    def __init__(self, table: Table, columns: Columns, require_labels: bool) -> None:
        self.dataset = Dataset(table, columns)
        blank_column = [""] * len(table)
        self.texts = table.get_column(columns.text, "--text")
        is_optional = not require_labels and list(columns.label) == ["label"]
        self.marks = {
            name: blank_column
            if is_optional and name not in table
            else table.get_column(name, "--label")
            for name in columns.label
        }
        self.groups = table.get_column(columns.group, "--group") if columns.group else blank_column
        self.wordings = table.get_optional_column(
            columns.question_text, "question_text", "--question-text"
        )
        self.references = table.get_optional_column(columns.reference, "reference", "--reference")
        self.selection_methods = list(
            map(normalize_text, table.get_optional_column(None, PICKED, ""))
        )
        self.provenance = Provenance(table)
        self.label_parser = LabelParser(table, columns, self.dataset.notes)
        names = list_personal_names(table, [columns.text, *columns.label])
        self.private = sorted({*names, *self.groups} - {""})
        # Only the report reads these, but a wrong name should fail before training starts.
        for name in filter(None, [*columns.second_label, columns.subgroup]):
            cells = table.get_column(name, "--second-label or --subgroup")
            if (count := len(Labels.from_cells(cells).names)) > MAX_LABELS:
                raise TooLargeError(
                    f"The column {name!r} has {count:,} different values, and a second label or "
                    f"a subgroup may have {MAX_LABELS}. Check that it is the right column."
                )

    def add_note(self, kind: str, question: str, row: int | None = None, detail: str = "") -> None:
        number = None if row is None else self.dataset.table.numbers[row]
        self.dataset.notes.append(Note(kind, question, number, detail))

    def add_question(self, name: str, rows: list[int], options: QuestionOptions) -> None:
        wording = next(filter(str.strip, (self.wordings[row] for row in rows)), "")
        references = dict.fromkeys(filter(str.strip, (self.references[row] for row in rows)))
        rows = [row for row in rows if self._check_text(name, row)]
        criteria = self._parse_criteria(name, rows)
        methods = self.selection_methods
        examples: list[Example] = []
        labelled_rows, unlabelled_rows, synthetic_labels = [], [], {}
        for row in rows:
            row_labels = {
                criterion: labels.names[index]
                for criterion, labels in criteria.items()
                if (index := labels.get_index(self.marks[criterion][row])) >= 0
            }
            if not row_labels:
                unlabelled_rows.append(row)
                self._note_unmarked_row(name, row, has_criteria=bool(criteria))
            elif self.provenance.is_synthetic(row):
                synthetic_labels[row] = row_labels
                self.add_note("synthetic", name, row)
            else:
                method = TRANSFERRED if methods[row] == TRANSFERRED else ""
                examples.append(Example(self.texts[row], row_labels, len(examples), method))
                labelled_rows.append(row)
        is_fair = np.array(
            [is_random_sample(methods[r]) and methods[r] != TRANSFERRED for r in labelled_rows],
            dtype=bool,
        )
        is_check = np.array([methods[row] == CHECK for row in labelled_rows], dtype=bool)
        for index in np.flatnonzero(~is_fair).tolist():
            self.add_note(examples[index].method or "picked", name, labelled_rows[index])
        if not examples:
            self.add_note("no_marks", name)
            scale = self.label_parser.scale
            criteria = dict.fromkeys(self.marks, scale.to_labels()) if scale else {}
        question = Question(
            name=name,
            text=options.text or wording,
            references=options.reference or list(references)[:_MAX_REFERENCE_COUNT],
            criteria=criteria,
            examples=examples,
            rows=labelled_rows,
            groups=self._link_groups(labelled_rows),
            unlabelled_texts=[self.texts[row] for row in unlabelled_rows],
            is_scorable=is_check if is_check.any() else is_fair,
            is_test_only=is_check,
            synthetic=self.provenance.build_examples(synthetic_labels, self.texts, labelled_rows),
            private=self.private,
            tolerance=self.dataset.columns.tolerance,
            unlabelled_rows=unlabelled_rows,
        )
        (self.dataset.questions if examples else self.dataset.unlabelled_questions).append(question)

    def _parse_criteria(self, question: str, rows: list[int]) -> dict[str, Labels]:
        train_rows = [
            row
            for row in rows
            if not self.provenance.is_synthetic(row) and self.selection_methods[row] != CHECK
        ]
        parse = self.label_parser.parse_labels
        return {
            criterion: labels
            for criterion, cells in self.marks.items()
            if (labels := parse(question, criterion, cells, train_rows, rows))
        }

    def _link_groups(self, rows: list[int]) -> Integers:
        if not rows:
            return np.zeros(0, dtype=int)
        return link_groups(
            [normalize_text(self.texts[row]) for row in rows],
            [normalize_text(self.groups[row]) for row in rows],
        )

    def _note_unmarked_row(self, question: str, row: int, has_criteria: bool) -> None:
        cells = [column[row] for column in self.marks.values()]
        if has_criteria or not any(map(str.strip, cells)):
            self.add_note("excused" if any(map(is_excused, cells)) else "unmarked", question, row)

    def _check_text(self, question: str, row: int) -> bool:
        """Whether the answer is usable. If not, a note gives the reason."""
        text = self.texts[row]
        kind = "blank" if is_blank(text) else "too_long" if len(text) > MAX_TEXT_LENGTH else None
        if kind:
            self.add_note(kind, question, row)
        return kind is None
