import numpy as np
import pytest

from smallclass.classification.modeling import ridge
from smallclass.classification.modeling.ridge import (
    PENALTIES,
    DesignMatrix,
    build_ngram_matrix,
    fit_ridge,
)


def build_problem(row_count):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(row_count, 12)).astype(np.float32)
    buckets = [np.unique(rng.integers(60, size=9)) for _ in range(row_count)]
    targets = dense[:, :2] + 0.5 * rng.normal(size=(row_count, 2)) + 3
    design = DesignMatrix({"dense": dense, "grams": buckets}, {"dense": 2 / 3, "grams": 1 / 3})
    return design, targets, dense, build_ngram_matrix(buckets)


def test_held_out_predictions_equal_a_refit_without_the_group():
    design, targets, _, _ = build_problem(30)
    rng = np.random.default_rng(1)
    groups, sample_weights = rng.integers(14, size=30), rng.uniform(0.5, 2, 30)
    held_out = fit_ridge(design, targets, sample_weights, groups).held_out
    features = design.standardize(np.arange(30)).astype(float)
    kernel, centre = features @ features.T + 10, np.average(targets, 0, sample_weights)
    for group in set(groups):
        test, train = groups == group, groups != group
        noise = np.diag(PENALTIES[3] / sample_weights[train])
        dual = np.linalg.solve(kernel[train][:, train] + noise, targets[train] - centre)
        assert held_out[test, 3] == pytest.approx(kernel[test][:, train] @ dual + centre, abs=1e-3)


def test_fitting_in_partitions_predicts_about_as_well_as_a_single_fit(monkeypatch):
    design, targets, dense, ngrams = build_problem(600)
    single = fit_ridge(design, targets, np.ones(600), np.arange(600))
    monkeypatch.setattr(ridge, "PARTITION_SIZE", 200)
    partitioned = fit_ridge(design, targets, np.ones(600), np.arange(600))
    errors = [np.mean((fit.held_out[:, 4] - targets) ** 2) for fit in (single, partitioned)]
    assert errors[1] == pytest.approx(errors[0], rel=0.1)
    weights = design.split_weights(partitioned.weights[:, 4])
    fitted = dense @ weights["dense"] + ngrams @ weights["grams"] + partitioned.bias[4]
    assert np.mean((fitted - targets) ** 2) < errors[1]
