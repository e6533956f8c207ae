import numpy as np
import pytest
from support import read_example_rows

import smallclass
from smallclass.classification.modeling.calibration import (
    OutOfFoldPredictions,
    find_agreeing_ranges,
)
from smallclass.classification.modeling.release_policy import QuestionEvidence, fit_release_policy
from smallclass.errors import SmallclassError


def build_evidence(probabilities, true_labels=None, tolerance=0):
    """By default the true labels are sampled from `probabilities`, which are then calibrated."""
    row_count, label_count = probabilities.shape
    if true_labels is None:
        true_labels = np.random.default_rng(0).multinomial(1, probabilities).argmax(axis=1)
    predictions = OutOfFoldPredictions(
        true_labels=true_labels[:, None],
        predicted_labels=probabilities.argmax(axis=1)[:, None],
        predicted_probabilities=probabilities.max(axis=1)[:, None],
        folds=np.arange(row_count) % 10,
        copies=np.ones(row_count, int),
        flagged=np.zeros(row_count, bool),
        probabilities=probabilities[:, None],
    )
    return QuestionEvidence(
        {"label": list(map(str, range(label_count)))},
        {"label": find_agreeing_ranges(list(range(label_count)), tolerance)},
        predictions,
        {"label": "0"},
    )


def sample_binary_probabilities(alphas, row_count=400):
    return np.random.default_rng(1).dirichlet(alphas, row_count)


def fit_thresholds(*questions):
    fitted = fit_release_policy(questions, 0.9)
    return [parameters["label"].thresholds for parameters, _ in fitted]


def test_a_majority_label_needs_more_confidence_than_a_balanced_one():
    balanced, skewed = fit_thresholds(
        build_evidence(sample_binary_probabilities([0.2, 0.2])),
        build_evidence(sample_binary_probabilities([0.04, 0.36])),
    )
    assert balanced[1] < 0.85
    assert skewed[1] == pytest.approx(0.96)


def test_a_mild_majority_needs_more_confidence_only_with_few_other_examples():
    def build_question(row_count):
        true_labels = (np.arange(row_count) % 4 > 0).astype(int)
        return build_evidence(np.abs(np.array([0.99, 0.01]) - true_labels[:, None]), true_labels)

    balanced = build_evidence(sample_binary_probabilities([0.2, 0.2]))
    _, small, large = fit_thresholds(balanced, build_question(40), build_question(100))
    assert large[1] < 0.85 < 0.9 < small[1]


@pytest.mark.parametrize(
    ("label", "miss_count", "is_released"), [(1, 2, True), (1, 12, False), (0, 2, False)]
)
def test_a_constant_predictor_releases_only_credit_that_its_own_rows_support(
    label, miss_count, is_released
):
    probabilities = np.tile(np.abs(np.array([0.998, 0.002]) - label), (100, 1))
    constant = build_evidence(
        probabilities, np.where(np.arange(100) < miss_count, 1 - label, label)
    )
    _, thresholds = fit_thresholds(
        build_evidence(sample_binary_probabilities([0.1, 0.1])), constant
    )
    assert (thresholds[label] is not None, thresholds[1 - label]) == (is_released, None)


def test_confidence_is_the_probability_of_being_within_the_tolerance():
    centres = np.arange(300) % 5 + 1
    probabilities = np.choose(np.abs(np.arange(7) - centres[:, None]).clip(max=2), [0.5, 0.25, 0])
    exact, tolerant = (
        fit_release_policy([build_evidence(probabilities, tolerance=tolerance)], 0.9)[0][0]["label"]
        .apply(probabilities, centres, 0.9)
        for tolerance in (0, 1)
    )  # fmt: skip
    assert exact.confidence.mean() == pytest.approx(0.5, abs=0.07)
    assert (tolerant.confidence > 0.95).all()
    assert all(exact.review_reasons)
    assert not any(tolerant.review_reasons)
    assert tolerant.probabilities.sum(axis=1) == pytest.approx(1)


def test_changing_the_agreement_level_equals_training_with_it(tmp_path):
    rows = read_example_rows("dark plant") + read_example_rows("puddle")
    default, lenient = (
        smallclass.train(rows, tmp_path / str(level), preset="instant", agreement=level)
        for level in (0.9, 0.75)
    )
    changed = smallclass.load(default, agreement=0.75)
    assert changed.content == lenient.content != default.content
    with pytest.raises(SmallclassError, match=r"from 0\.5 to 1, not 90"):
        smallclass.load(default, agreement=90)
