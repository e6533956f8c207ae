"""Map a model's probability for its label to the probability that the label is correct."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Flags, Floats, Integers

_SLOPE_PRIOR_MEAN = 0.8
# Standard deviations of the normal priors.
_SLOPE_SCALE = 0.25
_INTERCEPT_SCALE = 0.5
_EFFECT_SCALE = 0.25
_BIN_COUNT = 10


def compute_log_odds(probabilities: Floats) -> Floats:
    log_odds: Floats = np.log((probabilities + 1e-3) / (1 - probabilities + 1e-3))
    return log_odds


def apply_calibration(probabilities: Floats, slope: float, shift: Floats | float) -> Floats:
    confidence: Floats = 1 / (1 + np.exp(-slope * compute_log_odds(probabilities) - shift))
    return np.minimum(confidence, 0.999)


@dataclass(frozen=True)
class PlattCalibration:
    slope: float
    intercept: float
    effects: list[Floats]
    """For each factor, a shift per level."""

    def get_shifts(self, levels: Sequence[Integers]) -> Floats:
        """`levels` has an array of level indices for each factor."""
        shifts = [effect[level] for effect, level in zip(self.effects, levels, strict=True)]
        total: Floats = self.intercept + np.sum(shifts, axis=0)
        return total


def fit_calibration(
    probabilities: Floats, agrees: Flags, levels: Sequence[Integers], level_counts: Sequence[int]
) -> PlattCalibration:
    """Platt scaling on all marks, with a random effect for each level of each factor.

    The effects are shrunk to zero, so a question with few marks keeps the pooled calibration.
    """
    from scipy.optimize import minimize
    from scipy.sparse import csr_array, hstack
    from scipy.special import expit

    rows, ones = np.arange(len(probabilities)), np.ones(len(probabilities))
    indicators = [
        csr_array((ones, (rows, level)), (len(rows), level_count))
        for level, level_count in zip(levels, level_counts, strict=True)
    ]
    scales = np.array([_SLOPE_SCALE, _INTERCEPT_SCALE, *[_EFFECT_SCALE] * sum(level_counts)])
    log_odds = compute_log_odds(probabilities)
    design = csr_array(hstack([csr_array(np.c_[log_odds, ones]), *indicators]))

    def compute_loss(standardized: Floats) -> tuple[float, Floats]:
        """The negative log posterior and its gradient."""
        logits = _SLOPE_PRIOR_MEAN * log_odds + design @ (standardized * scales)
        negative_log_likelihood = np.logaddexp(0, logits).sum() - logits @ agrees
        gradient = scales * ((expit(logits) - agrees) @ design) + standardized
        return negative_log_likelihood + standardized @ standardized / 2, gradient

    weights = scales * minimize(compute_loss, np.zeros(len(scales)), jac=True, method="L-BFGS-B").x
    effects = np.split(weights[2:], np.cumsum(level_counts)[:-1])
    slope = max(float(_SLOPE_PRIOR_MEAN + weights[0]), 0)
    return PlattCalibration(slope, float(weights[1]), effects)


def rescale_probabilities(probabilities: Floats, selected: Flags, confidence: Floats) -> Floats:
    """Rescale each row so that its `selected` labels sum to its `confidence`, and all sum to 1.

    Shapes are (rows, labels), (rows, labels) and (rows,). If another label would then exceed
    `confidence`, the other labels are interpolated towards uniform until it does not.
    """
    inside, outside = (probabilities + 1e-12) * selected, (probabilities + 1e-12) * ~selected
    other_count = (~selected).sum(axis=1, keepdims=True)
    total = np.where(other_count, confidence[:, None], 1)
    inside = inside / inside.sum(axis=1, keepdims=True) * total
    outside = outside / outside.sum(axis=1, keepdims=True).clip(min=1e-300) * (1 - total)
    uniform = (1 - total) / other_count.clip(min=1)
    largest, limit = outside.max(axis=1, keepdims=True), np.maximum(total - 1e-4, uniform)
    blend = ((largest - limit) / (largest - uniform).clip(min=1e-12)).clip(0, 1)
    rescaled: Floats = inside + outside * (1 - blend) + uniform * blend * ~selected
    return rescaled


def compute_reliability(confidence: Floats, agrees: Flags) -> list[tuple[int, float, float]]:
    """(count, mean confidence, agreement) for each non-empty tenth of the confidence range."""
    bins = np.minimum((confidence * _BIN_COUNT).astype(int), _BIN_COUNT - 1)
    masks = (bins == bin_index for bin_index in np.unique(bins))
    return [(int(m.sum()), float(confidence[m].mean()), float(agrees[m].mean())) for m in masks]


def compute_calibration_error(confidence: Floats, agrees: Flags) -> float:
    bins = compute_reliability(confidence, agrees)
    return sum(count * abs(stated - actual) for count, stated, actual in bins) / len(confidence)
