"""Metrics for predicted numbers. One that is undefined is NaN."""

import numpy as np
from scipy.stats import rankdata

from smallclass.arrays import Floats


def compute_regression_metrics(
    true_labels: Floats, predictions: Floats, pass_mark: float | None
) -> dict[str, float]:
    """R² and MAE, and with a `pass_mark` the AUC for reaching it.

    They are written out because a bootstrap calls this thousands of times, and scikit-learn's
    checks of its arguments take longer than the sums.
    """
    errors = true_labels - predictions
    metrics = {
        "r2": float(1 - np.mean(errors**2) / true_labels.var()) if np.ptp(true_labels) else np.nan,
        "mae": float(np.abs(errors).mean()),
    }
    if pass_mark is not None:
        passed = true_labels >= pass_mark
        count = int(passed.sum())
        wins = rankdata(predictions)[passed].sum() - count * (count + 1) / 2
        pairs = count * (len(true_labels) - count)
        metrics["auc"] = float(wins / pairs) if pairs else np.nan
    return metrics
