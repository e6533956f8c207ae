import numpy as np

from smallclass.classification.training.decision_rules import (
    fit_scale_rule,
    is_scale,
    score_nominal_evidence,
)


def test_cut_points_reproduce_the_label_proportions():
    rng = np.random.default_rng(0)
    true_labels = rng.choice(3, 500, p=[0.7, 0.2, 0.1])
    scores = 0.2 * true_labels + rng.normal(0, 0.2, 500)
    decision_weights, _ = fit_scale_rule(scores, true_labels, np.arange(3.0))
    predicted = (np.c_[scores, np.ones(500)] @ decision_weights).argmax(axis=1)
    assert np.bincount(predicted).tolist() == np.bincount(true_labels).tolist()


def test_a_scale_is_distinguished_from_codes():
    rng = np.random.default_rng(0)
    true_labels, values = rng.integers(4, size=200), np.arange(4.0)
    ordered = np.outer(true_labels + rng.normal(size=200), values - 1.5)
    unordered = np.eye(4)[true_labels] + rng.normal(0, 0.5, (200, 4))
    assert is_scale([(score_nominal_evidence(ordered, true_labels, values), 200)])
    assert not is_scale([(score_nominal_evidence(unordered, true_labels, values), 200)])
