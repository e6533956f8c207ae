import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from smallclass.evaluation.calibration import (
    apply_calibration,
    compute_calibration_error,
    compute_log_odds,
    fit_calibration,
    rescale_probabilities,
)


def test_calibration_corrects_an_overconfident_model_on_new_marks():
    rng = np.random.default_rng(0)
    probabilities, questions = rng.uniform(0.5, 0.99, 8000), rng.integers(2, size=8000)
    agrees = rng.random(8000) < expit(0.5 * compute_log_odds(probabilities) - 0.6 * questions)
    fitted = fit_calibration(probabilities[:4000], agrees[:4000], [questions[:4000]], [2])
    shifts = fitted.get_shifts([questions[4000:]])
    confidence = apply_calibration(probabilities[4000:], fitted.slope, shifts)
    assert compute_calibration_error(probabilities[4000:], agrees[4000:]) > 0.1
    assert compute_calibration_error(confidence, agrees[4000:]) < 0.03
    assert fitted.effects[0][0] > fitted.effects[0][1]


@given(st.lists(st.floats(0, 1), min_size=2, max_size=6), st.floats(0.002, 0.999))
def test_probabilities_sum_to_one_and_the_predicted_label_is_the_largest(probabilities, lead):
    confidence = 1 / len(probabilities) + lead * (1 - 1 / len(probabilities))
    selected = np.arange(len(probabilities))[None] == 1
    (rescaled,) = rescale_probabilities(np.array([probabilities]), selected, np.array([confidence]))
    assert rescaled.sum() == pytest.approx(1)
    assert (rescaled.argmax(), rescaled[1]) == (1, confidence)
    assert rescaled.min() >= 0
