"""Fit the ensemble weights and the interval margins on out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.errors import SmallclassError
from smallclass.evaluation.conformal import Margins
from smallclass.evaluation.splits import build_cross_validation_splits
from smallclass.logs.data.samples import AttemptSamples
from smallclass.logs.protocols import Learner, ModelFamily
from smallclass.logs.serialization import ScoreCalibration
from smallclass.logs.weighting import fit_weights

_MIN_FINISHED_COUNT = 4


@dataclass(frozen=True)
class OutOfFoldScores:
    samples: AttemptSamples
    folds: Integers
    predictions: Floats
    families: Sequence[ModelFamily]

    def fit_calibration(self, finished: bool, mask: Flags) -> ScoreCalibration:
        rows = mask & (self.samples.finished == finished)
        scores, groups = self.samples.scores[rows], self.samples.groups[rows]
        min_score, max_score = self.samples.scores[mask].min(), self.samples.scores[mask].max()
        residuals = self.predictions[rows].clip(min_score, max_score) - scores[:, None]
        attempt_folds = self.folds[mask & self.samples.finished]
        weights = fit_weights(residuals, len(attempt_folds), self.families)
        errors = np.abs(residuals @ weights)
        # In-sample errors are optimistic, so each fold uses weights fitted on the other folds.
        for split in build_cross_validation_splits(self.folds[rows]):
            attempt_count = int(np.isin(attempt_folds, self.folds[rows][split.train]).sum())
            fold_weights = fit_weights(residuals[split.train], attempt_count, self.families)
            errors[split.test] = np.abs(residuals[split.test] @ fold_weights)
        # Intervals are clipped to the score range, so an extreme of one student counts as a miss.
        for is_extreme in (scores == min_score, scores == max_score):
            if len(np.unique(groups[is_extreme])) == 1:
                errors[is_extreme] = max_score - min_score
        # The error of an unfinished attempt decreases with its length.
        lengths = self.samples.lengths[rows] * (not finished)
        margins = Margins.fit(errors, lengths, groups)
        return ScoreCalibration(
            weights=weights.tolist(), margins=margins, min_score=min_score, max_score=max_score
        )

    def predict_intervals(self) -> Floats:
        """Return (samples, 3): each score and its bounds, calibrated on the other folds."""
        intervals, lengths = np.zeros((len(self.samples), 3)), self.samples.lengths
        for fold in np.unique(self.folds):
            for finished in (True, False):
                selected = (self.folds == fold) & (self.samples.finished == finished)
                calibration = self.fit_calibration(finished, self.folds != fold)
                intervals[selected] = calibration.apply(
                    self.predictions[selected], lengths[selected]
                )
        return intervals


def cross_validate(learner: Learner, samples: AttemptSamples, folds: Integers) -> OutOfFoldScores:
    splits = build_cross_validation_splits(folds)
    if (
        not splits
        or min(samples.finished[split.train].sum() for split in splits) < _MIN_FINISHED_COUNT
    ):
        raise SmallclassError(
            "Nearly all finished attempts are those of one or two students, so too few are left "
            "when they are held out. Add other students' attempts."
        )
    test_indices = np.concatenate([split.test for split in splits])
    predictions = np.concatenate(learner.predict_splits(splits))[np.argsort(test_indices)]
    return OutOfFoldScores(samples, folds, predictions, learner.families)
