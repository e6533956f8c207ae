"""Fit the weights of the base models on their out-of-fold residuals."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from smallclass.arrays import Floats, softmax
from smallclass.logs.protocols import ModelFamily

_PRIOR_SAMPLE_COUNT = 10_000
_CRITICAL_Z = 1.645
"""A one-sided test at the 5% level."""


def fit_weights(residuals: Floats, attempt_count: int, families: Sequence[ModelFamily]) -> Floats:
    """Return convex weights for `residuals` of shape (samples, models).

    `attempt_count` is the sample size of the likelihood: an attempt's prefixes count as one.

    They start as the posterior mean under a Dirichlet prior, by importance sampling, since
    least-squares weights would overfit a few hundred attempts. The prior can hold them away from
    a better baseline, so they are then shrunk towards it.
    """
    candidates = _sample_prior(tuple(families))
    squared_errors = ((candidates @ (residuals.T @ residuals)) * candidates).sum(axis=1)
    log_likelihoods = -attempt_count / 2 * np.log(np.maximum(squared_errors, 1e-30))
    weights: Floats = softmax(log_likelihoods) @ candidates
    baseline = select_baseline(residuals, families)
    if baseline is None:
        return weights
    proportion = _fit_ensemble_proportion(residuals @ weights, residuals[:, baseline])
    weights *= proportion
    weights[baseline] += 1 - proportion
    return weights


def _fit_ensemble_proportion(ensemble_residuals: Floats, baseline_residuals: Floats) -> float:
    """Return the ensemble's weight against the baseline: 0 unless its gain is significant.

    This is the least-squares weight, shrunk by the non-negative garrote (Breiman 1995) with a
    heteroscedasticity-robust variance, so that a gain on a few attempts earns little weight.
    """
    difference = baseline_residuals - ensemble_residuals
    covariance, squared_norm = baseline_residuals @ difference, difference @ difference
    if covariance <= 0:
        return 0
    estimate = covariance / squared_norm
    influences = difference * (baseline_residuals - estimate * difference) / squared_norm
    shrunk = estimate - _CRITICAL_Z**2 * (influences @ influences) / estimate
    return float(np.clip(shrunk, 0, 1))


def select_baseline(residuals: Floats, families: Sequence[ModelFamily]) -> int | None:
    """Return the column of the baseline model with the least squared error, if there is one."""
    columns = np.flatnonzero(
        [family.is_baseline for family in families for _ in range(family.model_count)]
    )
    if not len(columns):
        return None
    return int(columns[(residuals[:, columns] ** 2).sum(axis=0).argmin()])


@cache
def _sample_prior(families: tuple[ModelFamily, ...]) -> Floats:
    concentrations = [
        family.prior / family.model_count for family in families for _ in range(family.model_count)
    ]
    return np.random.default_rng(0).dirichlet(concentrations, _PRIOR_SAMPLE_COUNT)
