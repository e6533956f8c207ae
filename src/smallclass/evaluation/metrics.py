"""Agreement between two markers, from confusion matrices. docs/trust.md defines each metric.

Rows are the person's labels and columns the model's. Leading axes are kept, so one call scores
every bootstrap sample. A metric that is undefined is NaN.
"""

from collections.abc import Sequence

import numpy as np

from smallclass.arrays import Flags, Floats, Integers


def compute_confusion_matrix(
    true_labels: Integers, predicted_labels: Integers, count: int
) -> Floats:
    cells = np.bincount(true_labels * count + predicted_labels, minlength=count * count)
    return cells.reshape(count, count).astype(float)


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    return np.where(
        np.abs(denominator) > 1e-12,
        numerator / np.where(np.abs(denominator) > 1e-12, denominator, 1),
        np.nan,
    )


def _average_defined(values: Floats) -> Floats:
    return _divide(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1, dtype=float))


def compute_per_label_metrics(matrix: Floats) -> dict[str, Floats]:
    hits = np.diagonal(matrix, axis1=-2, axis2=-1)
    true_marginal, predicted_marginal = matrix.sum(axis=-1), matrix.sum(axis=-2)
    return {
        "precision": _divide(hits, predicted_marginal),
        "recall": _divide(hits, true_marginal),
        "f1": _divide(2 * hits, true_marginal + predicted_marginal),
    }


def compute_label_metrics(matrix: Floats) -> dict[str, Floats]:
    proportions = matrix / matrix.sum(axis=(-2, -1), keepdims=True)
    exact = np.trace(proportions, axis1=-2, axis2=-1)
    expected = (proportions.sum(axis=-1) * proportions.sum(axis=-2)).sum(axis=-1)
    by_label = compute_per_label_metrics(matrix)
    return {
        "exact_agreement": exact,
        "kappa": _divide(exact - expected, 1 - expected),
        "balanced_accuracy": _average_defined(by_label["recall"]),
        # With one label per answer, micro-F1 is exact agreement under another name.
        "micro_f1": exact,
        "macro_f1": _average_defined(by_label["f1"]),
    }


def compute_tolerant_kappa(matrix: Floats, agreement_matrix: Flags) -> Floats:
    """Cohen's kappa where every pair of labels in `agreement_matrix` counts as agreeing."""
    count = matrix.sum(axis=(-2, -1))
    observed = (matrix * agreement_matrix).sum(axis=(-2, -1)) * count
    expected = (matrix.sum(axis=-1) @ agreement_matrix * matrix.sum(axis=-2)).sum(axis=-1)
    return _divide(observed - expected, count**2 - expected)


def compute_score_metrics(
    matrix: Floats, values: Floats, pooled: bool = False
) -> dict[str, Floats]:
    """For numeric labels, as RSMTool defines them. Between two people, SMD is `pooled`."""
    count = matrix.sum(axis=(-2, -1))
    proportions = matrix / count[..., None, None]
    true_marginal, predicted_marginal = proportions.sum(axis=-1), proportions.sum(axis=-2)
    values = values - values.mean()
    mean_difference = predicted_marginal @ values - true_marginal @ values
    human, model = (
        np.maximum(s @ values**2 - (s @ values) ** 2, 0)
        for s in (true_marginal, predicted_marginal)
    )
    covariance = proportions @ values @ values - (true_marginal @ values) * (
        predicted_marginal @ values
    )
    variance = ((human + model) / 2 if pooled else human) * _divide(count, np.maximum(count - 1, 0))
    return {
        "adjacent_agreement": (proportions * (np.abs(values[:, None] - values) <= 1)).sum(
            axis=(-2, -1)
        ),
        "qwk": _divide(2 * covariance, human + model + mean_difference**2),
        "correlation": covariance * np.sqrt(_divide(np.ones_like(human), human * model)),
        "smd": mean_difference * np.sqrt(_divide(np.ones_like(variance), variance)),
    }


def compute_metrics(
    matrix: Floats, values: Floats | Sequence[float] | None, pooled: bool = False
) -> dict[str, Floats]:
    """`values` are the labels' numeric values, or None if the labels are unordered."""
    score_metrics = (
        {} if values is None else compute_score_metrics(matrix, np.array(values), pooled)
    )
    return compute_label_metrics(matrix) | score_metrics


def get_kappa_band(kappa: float) -> str:
    """Landis and Koch (1977)."""
    if kappa < 0:
        return "poor"
    bands = ("slight", "fair", "moderate", "substantial", "almost perfect")
    return bands[np.searchsorted([0.2, 0.4, 0.6, 0.8], round(kappa, 9))]


def compute_prmse(first: Floats, second: Floats, model: Floats) -> float:
    """How much of the true score's variance the model explains (Loukina et al. 2020).

    `second` is NaN where only one person marked.
    """
    double_marked = np.isfinite(second)
    if not double_marked.any() or len(first) < 2:
        return np.nan
    error = np.mean((first[double_marked] - second[double_marked]) ** 2) / 2
    markers = 1 + double_marked
    mean = np.where(double_marked, (first + second) / 2, first)
    count, total = len(first), markers.sum()
    between = markers @ (mean - markers @ mean / total) ** 2
    true_variance = (between - (count - 1) * error) / (total - markers @ markers / total)
    true_error = (markers @ (mean - model) ** 2 - count * error) / total
    return float(1 - true_error / true_variance) if true_variance > 0 else np.nan


def compute_standardized_gaps(human: Floats, model: Floats) -> Floats:
    """The model's z-score less the person's. A subgroup's mean of these is its DSM."""
    if min(np.ptp(human), np.ptp(model)) == 0:
        return np.full(len(human), np.nan)
    first, second = ((scores - scores.mean()) / scores.std(ddof=1) for scores in (human, model))
    gaps: Floats = second - first
    return gaps
