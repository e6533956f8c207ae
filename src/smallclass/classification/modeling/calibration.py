"""A criterion's calibration and release thresholds, and the predictions they are fitted on."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from smallclass.arrays import Flags, Floats, Integers, Tensors
from smallclass.classification.data.labels import Labels
from smallclass.classification.schema import Reason
from smallclass.evaluation.calibration import (
    apply_calibration,
    rescale_probabilities,
)

_MIN_LEAD = 1e-3


# Attribute name -> stored key. The keys are part of the model format.
_TENSOR_KEYS = {
    "true_labels": "truth",
    "predicted_labels": "guess",
    "predicted_probabilities": "beliefs",
    "folds": "folds",
    "copies": "copies",
    "flagged": "objected",
    "probabilities": "probabilities",
    "text_sketch": "sketch",
}
_OPTIONAL_TENSORS = ("probabilities", "text_sketch")


@dataclass(frozen=True)
class OutOfFoldPredictions:
    """One question's cross-validated predictions, with one row per labelled answer."""

    true_labels: Integers
    """(rows, criteria) label indices, or -1 for no label."""
    predicted_labels: Integers
    """(rows, criteria) label indices, or -1 for no prediction."""
    predicted_probabilities: Floats
    """(rows, criteria): the probability of the predicted label."""
    folds: Integers
    copies: Integers
    """How many rows have this row's text. Together they have the weight of one row."""
    flagged: Flags
    """Whether the input checks would have held the row."""
    probabilities: Floats | None = None
    """(rows, criteria, labels). Format 1 stores only `predicted_probabilities`."""
    text_sketch: Integers | None = None
    """`build_text_sketch` of the training texts. Format 1 has none."""

    def to_tensors(self, prefix: str = "evidence/") -> Tensors:
        tensors = {prefix + key: getattr(self, name) for name, key in _TENSOR_KEYS.items()}
        return {key: tensor for key, tensor in tensors.items() if tensor is not None}

    @classmethod
    def from_tensors(
        cls, read: Callable[[str], NDArray[Any]], keys: Container[str], prefix: str = "evidence/"
    ) -> Self:
        """`keys` are the names of the stored tensors."""
        return cls(
            **{
                name: read(prefix + key)
                for name, key in _TENSOR_KEYS.items()
                if name not in _OPTIONAL_TENSORS or prefix + key in keys
            }
        )


@dataclass(frozen=True)
class CalibratedPredictions:
    """One criterion's predictions for a batch of answers."""

    confidence: Floats
    """(rows,): the probability that a person's label is within tolerance of the predicted one."""
    probabilities: Floats
    """(rows, labels)."""
    review_reasons: list[Reason | None]
    """None for a released prediction."""


class CalibrationParameters(BaseModel, frozen=True):
    slope: float
    shifts: list[float]
    thresholds: list[float | None]
    """For each label, the minimum confidence for release, or None if it is never released."""
    agreeing: list[tuple[int, int]] | None = None
    """For each label, the first and last label index within tolerance. None is exact agreement."""

    @property
    def agreement_matrix(self) -> Flags:
        return build_agreement_matrix(len(self.shifts), self.agreeing)

    def apply(
        self, probabilities: Floats, label_indices: Integers, agreement: float
    ) -> CalibratedPredictions:
        """Calibrate `probabilities` (rows, labels) of the predicted `label_indices` (rows,).

        Each row's result is independent of the other rows. `agreement` only selects the reason.
        """
        agreeing = self.agreement_matrix[label_indices]
        confidence = self._calibrate((probabilities * agreeing).sum(axis=1), label_indices)
        thresholds = np.array(self.thresholds, dtype=float)[label_indices]  # None becomes NaN
        unsupported = np.isnan(thresholds) & ((confidence >= agreement) | (len(self.shifts) == 1))
        reasons: list[Reason | None] = [
            None if is_released else "too_little_evidence" if is_unsupported else "low_confidence"
            for is_released, is_unsupported in zip(
                (confidence >= thresholds).tolist(), unsupported.tolist(), strict=True
            )
        ]
        return CalibratedPredictions(
            confidence, rescale_probabilities(probabilities, agreeing, confidence), reasons
        )

    def compute_out_of_fold_confidence(
        self, predictions: OutOfFoldPredictions, criterion_index: int
    ) -> Floats:
        """(rows,). The value is meaningless for a row without a prediction."""
        return self._calibrate(
            sum_agreeing_probabilities(predictions, criterion_index, self.agreement_matrix),
            predictions.predicted_labels[:, criterion_index],
        )

    def _calibrate(self, probabilities: Floats, label_indices: Integers) -> Floats:
        shifts = np.array(self.shifts)[label_indices]
        return apply_calibration(probabilities, self.slope, shifts).clip(
            min=get_min_confidence(len(self.shifts))
        )


@dataclass(frozen=True)
class ReleaseOutcome:
    """What the model did, or would have done, with labelled answers."""

    true_labels: Integers
    predicted_labels: Integers
    confidence: Floats
    """These three are (rows, criteria)."""
    released: Flags
    """(rows,)."""
    released_by_agreement: Mapping[float, Flags] = field(default_factory=dict)
    """What `released` would be at other agreement levels."""


def get_min_confidence(label_count: int) -> float:
    """The predicted label is never reported as less probable than under a uniform distribution."""
    return 1 / label_count + _MIN_LEAD if label_count > 1 else 0


def find_agreeing_ranges(
    values: Sequence[float] | None, tolerance: float
) -> list[tuple[int, int]] | None:
    """For each of the ascending `values`, the first and last index within `tolerance` of it."""
    if not values or not tolerance:
        return None
    margin = tolerance + 1e-9
    first_indices = np.searchsorted(values, np.subtract(values, margin))
    last_indices = np.searchsorted(values, np.add(values, margin)) - 1
    return list(zip(first_indices.tolist(), last_indices.tolist(), strict=True))


def build_agreement_matrix(label_count: int, ranges: Sequence[tuple[int, int]] | None) -> Flags:
    """(labels, labels): whether two labels count as agreeing."""
    if ranges is None:
        return np.eye(label_count, dtype=bool)
    first_indices, last_indices = np.array(ranges).T[..., None]
    matrix: Flags = (first_indices <= np.arange(label_count)) & (
        np.arange(label_count) <= last_indices
    )
    return matrix


def build_tolerance_matrix(labels: Labels, tolerance: float) -> Flags:
    """(labels, labels): whether the values of two of `labels` differ by at most `tolerance`."""
    return build_agreement_matrix(len(labels.names), find_agreeing_ranges(labels.values, tolerance))


def sum_agreeing_probabilities(
    predictions: OutOfFoldPredictions, criterion_index: int, agreement_matrix: Flags
) -> Floats:
    """(rows,): the uncalibrated probability of the labels that agree with the predicted one."""
    if predictions.probabilities is None:
        return predictions.predicted_probabilities[:, criterion_index]
    probabilities = predictions.probabilities[:, criterion_index, : len(agreement_matrix)]
    agreeing = agreement_matrix[predictions.predicted_labels[:, criterion_index]]
    total: Floats = (probabilities * agreeing).sum(axis=1, dtype=float)
    return total
