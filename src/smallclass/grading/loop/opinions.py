"""Ask a second grader about the cards, and stack its labels with the heads' probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from smallclass.arrays import Flags, Floats
from smallclass.augmentation.base import Criterion
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.classification.modeling.stacking import (
    CriterionStacker,
    StackingRows,
    fit_coefficients,
    predict_stacked,
)
from smallclass.graders.base import Grade, GradingTask, Submission, build_grader
from smallclass.graders.config import GraderOptions
from smallclass.grading.data.cards import Card
from smallclass.grading.data.sources import Source
from smallclass.grading.loop.heads import CRITERION, QuestionFit
from smallclass.grading.store.project import Project
from smallclass.grading.store.state import ProjectState
from smallclass.store.manifest import compute_digest
from smallclass.tables.people import list_personal_names

_SKIPPED_PROBABILITY = 0.98
"""A grader that costs calls is not asked about an open card of which the head is this certain."""
_STORED_BATCH_SIZE = 100
_NO_OPINION = Grade("")


class SecondGrader:
    def __init__(self, project: Project, options: GraderOptions) -> None:
        assert options.grader is not None
        self._project, self._grader = project, build_grader(options.grader)
        self._client = GeneratorClient.from_options(options)
        self._is_free = not self._grader.count_calls(1)

    def check_input(self, state: ProjectState) -> None:
        """Fails now, and not after the first round, if the grader's column is missing."""
        if self._is_free:
            name = next(iter(state.questions))
            task = GradingTask(question=name, criteria=_describe_criteria(state, name))
            submissions = _build_submissions(state)
            self._grader.grade(
                task, [submissions[c] for c in state.questions[name].cards], self._client
            )

    def collect_grades(self, state: ProjectState, fits: Sequence[QuestionFit]) -> dict[Card, Grade]:
        """Paid grades are stored in the project, so no card is sent twice."""
        grades: dict[Card, Grade] = {}
        requests = []
        names = sorted({name for source in state.index.sources for name in _list_names(source)})
        for fit in fits:
            task = _build_task(state, fit, names)
            key = compute_digest(
                [self._grader.fingerprint(self._client), task.public_text, fit.labels.names]
            )
            stored = self._project.load_opinions(state.index, task.question, key)
            marked = fit.cards[: len(fit.true_labels)]
            # An example has been shown with its mark, so it gets no grade and is no evidence.
            shown = [card for card in marked if stored.get(card) == _NO_OPINION]
            count = self._grader.example_count(len(marked))
            shown = shown[:count] if stored else _select_examples(fit, count)
            stored |= dict.fromkeys(shown, _NO_OPINION)
            examples = [replace(fit.question.examples[marked.index(c)], source=None) for c in shown]
            missing = [card for card in self._select_cards(fit) if card not in stored]
            requests.append((replace(task, examples=examples), key, shown, missing))
            grades |= stored
        missing_count = sum(len(missing) for *_, missing in requests)
        self._client.expect(self._client.calls + self._grader.count_calls(missing_count))
        submissions = _build_submissions(state) if missing_count else {}
        for task, key, shown, missing in requests:
            for cards in batched(missing, _STORED_BATCH_SIZE, strict=False):
                results = self._grader.grade(
                    task, [submissions[card] for card in cards], self._client
                )
                new = {
                    c: r.get(CRITERION, _NO_OPINION) for c, r in zip(cards, results, strict=True)
                }
                if not self._is_free:
                    self._project.record_opinions(dict.fromkeys(shown, _NO_OPINION) | new, key)
                grades |= new
        return grades

    def _select_cards(self, fit: QuestionFit) -> list[Card]:
        is_needed = fit.probabilities.max(axis=1) < _SKIPPED_PROBABILITY
        is_needed[: len(fit.true_labels)] = True
        is_needed |= self._is_free or len(set(fit.true_labels)) == 1
        return [card for card, needed in zip(fit.cards, is_needed, strict=True) if needed]


def stack_grades(fits: Sequence[QuestionFit], grades: dict[Card, Grade]) -> list[Floats]:
    """Each fit's (cards, labels) probabilities. A card without a grade keeps the head's."""
    all_features: list[tuple[Flags, Floats]] = []
    blocks = []
    for fit in fits:
        label_count, marked_count = len(fit.labels.names), len(fit.true_labels)
        opinions = [grades.get(card, _NO_OPINION) for card in fit.cards]
        labels = np.array([fit.labels.get_index(grade.label) for grade in opinions])
        stated = np.array([grade.probability for grade in opinions], dtype=float)
        counts = np.bincount(fit.true_labels, minlength=label_count)
        stacker = CriterionStacker(label_counts=counts.tolist(), values=fit.labels.values)
        features = stacker.compute_features(
            fit.probabilities, labels.clip(min=0), stated, fit.agreeing
        )
        # The label frequencies must not include the row's own label.
        features[:marked_count, :, -1] = stacker.compute_log_prior(
            np.eye(label_count)[fit.true_labels]
        )
        all_features.append((labels >= 0, features))
        rows = StackingRows(features[:marked_count], fit.true_labels)
        blocks.append(rows.select(labels[:marked_count] >= 0))
    coefficients = fit_coefficients(blocks)
    return [
        np.where(is_graded[:, None], predict_stacked(features, coefficients), fit.probabilities)
        for fit, (is_graded, features) in zip(fits, all_features, strict=True)
    ]


def _describe_criteria(state: ProjectState, question: str) -> dict[str, Criterion]:
    labels = state.get_labels(question)
    return {CRITERION: Criterion(labels.names, bool(labels.values), labels.find_no_credit(), {})}


def _build_task(state: ProjectState, fit: QuestionFit, names: Sequence[str]) -> GradingTask:
    return GradingTask(
        question=fit.cards[0].question,
        criteria=_describe_criteria(state, fit.cards[0].question),
        question_text=fit.question.wording,
        references=fit.question.references,
        tolerance=fit.question.tolerance,
        language=next(iter(fit.languages), "en"),
        private=names,
    )


def _list_names(source: Source) -> list[str]:
    student_cells = (
        cell for header in source.student_columns for cell in source.table.get_column(header)
    )
    return [*list_personal_names(source.table, source.answer_columns), *filter(None, student_cells)]


def _select_examples(fit: QuestionFit, count: int) -> list[Card]:
    """Marked cards, cycling through the labels."""
    labels = fit.true_labels
    ranks = [np.count_nonzero(labels[:index] == label) for index, label in enumerate(labels)]
    return [fit.cards[index] for index in np.argsort(ranks, kind="stable")[:count]]


def _build_submissions(state: ProjectState) -> dict[Card, Submission]:
    """Each card with the cells of the first of its rows. Later rows fill in blank cells."""
    submissions: dict[Card, Submission] = {}
    for source in state.index.sources:
        for answer in source.answers:
            card = state.index.get_card(answer)
            cells = dict(
                zip(source.table.columns, source.rows_by_number[answer.row_number], strict=True)
            )
            if source.shape != "row_per_answer":
                cells = {}
            elif earlier := submissions.get(card):
                cells |= {header: cell for header, cell in earlier.cells.items() if cell}
            submissions[card] = Submission(card.text, cells, answer.row_number)
    return submissions
