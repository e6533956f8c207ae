"""Stack the head with the grader, pooled over questions, and calibrate the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.classification.data.dataset import Question
from smallclass.classification.modeling.calibration import (
    OutOfFoldPredictions,
    ReleaseOutcome,
    build_tolerance_matrix,
)
from smallclass.classification.modeling.head import HeadSet
from smallclass.classification.modeling.release_policy import QuestionEvidence, fit_release_policy
from smallclass.classification.modeling.stacking import (
    CriterionStacker,
    SavedCascade,
    StackingRows,
    fit_coefficients,
    predict_stacked,
)
from smallclass.classification.training.grading import QuestionGrades
from smallclass.evaluation.intervals import estimate_mean

_FOLD_COUNT = 5


@dataclass(frozen=True)
class CascadeInput:
    question: Question
    head_set: HeadSet
    predictions: OutOfFoldPredictions
    """The head's."""
    grades: QuestionGrades
    no_credit: Sequence[str]
    flag_rows: Callable[[Integers, Flags], Flags]
    """Which rows the input checks hold, given (rows, criteria) proposed labels and the rows
    whose labels the grader confirms."""

    @property
    def usable(self) -> Flags:
        """The rows that both graded and predicted without having seen them."""
        has_both = (self.grades.labels >= 0) & (self.predictions.predicted_labels >= 0)
        usable: Flags = has_both.all(axis=1)
        return usable


@dataclass(frozen=True)
class FittedCascade:
    saved: SavedCascade
    predictions: OutOfFoldPredictions | None = None
    """The stacked predictions. None where the grader is not used."""
    outcome: ReleaseOutcome | None = None
    grader_outcome: ReleaseOutcome | None = None
    """What the grader alone would release under the same policy, for the report."""


@dataclass(frozen=True)
class _Criterion:
    """One criterion of one question, restricted to the labelled and usable `rows`."""

    question_index: int
    index: int
    name: str
    rows: Integers
    folds: Integers
    data: StackingRows
    stacker: CriterionStacker
    agreeing: Flags


def fit_cascades(inputs: Sequence[CascadeInput], agreement: float) -> list[FittedCascade]:
    """A stage for each of `inputs`. No row takes part in the fit that predicts it."""
    unused = [
        FittedCascade(SavedCascade(grader=item.grades.fingerprint, task=item.grades.task_digest))
        for item in inputs
    ]
    criteria = _build_criteria(inputs, use_head=True)
    if not any(len(criterion.rows) for criterion in criteria):
        return unused
    stacked = _cross_validate(criteria, use_grader=True)
    criteria = [
        replace(criterion, stacker=criterion.stacker.fit_stretch(probabilities))
        for criterion, probabilities in zip(criteria, stacked, strict=True)
    ]
    grader_criteria = _build_criteria(inputs, use_head=False)
    grader_evidence = _collect_evidence(
        inputs, grader_criteria, _cross_validate(grader_criteria, use_grader=True), use_head=False
    )
    grader_policies = fit_release_policy(grader_evidence, agreement)
    evidence = _collect_evidence(inputs, criteria, stacked, use_head=True)
    policies = fit_release_policy(evidence, agreement)
    is_improvement = _is_clearly_better(
        criteria, stacked, _cross_validate(criteria, use_grader=False)
    )
    coefficients = fit_coefficients([criterion.data for criterion in criteria])
    confirms = _is_grader_as_accurate(inputs)
    cascades = []
    for index, (item, cascade) in enumerate(zip(inputs, unused, strict=True)):
        calibrations, outcome = policies[index]
        if item.usable.any():
            stackers = {c.name: c.stacker for c in criteria if c.question_index == index}
            parameters = (
                {"coefficients": coefficients, "stackers": stackers, "confirms": confirms}
                if is_improvement
                else {}
            )
            cascade = FittedCascade(
                cascade.saved.model_copy(update=parameters | {"calibrations": calibrations}),
                evidence[index].predictions if is_improvement else None,
                outcome if is_improvement else None,
                grader_policies[index][1],
            )
        cascades.append(cascade)
    return cascades


def _build_criteria(inputs: Sequence[CascadeInput], use_head: bool) -> list[_Criterion]:
    criteria = []
    for question_index, item in enumerate(inputs):
        question, grades = item.question, item.grades
        assert item.predictions.probabilities is not None
        for index, (name, labels) in enumerate(question.criteria.items()):
            label_count, true_labels = len(labels.names), question.true_labels[:, index]
            rows = np.flatnonzero(item.usable & (true_labels >= 0))
            counts = np.bincount(true_labels[true_labels >= 0], minlength=label_count)
            stacker = CriterionStacker(
                label_counts=counts.tolist(),
                values=labels.values if item.head_set.heads[name].kind == "scale" else None,
            )
            agreeing = build_tolerance_matrix(labels, question.tolerance)
            probabilities = item.predictions.probabilities[rows, index, :label_count]
            features = stacker.compute_features(
                probabilities if use_head else np.ones_like(probabilities),
                grades.labels[rows, index],
                grades.probabilities[rows, index],
                agreeing,
            )
            # The label frequencies must not include the row's own label.
            one_hot_labels = np.eye(label_count)[true_labels[rows]]
            features[:, :, -1] = stacker.compute_log_prior(one_hot_labels)
            folds = item.predictions.folds[rows] % _FOLD_COUNT
            data = StackingRows(features, true_labels[rows])
            criteria.append(
                _Criterion(question_index, index, name, rows, folds, data, stacker, agreeing)
            )
    return criteria


def _cross_validate(criteria: Sequence[_Criterion], use_grader: bool) -> list[Floats]:
    """For each criterion, out-of-fold stacked probabilities (rows, labels)."""
    stacked: list[Floats] = [np.zeros(criterion.data.features.shape[:2]) for criterion in criteria]
    for fold in range(_FOLD_COUNT):
        training_rows = [c.data.select(c.folds != fold) for c in criteria]
        coefficients = fit_coefficients(training_rows, use_grader)
        for criterion, probabilities in zip(criteria, stacked, strict=True):
            test = criterion.folds == fold
            probabilities[test] = predict_stacked(criterion.data.features[test], coefficients)
    return stacked


def _is_clearly_better(
    criteria: Sequence[_Criterion], stacked: Sequence[Floats], head_only: Sequence[Floats]
) -> bool:
    """Whether the 95% interval of the gain in log likelihood is above zero."""
    gains = [
        np.log((new + 1e-9) / (old + 1e-9))[np.arange(len(new)), criterion.data.true_labels]
        for criterion, new, old in zip(criteria, stacked, head_only, strict=True)
    ]
    return (estimate_mean(np.concatenate(gains), "").low or 0) > 0


def _is_grader_as_accurate(inputs: Sequence[CascadeInput]) -> bool:
    """Whether the grader gave the person's label at least as often as the head did."""
    grader_hits, head_hits = 0, 0
    for item in inputs:
        true_labels = item.question.true_labels[item.usable]
        grader_hits += int((item.grades.labels[item.usable] == true_labels).sum())
        head_hits += int((item.predictions.predicted_labels[item.usable] == true_labels).sum())
    return grader_hits >= head_hits


def _collect_evidence(
    inputs: Sequence[CascadeInput],
    criteria: Sequence[_Criterion],
    stacked: Sequence[Floats],
    use_head: bool,
) -> list[QuestionEvidence]:
    """Without `use_head`, the predicted labels are the grader's own."""
    confirms = _is_grader_as_accurate(inputs)
    confirmed = [item.usable & confirms for item in inputs]
    labels = [np.full_like(item.predictions.predicted_labels, -1) for item in inputs]
    probabilities = [np.zeros_like(item.predictions.probabilities) for item in inputs]
    for criterion, values in zip(criteria, stacked, strict=True):
        question_index, cells = criterion.question_index, (criterion.rows, criterion.index)
        probabilities[question_index][*cells, : values.shape[1]] = values
        grader_labels = inputs[question_index].grades.labels[cells]
        labels[question_index][cells] = chosen_labels = (
            criterion.stacker.choose_labels(values, criterion.agreeing)
            if use_head
            else grader_labels
        )
        confirmed[question_index][criterion.rows] &= criterion.agreeing[
            chosen_labels, grader_labels
        ]
    return [
        QuestionEvidence.from_question(
            item.question,
            replace(
                item.predictions,
                predicted_labels=predicted,
                predicted_probabilities=np.take_along_axis(values, predicted[..., None], 2)[..., 0],
                probabilities=values,
                flagged=item.flag_rows(predicted, is_confirmed) | item.grades.suspicious,
            ),
            item.no_credit,
        )
        for item, predicted, values, is_confirmed in zip(
            inputs, labels, probabilities, confirmed, strict=True
        )
    ]
