"""Compute a report's metrics from the out-of-fold predictions."""

from collections import Counter
from importlib.metadata import version
from pathlib import Path

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.evaluation.intervals import Estimate, bootstrap
from smallclass.evaluation.regression import compute_regression_metrics
from smallclass.evaluation.splits import create_rng
from smallclass.logs.calibration import OutOfFoldScores
from smallclass.logs.data.samples import STAGE_COUNT, AttemptSamples
from smallclass.logs.data.scores import ScoredAttempts
from smallclass.logs.model import ScoreModel
from smallclass.logs.report.data import ScoreReport, StageAccuracy
from smallclass.logs.report.feature_importance import find_important_features
from smallclass.logs.weighting import select_baseline

_MAX_EXPLAINED_ATTEMPTS = 3000
_UNDEFINED_REASON = "the scores do not differ enough"


def build_report(
    model: ScoreModel, scored: ScoredAttempts, out_of_fold: OutOfFoldScores, remark: str, path: Path
) -> ScoreReport:
    samples, predicted, content = (
        out_of_fold.samples,
        out_of_fold.predict_intervals(),
        model.content,
    )
    *stages, whole = (
        _compute_accuracy(samples, predicted, stage, scored.pass_mark)
        for stage in range(STAGE_COUNT + 1)
    )
    scores = scored.scores
    baseline = compute_regression_metrics(
        scores, np.full(len(scores), scores.mean()), scored.pass_mark
    )
    family_offsets = np.cumsum([0, *(family.model_count for family in out_of_fold.families)])[:-1]
    family_names = [family.name for family in out_of_fold.families]
    notes = scored.notes + Counter(
        unknown_actions=sum(
            map(bool, map(content.vocabulary.compute_unknown_proportion, scored.attempts))
        ),
    )
    remarks = [*scored.recognised, str(content.completion)]
    if unclosed_count := sum(not content.completion.is_finished(a) for a in scored.attempts):
        remarks.append(
            f"{unclosed_count:,} scored attempts have no such action, and count as abandoned. "
            "So do those of a new log in which nearly all other attempts are finished."
        )
    report = ScoreReport(
        model=model.name,
        version=model.version,
        files=[Path(source).name for source in scored.sources],
        attempts=len(scores),
        students=scored.groups.max() + 1,
        events=sum(map(len, scored.attempts)),
        folds=len(np.unique(out_of_fold.folds)),
        lowest=scores.min(),
        highest=scores.max(),
        pass_mark=scored.pass_mark,
        whole=whole,
        stages=stages,
        baseline={
            name: None if np.isnan(value) else round(value, 9) + 0
            for name, value in baseline.items()
        },
        count_baseline=_evaluate_count_baseline(out_of_fold, predicted[:, 0], scored.pass_mark),
        behaviours=[],
        weights={
            state: dict(
                zip(family_names, np.add.reduceat(calibration.weights, family_offsets), strict=True)
            )
            for state, calibration in content.calibrations.items()
        },
        remarks=[*remarks, *filter(None, [remark])],
        notes=notes,
        software={name: version(name) for name in ("smallclass", "scikit-learn", "numpy")},
        page=str(path),
    )
    if report.is_useful:
        rows = create_rng(0, "behaviours").permutation(len(scores))[:_MAX_EXPLAINED_ATTEMPTS]
        attempts = [scored.attempts[index] for index in rows]
        report.behaviours = find_important_features(
            attempts, content.vocabulary, predicted[rows, 0], scores[rows]
        )
    return report


def _evaluate_count_baseline(
    out_of_fold: OutOfFoldScores, predictions: Floats, pass_mark: float | None
) -> dict[str, Estimate] | None:
    samples = out_of_fold.samples
    scores, groups = samples.scores[samples.finished], samples.groups[samples.finished]
    base_predictions = out_of_fold.predictions[samples.finished]
    column = select_baseline(base_predictions - scores[:, None], out_of_fold.families)
    if column is None:
        return None
    predictions = predictions[samples.finished]

    def compute_metrics(rows: Integers) -> dict[str, float]:
        model_r2 = compute_regression_metrics(scores[rows], predictions[rows], None)["r2"]
        metrics = compute_regression_metrics(
            scores[rows], base_predictions[rows, column], pass_mark
        )
        return metrics | {"r2_gain": model_r2 - metrics["r2"]}

    return bootstrap(compute_metrics, groups, _UNDEFINED_REASON)


def _compute_accuracy(
    samples: AttemptSamples, predicted: Floats, stage: int, pass_mark: float | None
) -> StageAccuracy:
    in_stage = samples.stages == stage
    true_scores, (prediction, low, high) = samples.scores[in_stage], predicted[in_stage].T
    is_covered = (low <= true_scores) & (true_scores <= high)

    def compute_metrics(rows: Integers) -> dict[str, float]:
        metrics = compute_regression_metrics(true_scores[rows], prediction[rows], pass_mark)
        return metrics | {"coverage": float(is_covered[rows].mean())}

    estimates = bootstrap(compute_metrics, samples.groups[in_stage], _UNDEFINED_REASON)
    coverage, whole = estimates.pop("coverage"), stage == STAGE_COUNT
    return StageAccuracy(
        name="All" if whole else f"{stage / STAGE_COUNT:.0%} to {(stage + 1) / STAGE_COUNT:.0%}",
        seen=1 if whole else (stage + 0.5) / STAGE_COUNT,
        count=len(true_scores),
        metrics=estimates,
        coverage=coverage,
        width=(high - low).mean(),
    )
