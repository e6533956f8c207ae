"""A question's cross-validation: its splits, and the out-of-fold predictions they give."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from smallclass.arrays import Integers
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.modeling.calibration import OutOfFoldPredictions
from smallclass.classification.modeling.input_checks import InputChecker, fit_input_checker
from smallclass.classification.training.learners import assign_question_folds
from smallclass.classification.training.plan import SplitPredictions
from smallclass.evaluation.overlap import build_text_sketch
from smallclass.evaluation.splits import Split, build_cross_validation_splits, create_rng
from smallclass.text.words import normalize_text

_CURVE_PROPORTIONS = (0.25, 0.5)
_CURVE_FOLD_COUNT = 5
_CURVE_MIN_ROW_COUNT = 16


@dataclass(frozen=True)
class CrossValidation:
    question: Question
    folds: Integers
    stages: list[list[Split]]
    """The full cross-validation, then any on fewer rows for the learning curve."""
    before: list[Split]
    """The full one without the rows that were not sampled at random, if there are any."""

    @classmethod
    def from_question(cls, question: Question, job: TrainJob, slow_augmenter: bool = False) -> Self:
        row_count, is_scorable = len(question.examples), question.is_scorable
        is_slow = job.learner.slow or slow_augmenter
        default_fold_count = 3 if is_slow or row_count > 2000 else 5 if row_count > 400 else 10
        folds = assign_question_folds(question, job.folds or default_fold_count, job.seed)
        if question.is_test_only.any():
            return cls(
                question, folds, [[Split(question.train_indices, np.flatnonzero(is_scorable))]], []
            )

        def build_scored_splits(folds: Integers) -> list[Split]:
            splits = build_cross_validation_splits(folds)
            return [
                Split(s.train, s.test[is_scorable[s.test]])
                for s in splits
                if is_scorable[s.test].any()
            ]

        stages = [build_scored_splits(folds)]
        before = [Split(split.train[is_scorable[split.train]], split.test) for split in stages[0]]
        if is_scorable.all() or not all(len(split.train) for split in before):
            before = []
        if stages[0] and row_count >= _CURVE_MIN_ROW_COUNT and not is_slow:
            rng = create_rng(job.seed, "curve", question.name)
            coarse_splits = build_scored_splits(folds % _CURVE_FOLD_COUNT)
            shuffled = [(rng.permutation(split.train), split.test) for split in coarse_splits]
            for proportion in _CURVE_PROPORTIONS:
                size = round(proportion * row_count)
                stages.append([Split(np.sort(train[:size]), test) for train, test in shuffled])
        return cls(question, folds, stages, before)

    @property
    def splits(self) -> list[Split]:
        return [split for stage in [*self.stages, self.before] for split in stage]

    def merge_predictions(
        self, predictions: list[SplitPredictions]
    ) -> tuple[list[tuple[int, SplitPredictions]], SplitPredictions]:
        """Merge `predictions` by stage, each with its mean training size. `before` is separate."""
        remaining, stage_predictions = iter(predictions), []
        for stage in [*self.stages, self.before]:
            merged = SplitPredictions.create_empty(self.question, len(self.folds))
            for split, split_predictions in zip(stage, remaining, strict=False):
                merged.labels[split.test] = split_predictions.labels
                merged.probabilities[split.test] = split_predictions.probabilities
            mean_size = sum(len(split.train) for split in stage) // max(len(stage), 1)
            stage_predictions.append((mean_size, merged))
        return stage_predictions[:-1], stage_predictions[-1][1]

    def collect_evidence(
        self, predictions: SplitPredictions, languages: list[str], no_credit: list[str]
    ) -> tuple[InputChecker, OutOfFoldPredictions]:
        """Fit the input checker, and record which held-out rows it would have flagged."""
        question = self.question
        fitted = fit_input_checker(question, self.stages[0], languages, no_credit)
        # The labels are part of the key, since letter case alone can decide a label.
        keys = [(normalize_text(e.text), *e.labels.items()) for e in question.examples]
        copies = Counter(keys)
        return fitted.checker, OutOfFoldPredictions(
            true_labels=question.true_labels.astype(np.int16),
            predicted_labels=predictions.labels.astype(np.int16),
            predicted_probabilities=predictions.predicted_probabilities,
            folds=self.folds.astype(np.int16),
            copies=np.array([copies[key] for key in keys], dtype=np.int32),
            flagged=fitted.flag_out_of_fold(predictions.labels),
            probabilities=predictions.probabilities.astype(np.float32),
            text_sketch=build_text_sketch(
                question.examples[i].text for i in question.train_indices
            ),
        )
