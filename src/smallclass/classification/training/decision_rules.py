"""Map a head's scores to a label and to probabilities. Rules are fitted on held-out scores.

Each `fit_*_rule` returns a head's `decision_weights` and `logit_weights`.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from smallclass.arrays import Floats, Integers, softmax

_COMMON_LABEL_PROPORTION = 0.25
_RARITY_EXPONENT = 0.6
_DEFAULT_TEMPERATURE = 0.25
_TEMPERATURES = _DEFAULT_TEMPERATURE * 1.25 ** np.arange(-7, 8)
_SMOOTHING_ROW_COUNT = 4
_SMOOTHING_BANDWIDTH = 0.15
_PRIOR_CORRELATION, _PRIOR_ROW_COUNT = 0.5, 10
_EMPIRICAL_ROW_COUNT = 50
"""With this many rows, empirical and normal quantiles have equal weight in a cut point."""


def fit_scale_rule(scores: Floats, true_labels: Integers, values: Floats) -> tuple[Floats, Floats]:
    """Cut (rows,) `scores` so that the predicted labels have the proportions of `true_labels`.

    Rounding would bias every label towards the middle. The probabilities model each label's
    scores as normal, with a shared variance and a mean that is linear in the label's value.
    """
    proportions = _compute_proportions(true_labels, len(values))
    cut_points = np.quantile(scores, np.cumsum(proportions)[:-1].clip(0, 1))
    deviations = values - values[true_labels].mean()
    observed = deviations[true_labels]
    slope = max(observed @ scores / (observed @ observed + 1e-12), 0)
    variance = np.var(scores - slope * observed) + (3 * scores.var() + 1e-9) / len(scores)
    means = scores.mean() + slope * deviations
    return _encode_cut_points(cut_points), encode_normal_classes(
        means, float(variance), proportions
    )


def fit_declared_scale_rule(
    scores: Floats, true_labels: Integers, values: Floats
) -> tuple[Floats, Floats]:
    """`fit_scale_rule` for a scale on which many labels may have no row. `values` span 0 to 1.

    The label counts are smoothed along the scale. Few scores give no usable tail quantiles, so
    their distribution is shrunk towards a normal one, and their correlation towards a prior.
    """
    row_count = len(scores)
    counts = np.bincount(true_labels, minlength=len(values))
    kernel = np.exp(-abs(values[:, None] - values) / _SMOOTHING_BANDWIDTH)
    smoothed = kernel @ (counts / kernel.sum(axis=0)) / row_count
    proportions = (counts + _SMOOTHING_ROW_COUNT * smoothed) / (row_count + _SMOOTHING_ROW_COUNT)
    levels = np.cumsum(proportions)[:-1]
    # The predictive spread is wider than that of a small sample.
    spread = np.sqrt((scores.var() + 1e-4) * (1 + 7 / row_count))
    normal = NormalDist(float(scores.mean()), float(spread))
    normal_cuts: Floats = np.array([normal.inv_cdf(level) for level in levels.tolist()])
    empirical_weight = row_count**2 / (row_count**2 + _EMPIRICAL_ROW_COUNT**2)
    cut_points = normal_cuts + empirical_weight * (np.quantile(scores, levels) - normal_cuts)
    observed = values[true_labels]
    covariance = np.mean((scores - scores.mean()) * (observed - observed.mean()))
    correlation = np.average(
        [covariance / (scores.std() * observed.std() + 1e-9), _PRIOR_CORRELATION],
        weights=[row_count, _PRIOR_ROW_COUNT],
    ).clip(min=0)
    deviations = values - proportions @ values
    means = scores.mean() + correlation * spread * deviations / np.sqrt(proportions @ deviations**2)
    variance = spread**2 * (1 - correlation**2 + 3 / row_count)
    return _encode_cut_points(cut_points), encode_normal_classes(
        means, float(variance), proportions
    )


def encode_normal_classes(means: Floats, variance: float, proportions: Floats) -> Floats:
    """(2, labels): logit weights for a score that is normal around each label's mean."""
    return np.stack([means / variance, np.log(proportions) - means**2 / (2 * variance)])


def _encode_cut_points(cut_points: Floats) -> Floats:
    """(2, labels): slopes and intercepts of lines, of which line i is highest in interval i."""
    return np.stack([np.arange(len(cut_points) + 1), -np.cumsum([0, *cut_points])])


def fit_nominal_rule(scores: Floats, true_labels: Integers) -> tuple[Floats, Floats]:
    """Choose the highest of (rows, labels) `scores`, after upweighting rare labels.

    The probabilities are a softmax at the temperature with the best penalised likelihood.
    """
    row_count, label_count = scores.shape
    identity = np.eye(label_count + 1, label_count)
    proportions = _compute_proportions(true_labels, label_count)
    label_weights = np.minimum(proportions, _COMMON_LABEL_PROPORTION) ** -_RARITY_EXPONENT
    # (temperatures, rows)
    likelihoods = softmax(scores / _TEMPERATURES[:, None, None])[:, range(row_count), true_labels]
    losses = -np.log(likelihoods + 1e-9).sum(axis=1)
    losses += 2 * np.log(_TEMPERATURES / _DEFAULT_TEMPERATURE) ** 2
    return identity * label_weights, identity / _TEMPERATURES[losses.argmin()]


def compute_standardized_loss(scores: Floats, targets: Floats) -> Floats:
    """(rows,), with a mean of one minus the correlation. It ignores the scale of `scores`."""
    standard_scores, standard_targets = (
        (matrix - matrix.mean(axis=0)) / np.sqrt(matrix.var(axis=0).sum() + 1e-12)
        for matrix in (scores, targets)
    )
    loss: Floats = ((standard_scores - standard_targets) ** 2).sum(axis=1) / 2
    return loss


def is_scale(nominal_evidence: Sequence[tuple[float, int]]) -> bool:
    """True unless the (`score_nominal_evidence`, row count) pairs are clearly positive."""
    evidence, row_counts = np.array(nominal_evidence).T
    return bool(evidence @ row_counts / row_counts.sum() < 1.2 / np.sqrt(row_counts.sum()))


def score_nominal_evidence(scores: Floats, true_labels: Integers, values: Floats) -> float:
    """Positive for codes, where the text predicts all contrasts of the labels about equally.

    Negative for a scale, where it predicts the value far better than any other contrast.
    """
    proportions = _compute_proportions(true_labels, len(values))
    actual, predicted = (
        (matrix - matrix.mean(axis=0)) / np.sqrt(proportions)
        for matrix in (np.eye(len(values))[true_labels], scores)
    )
    value_contrast = np.sqrt(proportions) * (values - proportions @ values)
    value_contrast /= np.linalg.norm(value_contrast)
    # The projection orthogonal to the value, weighted by each label's proportion.
    other_contrasts = np.eye(len(values)) - np.outer(value_contrast, value_contrast)
    other_contrasts *= np.sqrt(proportions)
    value_correlation, other_correlation = (
        np.vdot(a, p) / (np.linalg.norm(a) * np.linalg.norm(p) + 1e-12)
        for a, p in ((actual @ c, predicted @ c) for c in (value_contrast, other_contrasts))
    )
    return float(other_correlation - 0.6 * max(value_correlation, 0))


def _compute_proportions(true_labels: Integers, label_count: int) -> Floats:
    """A label without rows counts as half a row."""
    counts = np.maximum(np.bincount(true_labels, minlength=label_count), 0.5)
    proportions: Floats = counts / counts.sum()
    return proportions
