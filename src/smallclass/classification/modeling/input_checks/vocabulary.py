"""Counts of the tokens and adjacent token pairs that several marked answers share.

What only one answer contains is never stored, so the counts cannot confirm or complete a sentence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from smallclass.arrays import Flags, Floats, Integers, Tensors
from smallclass.classification.modeling.input_checks.tokens import (
    DENIAL,
    LITERAL,
    NEGATION,
    TokenBatch,
    hash_misspellings,
)

PUBLIC_AUTHOR = -1
"""The author of a text that is no student's, such as a reference answer."""
NEGATED_SALT = 0x9E3779B1
_EXACT_FLAGS = LITERAL | NEGATION | DENIAL
_MAX_COUNT = np.iinfo(np.uint16).max
# Attribute name -> stored key. The keys are part of the model format.
_TENSOR_KEYS = {
    "word_keys": "support/word_keys",
    "word_counts": "support/word_counts",
    "pair_keys": "support/pair_keys",
    "pair_counts": "support/pair_counts",
    "misspellings": "support/misspellings",
}


def find_indices(sorted_keys: Integers, keys: Integers) -> Integers:
    """The index of each of `keys` in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    indices = sorted_keys[:-1].searchsorted(keys)
    return np.where(sorted_keys[indices] == keys, indices, -1)


def _count_shared(
    keys: Integers, authors: Integers, membership: Flags
) -> tuple[Integers, Integers, Integers]:
    """The distinct `keys` with several authors, their counts, and an occurrence of each.

    `membership` is (occurrences, columns), and the counts are (distinct keys, columns).
    """
    distinct, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    is_public = authors == PUBLIC_AUTHOR
    is_shared = np.bincount(inverse, (authors != authors[first][inverse]) | is_public) > 0
    counts = np.zeros((len(distinct), membership.shape[1]), dtype=np.int64)
    occurrences, columns = np.nonzero(membership)
    np.add.at(counts, (inverse[occurrences], columns), 1)
    return distinct[is_shared], counts[is_shared].clip(max=_MAX_COUNT), first[is_shared]


@dataclass(frozen=True)
class Vocabulary:
    """A column of counts covers a set of answers. Column 0 covers all of them."""

    word_keys: Integers
    """(words,), sorted. The first is the boundary. A negated word has its own key."""
    word_counts: Integers
    """(words, columns)"""
    pair_keys: Integers
    """(pairs,), sorted: first word index * words + second word index."""
    pair_counts: Integers
    """(pairs, columns)"""
    misspellings: Integers
    """(2, variants): sorted keys from `hash_misspellings`, and the key of the word for each."""

    @classmethod
    def fit(cls, batch: TokenBatch, authors: Integers, membership: Flags) -> Self:
        """`authors` is (answers,), and `membership` is (answers, columns)."""
        keys = np.where(batch.negation_indices >= 0, batch.keys ^ NEGATED_SALT, batch.keys)
        authors = np.where(keys == 0, PUBLIC_AUTHOR, authors[batch.rows])
        pair_authors = np.where(keys == 0, np.roll(authors, 1), authors)
        membership = membership[batch.rows]
        word_keys, word_counts, first = _count_shared(keys, authors, membership)
        word_indices = find_indices(word_keys, keys)
        previous = np.roll(word_indices, 1)
        is_pair = (word_indices >= 0) & (previous >= 0)
        pair_keys, pair_counts, _ = _count_shared(
            (previous * len(word_keys) + word_indices)[is_pair],
            pair_authors[is_pair],
            membership[is_pair],
        )
        correctable = first[~batch.has_flag(_EXACT_FLAGS)[first]].tolist()
        variants = [
            hash_misspellings(batch.spellings[index], is_query=False) for index in correctable
        ]
        variant_keys, variant_indices = np.unique(
            np.array([key for word in variants for key in word], dtype=np.int64), return_index=True
        )
        targets = np.repeat(batch.keys[correctable], list(map(len, variants)) or 0)
        misspellings = np.stack([variant_keys, targets[variant_indices]])
        return cls(word_keys, word_counts, pair_keys, pair_counts, misspellings)

    @classmethod
    def from_tensors(cls, get_tensor: Callable[[str], NDArray[Any]]) -> Self:
        return cls(**{name: get_tensor(key).astype(np.int64) for name, key in _TENSOR_KEYS.items()})

    def to_tensors(self) -> Tensors:
        return {
            key: getattr(self, name).astype(np.uint16 if name.endswith("counts") else np.uint32)
            for name, key in _TENSOR_KEYS.items()
        }

    @property
    def nbytes(self) -> int:
        """Including the derived arrays."""
        stored_size: int = sum(getattr(self, name).nbytes for name in _TENSOR_KEYS)
        return stored_size + 3 * self.word_counts.nbytes + self.pair_counts.nbytes

    def correct_keys(self, batch: TokenBatch) -> Integers:
        """The batch's keys, with each unknown word replaced by a known word one edit away."""
        keys = batch.keys.copy()
        unknown = np.flatnonzero(
            (find_indices(self.word_keys, keys) < 0)
            & (find_indices(self.word_keys, keys ^ NEGATED_SALT) < 0)
            & ~batch.has_flag(_EXACT_FLAGS)
        )
        variants = [
            hash_misspellings(batch.spellings[index], is_query=True) for index in unknown.tolist()
        ]
        if queries := [key for word in variants for key in word]:
            matches = find_indices(self.misspellings[0], np.array(queries))
            token_indices = np.repeat(unknown, list(map(len, variants)))
            keys[token_indices[matches >= 0]] = self.misspellings[1, matches[matches >= 0]]
        return keys

    @cached_property
    def padded_word_counts(self) -> Integers:
        """With a last row of zeros, so that index -1 is an unknown word."""
        return np.pad(self.word_counts, ((0, 1), (0, 0)))

    @cached_property
    def padded_pair_counts(self) -> Integers:
        return np.pad(self.pair_counts, ((0, 1), (0, 0)))

    @cached_property
    def unpaired_probabilities(self) -> Floats:
        """(2, words + 1, columns): the probability that a word starts, and ends, a new pair.

        Good-Turing's estimate: the proportion of its pairs that occur only once.
        """
        word_counts = self.padded_word_counts
        repeated_counts = self.pair_counts * (self.pair_counts[:, :1] > 1)
        paired = np.zeros((2, *word_counts.shape))
        for side, word_indices in enumerate(np.divmod(self.pair_keys, len(self.word_keys))):
            np.add.at(paired[side], word_indices, repeated_counts)
        probabilities: Floats = 1 - paired.clip(max=word_counts) / (word_counts + 1)
        return probabilities
