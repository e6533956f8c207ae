"""One 80/20 trial of a job's settings, for comparisons."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from smallclass.arrays import Integers
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.training.learners import (
    assign_question_folds,
    build_plans,
    run_learner,
)
from smallclass.classification.training.train import read_job_dataset
from smallclass.errors import SmallclassError
from smallclass.evaluation.metrics import compute_confusion_matrix, compute_metrics
from smallclass.evaluation.splits import Split, build_cross_validation_splits
from smallclass.progress import ignore_progress

_METRICS = ("micro_f1", "macro_f1", "balanced_accuracy", "kappa", "qwk")


def run_trial(job: TrainJob) -> dict[str, float]:
    """Each metric's mean over questions and criteria, and the same for the majority baseline."""

    def split_question(question: Question) -> tuple[list[Split], Integers]:
        splits = build_cross_validation_splits(assign_question_folds(question, 5, job.seed))
        if not splits:
            raise SmallclassError(f"Question {question.name!r} has too few answers to split.")
        train, test = splits[0].train, splits[0].test
        return [Split(train, test[question.is_scorable[test]])], train

    return average_scores(
        compute_held_out_scores(
            job, read_job_dataset(job, job.file).questions, split_question
        ).values()
    )


def compute_held_out_scores(
    job: TrainJob,
    questions: Sequence[Question],
    split: Callable[[Question], tuple[list[Split], Integers]],
) -> dict[tuple[str, str], dict[str, float]]:
    """By question and criterion, the metrics that are defined on the first split's test rows."""
    plans = build_plans(job, questions, split, fits_final_model=False)
    output = run_learner(job, plans, ignore_progress, Path())
    scores: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for plan in plans:
        question, held_out = plan.question, plan.splits[0]
        predictions = output.split_predictions[question.name][0].labels
        for index, (criterion, labels) in enumerate(question.criteria.items()):
            train_labels = question.true_labels[held_out.train, index]
            true_labels = question.true_labels[held_out.test, index]
            used = (true_labels >= 0) & (predictions[:, index] >= 0)
            if not used.any() or train_labels.max() < 0:
                continue
            majority = np.full(
                len(true_labels), np.bincount(train_labels[train_labels >= 0]).argmax()
            )
            for prefix, predicted in (("", predictions[:, index]), ("baseline.", majority)):
                matrix = compute_confusion_matrix(
                    true_labels[used], predicted[used], len(labels.names)
                )
                metrics = compute_metrics(matrix, labels.values)
                for name in _METRICS:
                    if np.isfinite(metrics.get(name, np.nan)):
                        scores[question.name, criterion][prefix + name] = float(metrics[name])
    return scores


def average_scores(scores: Iterable[Mapping[str, float]]) -> dict[str, float]:
    values_by_metric = defaultdict(list)
    for metrics in scores:
        for name, value in metrics.items():
            values_by_metric[name].append(value)
    return {name: float(np.mean(values)) for name, values in values_by_metric.items()}
