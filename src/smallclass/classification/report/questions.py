"""The report's section on one question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from smallclass.arrays import Flags, Integers
from smallclass.classification.data.dataset import Dataset, Question
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.data.labels import Labels, parse_number
from smallclass.classification.inference.model import Model
from smallclass.classification.modeling.calibration import (
    ReleaseOutcome,
    build_tolerance_matrix,
)
from smallclass.classification.modeling.features import NGRAM_BLOCK
from smallclass.classification.modeling.serialization import SavedQuestion
from smallclass.classification.report import verdicts
from smallclass.classification.report.data import (
    CriterionReport,
    QuestionReport,
    Release,
    ReportData,
    SuspectedLabelError,
)
from smallclass.classification.review.label_errors import score_label_errors
from smallclass.evaluation.agreement import Agreement, AgreementAnalysis
from smallclass.evaluation.intervals import estimate_proportion
from smallclass.evaluation.metrics import compute_confusion_matrix, compute_metrics

_MAX_SUSPECT_COUNT = 8


@dataclass(frozen=True)
class QuestionMarks:
    """An outcome with what is needed to count it. Arrays are (rows, criteria) unless stated."""

    criteria: Mapping[str, Labels]
    agreement_matrices: list[Flags]
    outcome: ReleaseOutcome
    is_scorable: Flags
    """(rows,): which rows are a random sample of the answers."""

    @cached_property
    def is_scored(self) -> Flags:
        return (self.outcome.true_labels >= 0) & (self.outcome.predicted_labels >= 0)

    @property
    def is_exact(self) -> Flags:
        exact: Flags = self.is_scored & (self.outcome.true_labels == self.outcome.predicted_labels)
        return exact

    @cached_property
    def agrees(self) -> Flags:
        return self.is_scored & self.check_agreement(self.outcome.predicted_labels)

    def check_agreement(self, predicted_labels: Integers) -> Flags:
        columns = zip(
            self.agreement_matrices, self.outcome.true_labels.T, predicted_labels.T, strict=True
        )
        return np.column_stack([matrix[true, predicted] for matrix, true, predicted in columns])

    def count_released(self, released: Flags | None = None) -> Integers:
        """The numbers of scored, released, and released agreeing marks. `released` is (rows,)."""
        rows = (self.outcome.released if released is None else released)[:, None]
        counts: Integers = np.sum(
            [self.is_scored, self.is_scored & rows, self.agrees & rows], axis=(1, 2)
        )
        return counts

    def count_released_by_label(self, criterion_index: int) -> dict[str, Integers]:
        """`count_released` for each predicted label of one criterion."""
        rows = self.is_scored[:, criterion_index]
        predicted = self.outcome.predicted_labels[:, criterion_index]
        released = self.outcome.released
        masks = np.array([rows, rows & released, self.agrees[:, criterion_index] & released])
        names = list(self.criteria.values())[criterion_index].names if rows.any() else ()
        return {name: masks[:, predicted == index].sum(axis=1) for index, name in enumerate(names)}


@dataclass(frozen=True)
class ScoredQuestion:
    question: Question
    outcome: ReleaseOutcome
    curve: Mapping[int, Integers]
    """Held-out predicted labels by the number of training rows."""
    before: Integers | None = None
    """Held-out predicted labels when only the randomly sampled rows are trained on."""

    @cached_property
    def marks(self) -> QuestionMarks:
        question = self.question
        matrices = [
            build_tolerance_matrix(c, question.tolerance) for c in question.criteria.values()
        ]
        return QuestionMarks(question.criteria, matrices, self.outcome, question.is_scorable)


@dataclass(frozen=True)
class RetainedQuestion:
    """A question that an update did not retrain. Its answers are no longer available."""

    saved: SavedQuestion
    outcome: ReleaseOutcome
    earlier_report: QuestionReport | None

    @cached_property
    def marks(self) -> QuestionMarks:
        criteria = self.saved.criteria
        return QuestionMarks(
            {name: criterion.get_labels() for name, criterion in criteria.items()},
            [criterion.calibration.agreement_matrix for criterion in criteria.values()],
            self.outcome,
            (self.outcome.predicted_labels >= 0).any(axis=1),
        )


def collect_retained_questions(
    questions: Sequence[SavedQuestion],
    outcomes: Sequence[ReleaseOutcome],
    report_path: Path,
    previous_version: str,
) -> list[RetainedQuestion]:
    """Each keeps its section of the report at `report_path`, if that is of `previous_version`."""
    try:
        report = ReportData.model_validate_json(report_path.with_suffix(".json").read_bytes())
        sections = {q.name: q for q in report.questions if report.version == previous_version}
    except OSError, ValueError:
        sections = {}
    return [
        RetainedQuestion(saved, outcome, sections.get(saved.name))
        for saved, outcome in zip(questions, outcomes, strict=True)
    ]


class QuestionReporter:
    def __init__(self, model: Model, dataset: Dataset) -> None:
        self._model, self._dataset, columns = model, dataset, dataset.columns
        self._second_columns = dict(zip(columns.label, columns.second_label, strict=False))
        self._second_cells = {name: dataset.table.get_column(name) for name in columns.second_label}
        self._subgroups = None
        if columns.subgroup:
            cells = dataset.table.get_column(columns.subgroup)
            groups = Labels.from_cells(cells)
            self._subgroups = [(*groups.names, "(blank)")[groups.get_index(cell)] for cell in cells]

    def report_scored(self, scored: ScoredQuestion) -> QuestionReport:
        return self._report_question(
            scored.question.name, scored.question.text, scored.marks, scored
        )

    def report_retained(self, retained: RetainedQuestion) -> QuestionReport:
        saved = retained.saved
        return retained.earlier_report or self._report_question(
            saved.name, saved.statistics.question_text, retained.marks, None
        )

    def _report_question(
        self, name: str, text: str, marks: QuestionMarks, scored: ScoredQuestion | None
    ) -> QuestionReport:
        saved, row_count = self._model.get_saved_question(name), len(marks.is_scorable)
        released_count = int(marks.outcome.released[marks.is_scorable].sum())
        criteria = [
            self._report_criterion(saved, marks, index, scored)
            for index in range(len(marks.criteria))
        ]
        more_labels = verdicts.advise_on_more_labels(criteria, row_count)
        for criterion in criteria:
            criterion.verdict = verdicts.reconcile_verdict(criterion.verdict, released_count > 0)
        return QuestionReport(
            name=name,
            text=text,
            answers=row_count,
            verdict=verdicts.get_worst_verdict(criterion.verdict for criterion in criteria),
            review_share=1 - released_count / max(int(marks.is_scorable.sum()), 1),
            more_labels=more_labels,
            release=Release.from_counts(marks.count_released()),
            criteria=criteria,
        )

    def _report_criterion(
        self, saved: SavedQuestion, marks: QuestionMarks, index: int, scored: ScoredQuestion | None
    ) -> CriterionReport:
        name, labels = list(marks.criteria.items())[index]
        criterion = saved.criteria[name]
        # A fine-tuned head does not record whether numbers are a scale, so they are assumed to be.
        is_ordered = criterion.kind == "scale" or (
            NGRAM_BLOCK not in criterion.blocks and len(labels.names) > 2
        )
        headline: Literal["qwk", "kappa"] = "qwk" if is_ordered and labels.values else "kappa"
        report = CriterionReport(name=name, headline=headline, verdict="unknown")
        rows = np.flatnonzero(marks.is_scored[:, index])
        if not len(rows):
            report.undefined_reason = "too few separate answers"
            if len(labels.names) == 1:
                report.undefined_reason = "all answers have the same label"
            elif scored and not marks.is_scorable.any():
                report.undefined_reason = "all answers were picked, so add some marked at random"
        else:
            pair = (
                marks.outcome.true_labels[rows, index],
                marks.outcome.predicted_labels[rows, index],
            )
            if scored:
                report.figures = self._compare_markers(scored.question, name, rows, np.array(pair))
                report.learning_curve = _compute_learning_curve(scored, labels, index, headline)
                report.suspects = self._find_suspects(scored, labels, index, headline == "qwk")
            else:
                analysis = AgreementAnalysis(labels.names, labels.values, *pair, rows)
                report.figures = analysis.summarise(None, None)
            report.verdict = verdicts.get_verdict(report.figures, headline)
            report.within_tolerance = estimate_proportion(
                int(marks.agrees[:, index].sum()), len(rows)
            )
            counts_by_label = marks.count_released_by_label(index)
            report.by_label = {k: Release.from_counts(v) for k, v in counts_by_label.items()}
        column = self._second_columns.get(name)
        if scored and column and not (report.figures and report.figures.second_marker):
            self._dataset.notes.append(Note("no_second_marks", saved.name, detail=column))
        return report

    def _find_suspects(
        self, scored: ScoredQuestion, labels: Labels, index: int, is_scale: bool
    ) -> list[SuspectedLabelError]:
        question, outcome, marks = scored.question, scored.outcome, scored.marks
        true_labels, predicted = outcome.true_labels[:, index], outcome.predicted_labels[:, index]
        confidence = outcome.confidence[:, index]
        rows = np.flatnonzero(marks.is_scored[:, index])
        scores = score_label_errors(true_labels[rows], predicted[rows], confidence[rows], is_scale)
        scores = scores * ~marks.agrees[rows, index]
        order = np.argsort(-scores, kind="stable")[:_MAX_SUSPECT_COUNT]
        return [
            SuspectedLabelError(
                row=self._dataset.table.numbers[question.rows[row]],
                text=question.examples[row].text[:1000],
                human_label=labels.names[true_labels[row]],
                predicted=labels.names[predicted[row]],
                confidence=confidence[row],
            )
            for row in rows[order[scores[order] > 0]].tolist()
        ]

    def _compare_markers(
        self, question: Question, name: str, rows: Integers, label_indices: Integers
    ) -> Agreement:
        """`label_indices` is (2, rows): the person's labels, then the model's."""
        table_rows, labels = [question.rows[row] for row in rows], question.criteria[name]
        cells = []
        if column := self._second_columns.get(name):
            cells = [self._second_cells[column][row] for row in table_rows]
        if labels.values:
            # A "-" or "n/a" from the second marker is a missing mark.
            is_mark = [labels.get_index(c) >= 0 or parse_number(c) is not None for c in cells]
            cells = [cell if keep else "" for cell, keep in zip(cells, is_mark, strict=True)]
        # The second marker may have used a label that the first did not.
        all_labels = labels.extend(cells)
        new_indices = np.array([all_labels.get_index(label) for label in labels.names])
        true_labels, predicted_labels = new_indices[label_indices]
        analysis = AgreementAnalysis(
            all_labels.names,
            all_labels.values,
            true_labels,
            predicted_labels,
            question.groups[rows],
        )
        return analysis.summarise(
            np.array([all_labels.get_index(cell) for cell in cells]) if cells else None,
            self._subgroups and [self._subgroups[row] for row in table_rows],
        )


def _compute_learning_curve(
    scored: ScoredQuestion, labels: Labels, index: int, metric: str
) -> list[tuple[int, float]]:
    curve = []
    for size, predicted in sorted(scored.curve.items()):
        rows = scored.marks.is_scored[:, index] & (predicted[:, index] >= 0)
        if rows.any():
            matrix = compute_confusion_matrix(
                scored.outcome.true_labels[rows, index], predicted[rows, index], len(labels.names)
            )
            if np.isfinite(score := compute_metrics(matrix, labels.values)[metric]):
                curve.append((size, float(score)))
    return curve
