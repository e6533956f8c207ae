"""Predict the open cards' marks: head, optional second grader, calibration and input checks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from smallclass.arrays import Integers
from smallclass.classification.modeling.calibration import (
    OutOfFoldPredictions,
)
from smallclass.classification.modeling.release_policy import QuestionEvidence, fit_release_policy
from smallclass.graders.base import Grade
from smallclass.grading.data.cards import Card
from smallclass.grading.loop.heads import CRITERION, QuestionFit, QuestionFitter
from smallclass.grading.loop.opinions import SecondGrader, stack_grades
from smallclass.grading.loop.planner import Prediction
from smallclass.grading.store.state import ProjectState
from smallclass.text.words import split_words


class ModelPredictor:
    """Its confidence only chooses the candidates. The audit decides whether they are released."""

    def __init__(self, grader: SecondGrader | None = None, cache_path: Path | None = None) -> None:
        self._fitter, self._grader = QuestionFitter(cache_path), grader

    def predict(self, state: ProjectState, questions: Sequence[str]) -> dict[Card, Prediction]:
        fits = [fit for name in questions if (fit := self._fitter.fit_question(state, name))]
        if not fits:
            return {}
        grades = self._grader.collect_grades(state, fits) if self._grader else {}
        can_confirm = _is_grader_as_accurate(fits, grades)
        if grades:
            stacked = zip(fits, stack_grades(fits, grades), strict=True)
            fits = [replace(fit, probabilities=probabilities) for fit, probabilities in stacked]
        agreement = state.settings.agreement
        policies = fit_release_policy(list(map(_build_evidence, fits)), agreement)
        predictions = {}
        for fit, (calibrations, _) in zip(fits, policies, strict=True):
            rows = slice(len(fit.true_labels), None)
            indices = _choose_labels(fit)[rows]
            calibrated = calibrations[CRITERION].apply(fit.probabilities[rows], indices, agreement)
            names = [fit.labels.names[index] for index in indices]
            agreeing = fit.agreeing
            confirmed = [
                can_confirm
                and card in grades
                and (grader_index := fit.labels.get_index(grades[card].label)) >= 0
                and bool(agreeing[index, grader_index])
                for card, index in zip(fit.cards[rows], indices.tolist(), strict=True)
            ]
            labels = [{CRITERION: name} for name in names]
            checks = fit.checker.check(fit.question.unlabelled_texts, labels, confirmed)
            for card, name, confidence, check in zip(
                fit.cards[rows], names, calibrated.confidence.tolist(), checks, strict=True
            ):
                is_suspicious = card in grades and grades[card].suspicious
                predictions[card] = Prediction(
                    name,
                    confidence,
                    bool(check.reasons) or is_suspicious,
                    frozenset(split_words(" ".join(check.words))),
                )
        return predictions


def _is_grader_as_accurate(fits: Sequence[QuestionFit], grades: Mapping[Card, Grade]) -> bool:
    """Only such a grader's agreement can stand in for support from the marked answers' words."""
    gains = [
        int(index == true_index) - int(head_index == true_index)
        for fit in fits
        for card, true_index, head_index in zip(
            fit.cards, fit.true_labels, _choose_labels(fit), strict=False
        )
        if card in grades and (index := fit.labels.get_index(grades[card].label)) >= 0
    ]
    return bool(gains) and sum(gains) >= 0


def _choose_labels(fit: QuestionFit) -> Integers:
    """The label that most probably agrees with a person's, and among equals the most probable."""
    indices: Integers = (fit.probabilities @ fit.agreeing + 0.1 * fit.probabilities).argmax(axis=1)
    return indices


def _build_evidence(fit: QuestionFit) -> QuestionEvidence:
    count = len(fit.true_labels)
    label_indices = _choose_labels(fit)[:count, None]
    predictions = OutOfFoldPredictions(
        true_labels=fit.true_labels[:, None],
        predicted_labels=label_indices,
        predicted_probabilities=np.take_along_axis(
            fit.probabilities[:count], label_indices, axis=1
        ),
        folds=fit.folds,
        copies=np.ones(count, dtype=int),
        flagged=np.zeros(count, dtype=bool),
        probabilities=fit.probabilities[:count, None],
    )
    return QuestionEvidence(
        {CRITERION: fit.labels.names}, {CRITERION: fit.agreeing_ranges}, predictions
    )
