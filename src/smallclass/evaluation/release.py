"""Choose the confidence thresholds from which predictions are released without review."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.evaluation.intervals import compute_wilson_interval

LABEL_ALLOWANCE = 0.1
"""How far one label's agreement, or one mark's confidence, may be below the requested agreement."""

_PRIOR_WEIGHT = 30
"""The mean calibrated confidence counts as this many extra marks."""
_MIN_RELEASED_PROPORTION = 0.08
_MIN_RELEASED_COUNT_RANGE = (20, 50)
"""Clips that proportion of the marks. A smaller release is too often a chance run of agreements."""
_MARGINS = np.linspace(0.5, 1.7, 13)
"""In standard errors. Averaging over them stops one mark from deciding a whole release."""
_LABEL_MARGINS = np.linspace(0, 1.2, 13)


@dataclass(frozen=True)
class HeldOutMarks:
    """Arrays of shape (marks,). A row has one mark per criterion, and is released as a whole."""

    rows: Integers
    labels: Integers
    confidence: Floats
    """Negative for a mark that is held whatever the threshold."""
    agrees: Flags
    weights: Floats
    """Zero for a mark that is not evidence."""

    def restrict(self, included: Flags) -> Self:
        return replace(self, weights=self.weights * included)


def choose_thresholds(marks: HeldOutMarks, label_count: int, agreement: float) -> Floats:
    """For each label, the minimum confidence at which `agreement` holds, or infinity."""
    floor = agreement - LABEL_ALLOWANCE
    label_thresholds = np.array([
        _find_threshold(marks.restrict(marks.labels == label), marks.confidence, floor)
        for label in range(label_count)
    ]).clip(min=floor)  # fmt: skip
    row_confidence = np.ones(marks.rows.max() + 1)
    np.minimum.at(row_confidence, marks.rows, marks.confidence)
    candidates = marks.restrict(find_released_rows(marks, label_thresholds))
    min_count = np.clip(_MIN_RELEASED_PROPORTION * marks.weights.sum(), *_MIN_RELEASED_COUNT_RANGE)
    pooled_threshold = _find_threshold(
        candidates, row_confidence[marks.rows], agreement, _MARGINS, float(min_count)
    )
    return label_thresholds.clip(min=pooled_threshold)


def find_released_rows(marks: HeldOutMarks, thresholds: Floats) -> Flags:
    """For each mark, whether every mark of its row reaches its label's threshold."""
    held_counts = np.bincount(marks.rows, marks.confidence < thresholds[marks.labels])
    released: Flags = held_counts[marks.rows] == 0
    return released


def _find_threshold(
    marks: HeldOutMarks,
    scores: Floats,
    agreement: float,
    margins: Floats = _LABEL_MARGINS,
    min_count: float = 0,
) -> float:
    """The minimum of `scores` that is released, or infinity.

    Each margin accepts the longest prefix of the ranked marks whose Wilson lower bound reaches
    `agreement`. The released prefix has the mean of those lengths.
    """
    usable = np.flatnonzero((marks.weights > 0) & (scores >= 0))
    order = usable[np.argsort(-scores[usable], kind="stable")]
    weights, ranked_scores = marks.weights[order], scores[order]
    # Index i of these arrays describes the prefix that ends with the mark of rank i.
    counts = np.cumsum(weights)
    hits = np.cumsum(weights * marks.agrees[order])
    mean_confidence = np.cumsum(weights * marks.confidence[order]) / counts
    # A threshold cannot separate equal scores.
    eligible = (np.diff(ranked_scores, append=-1) < 0) & (mean_confidence >= agreement)
    eligible &= counts >= min_count
    lower_bounds, _ = compute_wilson_interval(
        hits + _PRIOR_WEIGHT * mean_confidence, counts + _PRIOR_WEIGHT, margins[:, None]
    )  # (margins, marks)
    accepted_counts = np.max(counts * (eligible & (lower_bounds >= agreement)), axis=1, initial=0)
    released = eligible & (counts <= accepted_counts.mean() + 1e-6)
    return float(ranked_scores[released].min(initial=np.inf))
