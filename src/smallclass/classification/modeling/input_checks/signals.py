"""Measure how each token of an answer is supported by the marked answers with a given label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from smallclass.arrays import Flags, Floats, Integers
from smallclass.classification.modeling.input_checks.tokens import (
    DENIAL,
    LITERAL,
    LONG,
    NEGATION,
    NEUTRAL,
    TokenBatch,
    hash_token,
)
from smallclass.classification.modeling.input_checks.vocabulary import (
    NEGATED_SALT,
    Vocabulary,
    find_indices,
)

SIGNAL_NAMES = (
    "word",
    "long_word",
    "negation",
    "reversal",
    "denial",
    "literal",
    "rival",
    "pair",
    "claim",
)
"""The rows of `TokenSupport.find_unsupported`. The names are part of the model format.

- word: no supporting answer has the token, and it is not a function word.
- long_word: the same, for a word long enough to carry meaning.
- negation: a negation that none has beside either neighbour, or a word that they have only in the
  other polarity.
- reversal: the same, for a word that many of them have.
- denial: a denial or hedge that none has after this word.
- literal: a number, unit, operator or capitalisation that none has, or none has in this order.
- rival: a word typical of other labels, beside words that no supporting answer has beside it.
- pair: tokens that usually have other neighbours.
- claim: several consecutive long words that none has.
"""

_MIN_CENTRAL_FREQUENCY = 0.1
_MIN_RIVAL_COUNT = 2
_MIN_RIVAL_RATIO = 4
_MAX_UNPAIRED_PROBABILITY = 0.08
_MAX_UNPAIRED_LITERAL_PROBABILITY = 0.15
_MIN_PAIR_RATIO = 0.2
"""Limits the evidence against natural order that one pair can give."""
_MIN_NEW_PAIR_COUNT = 2
_MIN_RUN_LENGTH = 3


def _shift_forward[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    """Each token's predecessor. The batch's last token, a boundary, precedes the first."""
    return np.concatenate([values[-1:], values[:-1]])


@dataclass(frozen=True)
class TokenSupport:
    """A batch looked up in a vocabulary. Index arrays are (tokens,), with -1 for unknown."""

    vocabulary: Vocabulary
    batch: TokenBatch

    @cached_property
    def _keys(self) -> Integers:
        keys = self.vocabulary.correct_keys(self.batch)
        return np.where(self.batch.negation_indices >= 0, keys ^ NEGATED_SALT, keys)

    @cached_property
    def _words(self) -> Integers:
        return find_indices(self.vocabulary.word_keys, self._keys)

    @cached_property
    def _previous_words(self) -> Integers:
        return _shift_forward(self._words)

    @cached_property
    def _opposite_words(self) -> Integers:
        """The same word with the other polarity."""
        return find_indices(self.vocabulary.word_keys, self._keys ^ NEGATED_SALT)

    @cached_property
    def _has_known_pair_words(self) -> Flags:
        return (self._words >= 0) & (self._previous_words >= 0)

    @cached_property
    def _pairs(self) -> Integers:
        """The pair that each token ends."""
        keys = self._previous_words * len(self.vocabulary.word_keys) + self._words
        return find_indices(
            self.vocabulary.pair_keys, np.where(self._has_known_pair_words, keys, -1)
        )

    def measure_known(self) -> Floats:
        """(answers,): the proportion of long words, or else of all tokens, that are known."""
        batch = self.batch
        is_known = ((self._words >= 0) | (self._opposite_words >= 0)) & (batch.keys != 0)
        is_long = batch.has_flag(LONG | LITERAL)
        long_counts = batch.sum_by_answer(is_long)
        return np.where(
            long_counts > 0,
            batch.sum_by_answer(is_known & is_long) / np.maximum(long_counts, 1),
            batch.sum_by_answer(is_known) / np.maximum(batch.lengths - 1, 1),
        )

    def measure_order(self) -> Floats:
        """(answers,): the log-likelihood ratio of a bigram model against independent words."""
        word_counts = self.vocabulary.padded_word_counts[:, 0]
        first, second = self._previous_words, self._words
        pair_counts = self.vocabulary.padded_pair_counts[self._pairs, 0]
        ratios = self.vocabulary.unpaired_probabilities[0, first, 0] + (
            pair_counts * word_counts.sum() / (word_counts[first] + 1) / (word_counts[second] + 1)
        )
        ratios = np.where(self._has_known_pair_words, ratios.clip(min=_MIN_PAIR_RATIO), 1)
        return self.batch.sum_by_answer(np.log(ratios))

    def find_unsupported(self, answer_columns: Integers) -> Flags:
        """(signals, tokens): what the answers in each answer's column of counts do not support."""
        batch, vocabulary = self.batch, self.vocabulary
        columns = answer_columns[batch.rows]
        word_counts = vocabulary.padded_word_counts
        counts = word_counts[self._words, columns]
        # The boundary token occurs once in each answer.
        answer_counts = word_counts[0, columns]
        is_token = batch.keys != 0
        is_unsupported = (counts == 0) & is_token
        is_unpaired = vocabulary.padded_pair_counts[self._pairs, columns] == 0
        is_isolated = is_unpaired & np.append(is_unpaired[1:], False)
        is_new_pair = is_unpaired & ~is_unsupported & ~_shift_forward(is_unsupported)
        first_probabilities = vocabulary.unpaired_probabilities[0, self._previous_words, columns]
        second_probabilities = vocabulary.unpaired_probabilities[1, self._words, columns]

        opposite_counts = word_counts[self._opposite_words, columns]
        is_negating = batch.has_flag(NEGATION) | (batch.negation_indices >= 0)
        negation = is_unsupported & (is_negating | (opposite_counts > 0))
        negation |= is_isolated & batch.has_flag(NEGATION) & ~batch.has_flag(LITERAL)
        reversal = negation & (opposite_counts > _MIN_CENTRAL_FREQUENCY * answer_counts)

        is_literal = batch.has_flag(LITERAL)
        follows_literal = _shift_forward(is_literal)
        literal = is_unsupported & (is_literal | follows_literal)
        is_unexpected = is_literal | (first_probabilities < _MAX_UNPAIRED_LITERAL_PROBABILITY)
        literal |= is_new_pair & follows_literal & is_unexpected
        literal[self._find_miscapitalized(is_unsupported)] = True

        other_counts = word_counts[self._words, 0] - counts
        other_answer_counts = word_counts[0, 0] - answer_counts
        rival = (
            is_token
            & is_isolated
            & (other_counts >= _MIN_RIVAL_COUNT)
            & (other_counts * answer_counts > _MIN_RIVAL_RATIO * counts * other_answer_counts)
        )

        # One new pair joins two familiar phrases. Replacing or exchanging terms makes several.
        pair = is_unpaired & (
            first_probabilities * second_probabilities < _MAX_UNPAIRED_PROBABILITY
        )
        pair &= batch.sum_by_answer(pair)[batch.rows] >= _MIN_NEW_PAIR_COUNT

        denial = is_unpaired & batch.has_flag(DENIAL)
        word = is_unsupported & ~batch.has_flag(NEUTRAL)
        long_word = word & batch.has_flag(LONG)
        claim = self._find_runs(is_unsupported)
        return np.stack([word, long_word, negation, reversal, denial, literal, rival, pair, claim])

    def _find_runs(self, is_unsupported: Flags) -> Flags:
        """Long words in a run of unsupported ones. Short words do not interrupt a run."""
        is_long = self.batch.has_flag(LONG)
        is_member = is_unsupported & is_long
        run_indices = np.cumsum(~is_member & (is_long | (self.batch.keys == 0)))
        is_in_long_run: Flags = np.bincount(run_indices, is_member)[run_indices] >= _MIN_RUN_LENGTH
        return is_member & is_in_long_run

    def _find_miscapitalized(self, candidates: Flags) -> list[int]:
        """Short words such as `Co`, where the vocabulary has `CO`."""
        spellings = self.batch.spellings
        return [
            index
            for index in np.flatnonzero(candidates & ~self.batch.has_flag(LONG)).tolist()
            if spellings[index].istitle()
            and len(spellings[index]) > 1
            and hash_token(spellings[index].upper()) in self.vocabulary.word_keys
        ]
