import numpy as np
import pytest

from smallclass.grading.store.audit import (
    RISK_BY_ATTEMPT,
    compute_evidence,
    count_further_draws,
    draw_weighted_order,
    is_conclusive,
)


def has_false_release(weights, is_wrong, rng):
    """Whether any look at a growing sample releases a remainder that is under 88% right."""
    order = draw_weighted_order(weights, rng)
    weights, is_wrong = weights[order], is_wrong[order]
    return any(
        np.average(is_wrong[size:], weights=weights[size:]) > 0.12
        and is_conclusive(weights.tolist(), ~is_wrong[:size], 0.9, 0)
        for size in range(15, 120, 3)
    )


@pytest.mark.parametrize(
    ("weights", "wrong_indices"),
    [
        ([1] * 300, range(38)),
        # Frequent right answers must not vouch for the rare ones that remain.
        ([200] * 20 + [1] * 280, range(20, 56)),
        # A few frequent wrong answers must not be missed.
        ([14] * 3 + [1] * 297, range(3)),
    ],
)
def test_bad_marks_rarely_pass_however_often_the_sample_is_inspected(weights, wrong_indices):
    rng, is_wrong = np.random.default_rng(0), np.isin(range(len(weights)), wrong_indices)
    outcomes = [has_false_release(np.array(weights), is_wrong, rng) for _ in range(400)]
    assert np.mean(outcomes) <= RISK_BY_ATTEMPT[0] + 0.01


def test_the_sample_size_is_the_smallest_that_is_conclusive():
    weights = [1] * 1000
    size = count_further_draws(weights, [], 0.9, 0, error_rate=0)
    assert 20 < size < 35
    assert is_conclusive(weights, [True] * size, 0.9, 0)
    assert not is_conclusive(weights, [True] * (size - 1), 0.9, 0)
    assert not is_conclusive(weights, [True] * size, 0.9, 1)
    assert count_further_draws(weights, [], 0.98, 0, error_rate=0) > 3 * size


def test_no_sample_supports_full_agreement():
    assert compute_evidence([1] * 100, [True] * 99, 1) == 0
