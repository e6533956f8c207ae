"""Combine a head's probabilities with a grader's label, by a conditional logit (McFadden 1974).

Each candidate label has five features, and one coefficient vector serves all questions. The
prior is centred on the head alone, so a grader gets weight only from evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel

from smallclass.arrays import Flags, Floats, Integers, softmax
from smallclass.classification.modeling.calibration import CalibrationParameters

_PRIOR_MEAN = np.array([1.0, 0, 0, 0, 0])
_PRIOR_SCALE = np.array([0.5, 2, 1, 1.5, 0.5])
_MIN_PROBABILITY = 1e-3
_STATED_PROBABILITY_RANGE = (0.05, 0.98)
_TYPICAL_LOG_ODDS = 1.0
_MAX_DISTANCE = 4


class CriterionStacker(BaseModel, frozen=True):
    """The stacking parameters of one criterion. Field names are stored keys."""

    label_counts: list[int]
    values: list[float] | None = None
    """Set where the labels are a scale."""
    mean: float = 0
    stretch: float = 1
    """The expected value's distance from `mean` is multiplied by this before it is rounded."""

    def compute_features(
        self, probabilities: Floats, labels: Integers, stated: Floats, agreeing: Flags
    ) -> Floats:
        """(rows, labels, 5), from the head's `probabilities` (rows, labels), the grader's `labels`
        and `stated` probabilities (rows,; NaN if absent) and the (labels, labels) `agreeing`."""
        distances = np.abs(np.arange(len(agreeing)) - labels[:, None])
        clipped = stated.clip(*_STATED_PROBABILITY_RANGE)
        log_odds = np.nan_to_num(np.log(clipped / (1 - clipped)) - _TYPICAL_LOG_ODDS)
        features = np.broadcast_arrays(
            np.log(probabilities + _MIN_PROBABILITY),
            distances == 0,
            agreeing[labels] * log_odds[:, None],
            -(distances - 1).clip(0, _MAX_DISTANCE) * bool(self.values),
            self.compute_log_prior(),
        )
        return np.stack(features, axis=2, dtype=float)

    def compute_log_prior(self, excluded: Floats | int = 0) -> Floats:
        """The log of the smoothed label counts, less the `excluded` counts."""
        log_prior: Floats = np.log(np.array(self.label_counts) - excluded + 0.5)
        return log_prior

    def fit_stretch(self, probabilities: Floats) -> Self:
        """An expected value varies less than people's marks do, which lowers QWK. Scaling it to
        their variance, known by the law of total variance, corrects that."""
        if not self.values or len(probabilities) < 2:
            return self
        expected = probabilities @ self.values
        residual_variance = (probabilities @ np.square(self.values) - expected**2).mean()
        stretch = np.sqrt(1 + residual_variance / max(expected.var(), residual_variance, 1e-9))
        return self.model_copy(update={"mean": float(expected.mean()), "stretch": float(stretch)})

    def choose_labels(self, probabilities: Floats, agreeing: Flags) -> Integers:
        """(rows,) label indices for stacked `probabilities` (rows, labels)."""
        if agreeing.sum() > len(agreeing):
            # With a tolerance: the label most likely to agree, and among equals the likeliest.
            scores = (probabilities[:, None] * agreeing).sum(axis=2) + 0.1 * probabilities
        elif self.values:
            expected = (probabilities * self.values).sum(axis=1)
            stretched = self.mean + self.stretch * (expected - self.mean)
            scores = -np.abs(stretched[:, None] - np.array(self.values))
        else:
            scores = probabilities
        labels: Integers = scores.argmax(axis=1)
        return labels


class SavedCascade(BaseModel, frozen=True):
    """A question's second stage. Field names are stored keys."""

    grader: str
    """The fingerprint of the grader that the calibration belongs to."""
    task: str | None
    """The digest of its prompt's question and examples, or None if it has no prompt."""
    coefficients: list[float] | None = None
    """None where the grader did not improve on the head, and so is not called."""
    confirms: bool = False
    """Whether the grader was at least as accurate as the head. If so, a label that it agrees
    with needs no support from the words of the labelled answers."""
    stackers: dict[str, CriterionStacker] = {}
    calibrations: dict[str, CalibrationParameters] = {}
    """Empty where no labelled answer was graded."""


@dataclass(frozen=True)
class StackingRows:
    features: Floats
    """(rows, labels, 5)."""
    true_labels: Integers

    def select(self, rows: Flags) -> StackingRows:
        return StackingRows(self.features[rows], self.true_labels[rows])


def predict_stacked(features: Floats, coefficients: Sequence[float]) -> Floats:
    """(rows, labels). An elementwise sum keeps each row independent of the batch."""
    return softmax((features * np.asarray(coefficients)).sum(axis=2))


def fit_coefficients(blocks: Sequence[StackingRows], use_grader: bool = True) -> list[float]:
    """The maximum a posteriori coefficients. `blocks` may differ in their label count."""
    from scipy.optimize import minimize

    label_counts = sorted({block.features.shape[1] for block in blocks})
    groups = [[b for b in blocks if b.features.shape[1] == count] for count in label_counts]
    features = [np.concatenate([block.features for block in group]) for group in groups]
    targets = [np.concatenate([block.true_labels for block in group]) for group in groups]
    scale = _PRIOR_SCALE * (1 if use_grader else np.array([1, 0, 0, 0, 1]))

    def compute_loss(standardized: Floats) -> tuple[float, Floats]:
        loss, gradient = standardized @ standardized / 2, standardized.copy()
        for group_features, true_labels in zip(features, targets, strict=True):
            residuals = softmax(group_features @ (_PRIOR_MEAN + scale * standardized))
            rows = np.arange(len(true_labels))
            loss -= np.log(residuals[rows, true_labels] + 1e-300).sum()
            residuals[rows, true_labels] -= 1
            gradient += scale * np.einsum("rl,rlf->f", residuals, group_features)
        return float(loss), gradient

    solution = minimize(compute_loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x
    coefficients: list[float] = (_PRIOR_MEAN + scale * solution).tolist()
    return coefficients
