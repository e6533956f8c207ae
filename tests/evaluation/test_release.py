import numpy as np
import pytest

from smallclass.evaluation.release import HeldOutMarks, choose_thresholds, find_released_rows


def build_marks(confidence, agrees, labels=None):
    count = len(confidence)
    labels = np.zeros(count, int) if labels is None else labels
    return HeldOutMarks(np.arange(count), labels, confidence, agrees, np.ones(count))


@pytest.mark.parametrize("count", [40, 200, 1000])
def test_the_promise_holds_in_nine_draws_of_ten_even_when_confidence_is_too_high(count):
    rng, broken_count, releasing_count = np.random.default_rng(0), 0, 0
    for _ in range(200):
        confidence = rng.uniform(0.6, 1, count)
        marks = build_marks(confidence, rng.random(count) < confidence - 0.03)
        (threshold,) = choose_thresholds(marks, 1, 0.9)
        releasing_count += threshold <= 1
        broken_count += (threshold + 1) / 2 - 0.03 < 0.88
    assert broken_count <= 20
    assert count < 1000 or releasing_count > 180


def test_one_more_miss_never_removes_most_of_a_release():
    confidence, agrees = np.linspace(0.97, 0.91, 200), np.ones(200, bool)
    proportions = []
    for row in np.random.default_rng(0).permutation(200)[:70]:
        (threshold,) = choose_thresholds(build_marks(confidence, agrees), 1, 0.9)
        proportions.append(np.mean(confidence >= threshold))
        agrees[row] = False
    assert (proportions[0], proportions[-1]) == (1, 0)
    assert -np.diff(proportions).min() < 0.35


def test_a_few_marks_without_a_miss_release_nothing():
    marks = build_marks(np.full(8, 0.99), np.ones(8, bool))
    assert choose_thresholds(marks, 1, 0.9) == [np.inf]


def test_a_short_run_of_agreements_releases_nothing_from_a_large_pool():
    def choose_threshold(confident_count, row_count):
        is_confident = np.arange(row_count) < confident_count
        return choose_thresholds(
            build_marks(np.where(is_confident, 0.97, 0.5), is_confident), 1, 0.9
        )

    assert choose_threshold(25, 100) == choose_threshold(60, 2000) == [0.97]
    assert choose_threshold(25, 500) == [np.inf]


def test_marks_without_a_miss_are_held_if_their_confidence_is_below_the_agreement():
    low, high = (build_marks(np.full(200, c), np.ones(200, bool)) for c in (0.89, 0.94))
    assert choose_thresholds(low, 1, 0.9) == [np.inf]
    assert choose_thresholds(high, 1, 0.9) == [0.94]


def test_an_unreliable_label_is_held_although_the_pooled_agreement_is_high():
    labels = (np.arange(1000) < 60).astype(int)
    marks = build_marks(np.full(1000, 0.95), np.arange(1000) >= 25, labels)
    assert choose_thresholds(marks, 2, 0.9).tolist() == [0.95, np.inf]


def test_one_uncertain_criterion_holds_its_whole_row():
    confidence = np.array([0.99, 0.5, 0.99, 0.99])
    marks = HeldOutMarks(
        np.array([0, 0, 1, 1]), np.zeros(4, int), confidence, confidence > 0, confidence
    )
    assert find_released_rows(marks, np.array([0.9])).tolist() == [False, False, True, True]
