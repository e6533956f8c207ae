"""One trial of a job's settings, for comparisons. It learns from and scores whole attempts."""

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.encoding import single_threaded
from smallclass.errors import SmallclassError
from smallclass.evaluation.regression import compute_regression_metrics
from smallclass.evaluation.splits import Split, create_rng
from smallclass.logs.calibration import cross_validate
from smallclass.logs.config import LogsJob
from smallclass.logs.data.samples import AttemptSamples
from smallclass.logs.data.scores import ScoredAttempts, read_scored
from smallclass.logs.data.vocabulary import Vocabulary
from smallclass.logs.learners import create_learner, get_fold_count
from smallclass.progress import ignore_progress


def run_trial(job: LogsJob) -> dict[str, float]:
    scored = read_scored(job, job.events, job.scores)
    split = _create_split(scored, job)
    train_scores, true_scores = scored.scores[split.train], scored.scores[split.test]
    with single_threaded:
        predicted = _predict_test_rows(job, scored, split)
    return {
        prefix + name: value
        for prefix, prediction in (
            ("", predicted),
            ("baseline.", np.full(len(true_scores), train_scores.mean())),
        )
        for name, value in compute_regression_metrics(
            true_scores, prediction, scored.pass_mark
        ).items()
        if np.isfinite(value)
    }


def _create_split(scored: ScoredAttempts, job: LogsJob) -> Split:
    group_ranks = create_rng(job.seed, "trial").permutation(scored.groups.max() + 1)[scored.groups]
    order = np.argsort(group_ranks, kind="stable")
    train = order[: job.train_size or len(order) * 4 // 5]
    test = order[group_ranks[order] > group_ranks[train[-1]]][: job.test_size]
    if not len(test) or len(np.unique(scored.groups[train])) < 2:
        raise SmallclassError(
            f"Training on {len(train):,} of {len(order):,} attempts leaves too few students to "
            "learn from or to test on. Change `train_size`."
        )
    return Split(train, test)


def _predict_test_rows(job: LogsJob, scored: ScoredAttempts, split: Split) -> Floats:
    def build_samples(rows: Integers) -> AttemptSamples:
        attempts = [scored.attempts[index] for index in rows]
        return AttemptSamples.from_attempts(attempts, scored.scores[rows], scored.groups[rows])

    train_samples, all_samples = (
        build_samples(split.train),
        build_samples(np.concatenate([split.train, split.test])),
    )
    vocabulary = Vocabulary.from_attempts(
        train_samples.attempts, train_samples.groups.tolist(), scored.name_ids
    )
    outer = Split(np.arange(len(train_samples)), np.arange(len(train_samples), len(all_samples)))
    (predictions,) = create_learner(job, all_samples, vocabulary, ignore_progress).predict_splits(
        [outer]
    )
    if predictions.shape[1] == 1:
        return predictions[:, 0].clip(train_samples.scores.min(), train_samples.scores.max())
    learner = create_learner(job, train_samples, vocabulary, ignore_progress)
    out_of_fold = cross_validate(
        learner, train_samples, train_samples.assign_folds(get_fold_count(job), job.seed)
    )
    return out_of_fold.fit_calibration(True, train_samples.finished).apply(
        predictions, np.zeros(len(predictions))
    )[:, 0]
