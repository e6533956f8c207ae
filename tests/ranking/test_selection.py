from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import expit

from smallclass.ranking.agents.base import get_signs
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.selection import Objective, find_best_set, select_examples

(USAGE,) = Pair("big", "large").find_usages("It is a big house.")


def build_usages(first, second):
    return [replace(USAGE, word_index=index) for index in [0] * first + [1] * second]


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_set_that_a_loop_over_the_shortlists_finds(seed):
    support = np.random.default_rng(seed).normal(size=(24, 30))
    shortlists = [offset + np.argsort(support[offset:][:12].sum(axis=1))[6:] for offset in (0, 12)]
    sets = [[*a, *b] for a, b in product(*(combinations(indices, 3) for indices in shortlists))]
    best = min(sets, key=lambda members: expit(-support[members].sum(axis=0)).mean())
    objective = Objective(support, np.ones(30), np.zeros(24))
    indices, _ = find_best_set(objective, np.repeat([0, 1], 12), 3)
    assert sorted(indices) == sorted(best)


def test_extra_questions_determine_the_selection_and_count_in_no_score():
    quiz, extra_questions = build_usages(2, 2), build_usages(20, 20)
    support = np.ones((8, 44))
    support[:, :4], support[:, 4:] = -1, np.array([[-1], [1], [-1], [-1]] * 2)
    evidence = support[None] * get_signs(quiz + extra_questions)
    selection = select_examples(evidence, build_usages(4, 4), quiz, 1, (), extra_questions)
    assert (list(selection.indices), selection.quiz_score, selection.unseen_score) == ([1, 5], 0, 0)


@pytest.mark.parametrize("size", [10, 200])
def test_helpful_examples_are_found_among_misleading_ones(size):
    quiz = build_usages(50, 50)
    support = np.random.default_rng(0).normal(-0.3, 1, size=(2 * size, 100))
    helpful = [1, 4, 7, size + 2, size + 5, size + 9]
    support[helpful] += 1.5
    selection = select_examples(support[None] * get_signs(quiz), build_usages(size, size), quiz, 3)
    assert sorted(selection.indices) == helpful
    assert selection.unseen_score > selection.random_score + 0.2


def test_the_unseen_score_is_unbiased_on_noise():
    noise = np.random.default_rng(0).normal(size=(10, 40, 60))
    selections = [
        select_examples(evidence[None], build_usages(20, 20), build_usages(30, 30), 3)
        for evidence in noise
    ]
    assert np.mean([selection.quiz_score for selection in selections]) > 0.6
    assert np.mean([selection.unseen_score for selection in selections]) == pytest.approx(
        0.5, abs=0.06
    )


@pytest.mark.parametrize("evidence", [0, 1])
def test_a_tie_or_a_constant_answer_scores_half(evidence):
    selection = select_examples(
        np.full((1, 8, 40), evidence), build_usages(4, 4), build_usages(36, 4), 3
    )
    assert selection.quiz_score == pytest.approx(0.5)
