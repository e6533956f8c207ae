"""Find the set of examples with which a committee of agents does best on a quiz."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.encoding import single_threaded
from smallclass.errors import SmallclassError
from smallclass.ranking.agents.base import get_signs
from smallclass.ranking.linguistics.levels import compute_difficulty
from smallclass.ranking.linguistics.pair import Usage

_MIN_RANDOM_SETS = 2000
_TEMPERATURE = 0.3
"""The scale of the sigmoid, as a multiple of the RMS margin of random sets."""
_DIFFICULTY_PENALTY = 0.01
"""The relative increase of a set's loss per point of reading difficulty."""
_MIN_ERROR_RATE = 0.01
"""Added to the error rate, so that difficulty decides between sets with nearly no errors."""
_START_COUNT = 8


@dataclass(frozen=True)
class Selection:
    """All scores are those of the committee's first agent."""

    indices: Integers
    example_scores: Floats
    """For each selected example, the mean quiz score of the random sets that contain it."""
    quiz_score: float
    unseen_score: float
    random_score: float
    set_count: int


@dataclass(frozen=True)
class Objective:
    """A set's loss: the log of its sigmoid-smoothed error rate, plus its examples' penalties.

    The error rate itself would leave thousands of sets tied. With a convex loss, such as the
    exponential, the few questions that no set answers would dominate.
    """

    support: Floats
    """[candidates, columns]: each candidate's term of the scaled margin, positive if correct."""
    weights: Floats
    """[columns]"""
    penalties: Floats
    """[candidates]"""

    def compute_losses(self, retained: Integers, options: Integers) -> Floats:
        """For each index in `options`, the loss of the set that adds it to `retained`."""
        margins = self.support[retained].sum(axis=0) + self.support[options]
        # expit(-margins), without the cost of importing scipy.
        error_rates = (0.5 - 0.5 * np.tanh(margins / 2)) @ self.weights / self.weights.sum()
        penalties = self.penalties[retained].sum() + self.penalties[options]
        losses: Floats = np.log(error_rates + _MIN_ERROR_RATE) + penalties
        return losses


def select_examples(
    evidence: Floats,
    candidates: Sequence[Usage],
    quiz: Sequence[Usage],
    count: int,
    rejections: Sequence[Flags] = (),
    extra_questions: Sequence[Usage] = (),
) -> Selection:
    """Select `count` candidates per word, given `evidence` [agents, candidates, questions].

    The questions are `quiz`, then `extra_questions`. The latter enlarge the sample that the set
    is optimised on, count in no score, and may include the candidates.

    Each of `rejections` is a mask over `candidates`. They are applied in order, and replace only
    the rejected examples, so appending one leaves the other examples unchanged.
    """
    questions = [*quiz, *extra_questions]
    support = (evidence * get_signs(questions)).astype(np.float32)  # positive for the correct word
    support[:, [[candidate is question for question in questions] for candidate in candidates]] = 0
    quiz_support, quiz_weights = support[0, :, : len(quiz)], compute_balanced_weights(quiz)
    word_indices = np.array([candidate.word_index for candidate in candidates])
    penalties = _DIFFICULTY_PENALTY * np.array(list(map(compute_difficulty, candidates)), "f4")
    # Enough sets that every candidate occurs in some of them.
    random_set_count = max(_MIN_RANDOM_SETS, 20 * len(candidates) // count)
    sets = sample_sets(word_indices, count, random_set_count, np.random.default_rng(0))
    with single_threaded:
        # [agents, sets, questions]
        margins = np.stack([rows[sets].sum(axis=1) for rows in support])
        random_scores = compute_accuracy(margins[0, :, : len(quiz)], quiz_weights)
        scales = _TEMPERATURE * np.maximum(np.sqrt(np.mean(margins**2, axis=(1, 2))), 1e-9)
        # One column per (agent, question).
        columns = np.hstack(list(support / scales[:, None, None]))
        # The quiz and the extra questions each have half of the weight.
        parts = filter(None, [quiz, extra_questions])
        weights = np.tile(np.concatenate(list(map(compute_balanced_weights, parts))), len(support))
        objective = Objective(columns, weights, penalties)
        indices, set_count = find_best_set(objective, word_indices, count)
        indices = _replace_rejected(indices, rejections, objective, candidates)
        # The best set's quiz score is biased upwards, so also cross-validate with two folds.
        unseen_margins = np.zeros(len(quiz))
        for fold in (0, 1):
            test_indices = np.arange(fold, len(quiz), 2)
            is_train = np.tile(~np.isin(range(len(questions)), test_indices), len(support))
            fold_objective = Objective(columns[:, is_train], weights[is_train], penalties)
            best, _ = find_best_set(fold_objective, word_indices, count)
            unseen_margins[test_indices] = quiz_support[best].sum(axis=0)[test_indices]
    return Selection(
        indices=indices,
        example_scores=np.array([random_scores[(sets == i).any(axis=1)].mean() for i in indices]),
        quiz_score=float(compute_accuracy(quiz_support[indices].sum(axis=0), quiz_weights)),
        unseen_score=float(compute_accuracy(unseen_margins, quiz_weights)),
        random_score=float(random_scores.mean()),
        set_count=set_count,
    )


def compute_balanced_weights(questions: Sequence[Usage]) -> Floats:
    """Each word's questions sum to 0.5, so a constant answer scores 0.5."""
    word_indices = np.array([question.word_index for question in questions])
    weights: Floats = (0.5 / np.bincount(word_indices)[word_indices]).astype(np.float32)
    return weights


def compute_accuracy(margins: Floats, weights: Floats) -> Floats:
    """The weighted fraction of positive `margins` on the last axis. Zero counts half."""
    accuracy: Floats = ((np.sign(margins) + 1) / 2) @ weights
    return accuracy


def sample_sets(
    word_indices: Integers, count: int, set_count: int, rng: np.random.Generator
) -> Integers:
    """[set_count, 2 * count] indices: `count` of the first word, then `count` of the second."""
    groups = [np.tile(np.flatnonzero(word_indices == index), (set_count, 1)) for index in (0, 1)]
    return np.hstack([rng.permuted(rows, axis=1)[:, :count] for rows in groups])


def find_best_set(objective: Objective, word_indices: Integers, count: int) -> tuple[Integers, int]:
    """Coordinate descent from several random sets. Also return the number of sets evaluated.

    Only the half of a word's candidates with the most mean support competes. An atypical usage
    can lower the loss by offsetting the other examples, but would mislead a learner.
    """
    mean_support, shortlists = objective.support @ objective.weights, []
    for word_index in (0, 1):
        indices = np.flatnonzero(word_indices == word_index)
        order = np.argsort(-mean_support[indices], kind="stable")
        shortlists.append(indices[order[: max(count, (len(indices) + 1) // 2)]])
    shortlist = np.concatenate(shortlists)
    starts = sample_sets(word_indices[shortlist], count, _START_COUNT, np.random.default_rng(0))
    sets, set_losses, set_count = shortlist[starts], np.full(_START_COUNT, np.inf), 0
    for start_index, indices in enumerate(sets):
        previous_loss = None
        while previous_loss is None or set_losses[start_index] < previous_loss - 1e-6:
            previous_loss = set_losses[start_index]
            for position in range(2 * count):
                retained = np.delete(indices, position)
                options = np.setdiff1d(shortlists[position // count], retained)
                losses = objective.compute_losses(retained, options)
                indices[position], set_losses[start_index] = options[losses.argmin()], losses.min()
                set_count += len(options)
    return sets[set_losses.argmin()], set_count


def _replace_rejected(
    indices: Integers,
    rejections: Sequence[Flags],
    objective: Objective,
    candidates: Sequence[Usage],
) -> Integers:
    indices, is_rejected = indices.copy(), np.zeros(len(candidates), bool)
    signs = get_signs(candidates)
    for mask in rejections:
        is_rejected |= mask
        for position in np.flatnonzero(is_rejected[indices]):
            is_available = ~is_rejected & (signs == signs[indices[position]])
            options = np.setdiff1d(np.flatnonzero(is_available), indices)
            if not len(options):
                raise SmallclassError(
                    f"No candidate is left to replace {candidates[indices[position]].sentence!r}. "
                    "Reject fewer sentences, lower `count` or give more sentences."
                )
            losses = objective.compute_losses(np.delete(indices, position), options)
            indices[position] = options[losses.argmin()]
    return indices
