import numpy as np
import pytest

from smallclass.logs.ensemble.fitting import FAMILIES
from smallclass.logs.weighting import fit_weights

MODEL_COUNT = sum(family.model_count for family in FAMILIES)


@pytest.mark.parametrize("seed", range(20))
def test_the_weights_fit_at_least_as_well_as_either_baseline(seed):
    rng = np.random.default_rng(seed)
    residuals = rng.normal(size=(60, 1)) + rng.normal(size=(60, MODEL_COUNT)) * rng.random()
    residuals[:, -2:] *= rng.uniform(0.7, 1.1, 2)
    weights = fit_weights(residuals, 10, FAMILIES)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert np.mean((residuals @ weights) ** 2) <= np.mean(residuals[:, -2:] ** 2, 0).min() + 1e-12


@pytest.mark.parametrize(("scale", "expected"), [(0.9, 1), (1.5, 0)])
def test_the_baseline_gets_all_the_weight_only_if_it_is_best(scale, expected):
    residuals = np.random.default_rng(0).normal(size=(300, 1)).repeat(MODEL_COUNT, axis=1)
    residuals[:, -2:] *= scale
    assert fit_weights(residuals, 60, FAMILIES)[-2:].sum() == pytest.approx(expected, abs=0.05)


def test_a_gain_that_comes_from_three_attempts_leaves_the_weight_on_the_baseline():
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=(300, 1)).repeat(MODEL_COUNT, axis=1)
    residuals[:3, :-2], residuals[:3, -2:] = [[0], [0], [7]], [[6], [6], [2]]
    assert (residuals[:, 0] ** 2).sum() < (residuals[:, -1] ** 2).sum()
    assert fit_weights(residuals, 300, FAMILIES)[-2:].sum() > 0.6
