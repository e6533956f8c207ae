import numpy as np
import pytest

from smallclass.evaluation.overlap import build_text_sketch, estimate_overlap, measure_overlap


def sample_answers(seed, exponent, count=100):
    """Zipf-distributed answers: a larger `exponent` gives more repeats."""
    return [f"answer {n}" for n in np.random.default_rng(seed).zipf(exponent, count)]


def estimate_from_sketch(test_texts, training_texts):
    copies = np.array([training_texts.count(text) for text in training_texts])
    return estimate_overlap(test_texts, build_text_sketch(training_texts), copies)


@pytest.mark.parametrize("measure", [measure_overlap, estimate_from_sketch])
@pytest.mark.parametrize("exponent", [1.05, 1.3, 2])
def test_answers_that_many_students_give_are_not_an_overlap(measure, exponent):
    for seed in range(30):
        training_texts = sample_answers(seed, exponent)
        test_texts = sample_answers(seed + 99, exponent)
        assert not measure(test_texts, training_texts).is_significant


@pytest.mark.parametrize("measure", [measure_overlap, estimate_from_sketch])
def test_a_test_file_made_of_training_rows_is_an_overlap(measure):
    training_texts = sample_answers(0, 1.05)
    assert measure(training_texts[:70], training_texts).is_significant


def test_the_sketch_cannot_confirm_a_single_text():
    training_texts = [f"answer {n}" for n in range(100)]
    members, others = (
        [estimate_from_sketch([f"answer {n}"], training_texts).excess for n in numbers]
        for numbers in (range(100), range(100, 300))
    )
    assert np.mean(others >= np.median(members)) > 0.2
