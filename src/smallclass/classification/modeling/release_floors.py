"""The minimum confidence that one criterion's own evidence demands, whatever the pool allows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.evaluation.intervals import compute_wilson_interval
from smallclass.evaluation.metrics import compute_confusion_matrix, compute_tolerant_kappa
from smallclass.evaluation.release import LABEL_ALLOWANCE

FAIR_KAPPA = 0.4
_MIN_KAPPA = 0.2
"""Below this, the predictor is not distinguishable from a constant label."""
_POOLED_KAPPA_WEIGHT = 5
"""In rows. The kappa of a handful of rows is mostly noise, so it is shrunk to the pooled one."""
_MAX_PRIOR_ODDS = 6
_ODDS_ALLOWANCE_BY_COUNT = ((10, 20), (0, 3))
"""Interpolated in the number of rows that disagree with a label, and subtracted from its odds."""
_PSEUDO_COUNT = 3
_OWN_EVIDENCE_MARGIN = 1.64
"""In standard errors."""


@dataclass(frozen=True)
class CriterionEvidence:
    """Out-of-fold predictions for one criterion of one question. A label of -1 is missing."""

    label_keys: list[tuple[str, str]]
    """(criterion, normalised label) for each label. Equal keys are pooled across questions."""
    agreement_matrix: Flags
    earns_credit: Flags
    """(labels,). The remaining arrays are (rows,)."""
    true_labels: Integers
    predicted_labels: Integers
    probabilities: Floats
    flagged: Flags

    @cached_property
    def is_scored(self) -> Flags:
        return (self.true_labels >= 0) & (self.predicted_labels >= 0)

    @cached_property
    def agrees(self) -> Flags:
        return self.is_scored & self.agreement_matrix[self.predicted_labels, self.true_labels]

    @cached_property
    def kappa(self) -> float:
        """Zero where it is undefined."""
        matrix = compute_confusion_matrix(
            self.true_labels[self.is_scored],
            self.predicted_labels[self.is_scored],
            len(self.label_keys),
        )
        return float(np.nan_to_num(compute_tolerant_kappa(matrix, self.agreement_matrix)))

    @property
    def is_weak(self) -> bool:
        return self.kappa < FAIR_KAPPA

    def compute_floors(self, confidence: Floats, agreement: float, pooled_kappa: float) -> Floats:
        """For each label, the minimum confidence for release, or infinity.

        Part of a majority label's confidence is its prior, which another class need not share. So
        its floor is raised by the prior odds: the mark must also pass under a balanced prior. A
        mild majority is exempt where the predictor has seen enough examples of the other labels.
        """
        counts = np.bincount(
            self.true_labels[self.true_labels >= 0], minlength=len(self.label_keys)
        )
        agreeing_counts = self.agreement_matrix @ counts
        other_counts = counts.sum() - agreeing_counts
        prior_odds = (agreeing_counts + _PSEUDO_COUNT) / (other_counts + _PSEUDO_COUNT)
        prior_odds -= np.interp(other_counts, *_ODDS_ALLOWANCE_BY_COUNT)
        floor = agreement - LABEL_ALLOWANCE
        odds = floor / (1 - floor) * prior_odds.clip(1, _MAX_PRIOR_ODDS)
        floors: Floats = odds / (1 + odds)
        weights = [int(self.is_scored.sum()), _POOLED_KAPPA_WEIGHT]
        if np.average([self.kappa, pooled_kappa], weights=weights) < _MIN_KAPPA:
            floors[~self._find_self_supporting_labels(confidence, floors, agreement)] = np.inf
        return floors

    def _find_self_supporting_labels(
        self, confidence: Floats, floors: Floats, agreement: float
    ) -> Flags:
        """The labels whose marks above `floors` reach `agreement` without other questions' help.

        A no-credit label never qualifies: the input checks compare only credited answers with the
        labelled ones, so nothing would stop a constant predictor from failing a correct answer.
        """
        passing = self.is_scored & ~self.flagged & (confidence >= floors[self.predicted_labels])
        labels = self.predicted_labels[passing]
        hits = np.bincount(labels, self.agrees[passing], len(floors)).astype(float)
        counts = np.bincount(labels, minlength=len(floors)).astype(float)
        lower_bounds, _ = compute_wilson_interval(hits, counts, _OWN_EVIDENCE_MARGIN)
        return self.earns_credit & (lower_bounds >= agreement - LABEL_ALLOWANCE / 2)
