"""Fit one calibration and release policy on the out-of-fold predictions of all questions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import log
from typing import Self

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.classification.data.dataset import Question
from smallclass.classification.data.labels import normalize_label
from smallclass.classification.modeling.calibration import (
    CalibrationParameters,
    OutOfFoldPredictions,
    ReleaseOutcome,
    build_agreement_matrix,
    find_agreeing_ranges,
    get_min_confidence,
    sum_agreeing_probabilities,
)
from smallclass.classification.modeling.release_floors import CriterionEvidence
from smallclass.classification.modeling.serialization import (
    CASCADE_PREFIX,
    SavedQuestion,
    SerializedQuestion,
)
from smallclass.errors import SmallclassError
from smallclass.evaluation.calibration import PlattCalibration, apply_calibration, fit_calibration
from smallclass.evaluation.release import HeldOutMarks, choose_thresholds, find_released_rows

AGREEMENT_LEVELS = (0.7, 0.8, 0.85, 0.9, 0.95)
"""The report states what each of these would release."""
_PART_COUNT = 5


@dataclass(frozen=True)
class QuestionEvidence:
    """The policy's input for one question. `predictions` may come from any predictor."""

    labels: Mapping[str, Sequence[str]]
    """The label names of each criterion."""
    agreeing: Mapping[str, list[tuple[int, int]] | None]
    """`CalibrationParameters.agreeing` for each criterion."""
    predictions: OutOfFoldPredictions
    no_credit: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def from_question(
        cls, question: Question, predictions: OutOfFoldPredictions, no_credit: Sequence[str] = ()
    ) -> Self:
        """`no_credit` is the training job's option of that name."""
        criteria = question.criteria.items()
        return cls(
            {name: labels.names for name, labels in criteria},
            {n: find_agreeing_ranges(labels.values, question.tolerance) for n, labels in criteria},
            predictions,
            {name: labels.find_no_credit(no_credit) for name, labels in criteria},
        )

    @classmethod
    def from_saved(cls, saved: SavedQuestion, predictions: OutOfFoldPredictions) -> Self:
        criteria = saved.criteria.items()
        return cls(
            {name: criterion.labels for name, criterion in criteria},
            {name: criterion.calibration.agreeing for name, criterion in criteria},
            predictions,
            {name: criterion.no_credit for name, criterion in criteria},
        )

    def split_criteria(self) -> Iterator[CriterionEvidence]:
        predictions = self.predictions
        for index, (name, labels) in enumerate(self.labels.items()):
            matrix = build_agreement_matrix(len(labels), self.agreeing[name])
            predicted_labels = predictions.predicted_labels[:, index].astype(int)
            yield CriterionEvidence(
                label_keys=[(name, normalize_label(label)) for label in labels],
                agreement_matrix=matrix,
                earns_credit=np.array([label != self.no_credit.get(name) for label in labels]),
                true_labels=predictions.true_labels[:, index],
                predicted_labels=np.where(len(labels) > 1, predicted_labels, -1),
                probabilities=sum_agreeing_probabilities(predictions, index, matrix),
                flagged=predictions.flagged,
            )


def fit_release_policy(
    questions: Sequence[QuestionEvidence], agreement: float
) -> list[tuple[dict[str, CalibrationParameters], ReleaseOutcome]]:
    """Each question's parameters by criterion, and the policy's cross-validated outcome."""
    pool = _MarkPool(questions)
    calibration = pool.fit_calibration(np.ones_like(pool.is_scored))
    shifts = calibration.get_shifts(pool.factors)
    decisions = {level: pool.decide(level) for level in sorted({*AGREEMENT_LEVELS, agreement})}
    thresholds = decisions[agreement][0]
    fitted = []
    for question, blocks in zip(questions, pool.blocks_by_question, strict=True):
        parameters = {}
        for name, block in zip(question.labels, blocks, strict=True):
            parameters[name] = CalibrationParameters(
                slope=calibration.slope,
                shifts=shifts[block.slots].tolist(),
                thresholds=[t if t <= 1 else None for t in thresholds[block.slots].tolist()],
                agreeing=question.agreeing[name],
            )
            if len(question.labels[name]) == 1:
                # Laplace's rule of succession: the next answer may be the first that differs.
                odds = 1 + np.count_nonzero(block.evidence.true_labels >= 0)
                parameters[name] = CalibrationParameters(
                    slope=0, shifts=[log(odds)], thresholds=[None]
                )
        released = {level: flags[blocks[0].marks] for level, (_, flags) in decisions.items()}
        outcome = ReleaseOutcome(
            true_labels=question.predictions.true_labels,
            predicted_labels=np.column_stack([b.evidence.predicted_labels for b in blocks]),
            confidence=np.column_stack([pool.confidence[block.marks] for block in blocks]),
            released=released[agreement],
            released_by_agreement=released,
        )
        fitted.append((parameters, outcome))
    return fitted


def change_agreement(
    questions: Iterable[SerializedQuestion], agreement: float
) -> list[SavedQuestion]:
    """Refit the policy of a saved model's `questions` from their stored predictions."""
    if not isinstance(agreement, int | float) or not 0.5 <= agreement <= 1:
        raise SmallclassError(f"agreement must be a number from 0.5 to 1, not {agreement!r}.")
    questions = list(questions)
    changed = [question.saved.model_copy(deep=True) for question in questions]
    if any(saved.agreement != agreement for saved in changed):
        evidence = [QuestionEvidence.from_saved(q.saved, q.load_evidence()) for q in questions]
        fitted = fit_release_policy(evidence, agreement)
        for saved, (parameters, _) in zip(changed, fitted, strict=True):
            saved.agreement = agreement
            for name, criterion in saved.criteria.items():
                criterion.calibration = parameters[name]
        cascades = [
            (
                saved,
                QuestionEvidence.from_saved(
                    saved,
                    OutOfFoldPredictions.from_tensors(
                        question.read_tensor, saved.tensors, CASCADE_PREFIX
                    ),
                ),
            )
            for saved, question in zip(changed, questions, strict=True)
            if saved.cascade and saved.cascade.stackers
        ]
        fitted = fit_release_policy([pair[1] for pair in cascades], agreement) if cascades else []
        for (saved, _), (parameters, _) in zip(cascades, fitted, strict=True):
            assert saved.cascade
            saved.cascade = saved.cascade.model_copy(update={"calibrations": parameters})
    return changed


@dataclass(frozen=True)
class _Block:
    """One criterion of one question, and its ranges in the pool's arrays."""

    evidence: CriterionEvidence
    marks: slice
    slots: slice


class _MarkPool:
    """The marks of all questions in flat arrays. A slot is one label of one block."""

    def __init__(self, questions: Sequence[QuestionEvidence]) -> None:
        self.blocks_by_question: list[list[_Block]] = []
        columns = []
        mark_count = row_count = slot_count = 0
        for question in questions:
            predictions, blocks = question.predictions, []
            rows = row_count + np.arange(len(predictions.folds))
            for evidence in question.split_criteria():
                marks = slice(mark_count, mark_count := mark_count + len(rows))
                slots = slice(slot_count, slot_count := slot_count + len(evidence.label_keys))
                blocks.append(_Block(evidence, marks, slots))
                columns.append((
                    rows, slots.start + evidence.predicted_labels.clip(min=0),
                    evidence.probabilities, evidence.agrees, evidence.is_scored,
                    evidence.flagged | (evidence.predicted_labels < 0),
                    predictions.folds % _PART_COUNT, 1 / predictions.copies,
                ))  # fmt: skip
            self.blocks_by_question.append(blocks)
            row_count += len(rows)
        (
            rows, self._slots, self._probabilities, agrees, self.is_scored, is_held, parts, weights
        ) = map(np.concatenate, zip(*columns, strict=True))  # fmt: skip
        self._blocks = [block for blocks in self.blocks_by_question for block in blocks]
        self._parts = [parts == part for part in np.unique(parts)]
        self._agrees = agrees
        self.factors = self._build_factors()
        self.confidence = self._cross_fit_confidence()
        self._marks = HeldOutMarks(
            rows,
            self.factors[1][self._slots],
            np.where(is_held, -1, self.confidence),
            agrees,
            weights * self.is_scored,
        )

    def _build_factors(self) -> list[Integers]:
        """For each slot: its block, its label as named across questions, and its own index."""
        label_ids: dict[tuple[str, str], int] = {}
        pairs = [
            (block_index, label_ids.setdefault(key, len(label_ids)))
            for block_index, block in enumerate(self._blocks)
            for key in block.evidence.label_keys
        ]
        return [*np.array(pairs).T, np.arange(len(pairs))]

    def fit_calibration(self, included: Flags) -> PlattCalibration:
        included = included & self.is_scored
        return fit_calibration(
            self._probabilities[included],
            self._agrees[included],
            [factor[self._slots[included]] for factor in self.factors],
            [int(factor.max()) + 1 for factor in self.factors],
        )

    def _cross_fit_confidence(self) -> Floats:
        """Each mark's confidence under a calibration that was fitted without its fold."""
        confidence = np.zeros(len(self._slots))
        for part in self._parts:
            calibration = self.fit_calibration(~part)
            shifts = calibration.get_shifts(self.factors)[self._slots[part]]
            probabilities = self._probabilities[part]
            confidence[part] = apply_calibration(probabilities, calibration.slope, shifts)
        for block in self._blocks:
            minimum = get_min_confidence(len(block.evidence.label_keys))
            confidence[block.marks] = confidence[block.marks].clip(min=minimum)
        return confidence

    def decide(self, agreement: float) -> tuple[Floats, Flags]:
        """Each slot's threshold, and which marks are released by thresholds from other folds."""
        kappa_sum = sum(b.evidence.kappa * b.evidence.is_scored.sum() for b in self._blocks)
        pooled_kappa = kappa_sum / max(self.is_scored.sum(), 1)
        floors = np.concatenate(
            [
                b.evidence.compute_floors(self.confidence[b.marks], agreement, pooled_kappa)
                for b in self._blocks
            ]
        )
        confidence, slot_labels = self._marks.confidence, self.factors[1]
        marks = replace(
            self._marks, confidence=np.where(confidence >= floors[self._slots], confidence, -1)
        )
        label_count = int(slot_labels.max()) + 1
        label_thresholds = choose_thresholds(marks, label_count, agreement)
        released = np.zeros_like(self.is_scored)
        for part in self._parts if np.isfinite(label_thresholds).any() else ():
            fold_thresholds = choose_thresholds(marks.restrict(~part), label_count, agreement)
            fold_thresholds[np.isinf(label_thresholds)] = np.inf
            released |= part & find_released_rows(marks, fold_thresholds)
        thresholds = np.maximum(label_thresholds[slot_labels], floors)
        for block in self._blocks:
            # Otherwise the report would reject a question that still releases marks.
            if block.evidence.is_weak and not released[block.marks].any():
                thresholds[block.slots] = np.inf
        return thresholds, released
