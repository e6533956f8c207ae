"""The support check of format-1 models, whose hashed counts ignore labels, case and operators."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smallclass.arrays import Floats, Integers, Tensors
from smallclass.augmentation.negation import is_negation
from smallclass.classification.modeling.input_checks.statistics import InputStatistics
from smallclass.classification.modeling.input_checks.support import (
    MAX_SHORT_ANSWER_LENGTH,
    MIN_RELATIVE_KNOWN,
    Assessment,
    ProposedLabels,
)
from smallclass.classification.modeling.input_checks.tokens import TokenBatch, is_denial
from smallclass.text.words import split_words_v1

_REQUIRED_ORDER = 3.5
"""The log-likelihood ratio that at most one shuffle in e**3.5, or 3%, reaches by chance."""
_MAX_SHORT_LENGTH = 3
_PAIR_MULTIPLIER = np.uint32(0x9E3779B1)


@dataclass(frozen=True)
class _CountedWords:
    """An answer's words. Arrays include the start and end tokens, and the pairs with them."""

    words: list[str]
    counts: Floats
    follower_counts: Floats
    pair_counts: Integers

    @cached_property
    def long_indices(self) -> list[int]:
        return [i for i, word in enumerate(self.words, 1) if len(word) > _MAX_SHORT_LENGTH]

    def measure_known(self) -> float:
        counts = self.counts[self.long_indices] if self.long_indices else self.counts[1:-1]
        return np.count_nonzero(counts) / max(len(counts), 1)

    def measure_order(self, total_count: int) -> float:
        """The log-likelihood ratio of the word pairs against independent words."""
        indices = np.flatnonzero(self.counts[:-1] * self.counts[1:])
        backoff = 2 * self.follower_counts[indices] + 1e-3
        lifts = self.pair_counts[indices] * (total_count / self.counts[indices + 1])
        return float(np.log((lifts + backoff) / (self.counts[indices] + backoff)).sum())


@dataclass(frozen=True)
class BigramSupportModel:
    word_counts: Integers
    """(buckets, 2): how often a word occurred, and how many distinct words followed it."""
    pair_counts: Integers
    statistics: InputStatistics
    no_credit: Mapping[str, str | None]

    def to_tensors(self) -> Tensors:
        return {"words": self.word_counts, "word_pairs": self.pair_counts}

    @property
    def nbytes(self) -> int:
        return self.word_counts.nbytes + self.pair_counts.nbytes

    def measure_known(self, texts: Sequence[str], _batch: TokenBatch) -> Floats:
        return np.array([self._count_words(text).measure_known() for text in texts])

    def assess(
        self, texts: Sequence[str], _batch: TokenBatch, labels: ProposedLabels
    ) -> Assessment:
        answers = [self._count_words(text) for text in texts]
        earns_credit = [any(self.no_credit.get(n) != row[n] for n in row) for row in labels]
        known = np.array([answer.measure_known() for answer in answers])
        return Assessment(
            known=known,
            is_off_topic=(known < MIN_RELATIVE_KNOWN * self.statistics.median_known) | (known == 0),
            earns_credit=np.array(earns_credit),
            is_scrambled=np.array([self._is_scrambled(answer) for answer in answers]),
            unsupported_words={
                row: words
                for row, answer in enumerate(answers)
                if earns_credit[row] and (words := self._find_unsupported(answer))
            },
        )

    @cached_property
    def _total_count(self) -> int:
        return int(self.word_counts[:, 0].sum())

    @cached_property
    def _has_closed_vocabulary(self) -> bool:
        """Whether the median answer has no unknown word, and few words occur only once."""
        singleton_count = int(np.count_nonzero(self.word_counts[:, 0] == 1))
        answer_count = int(self.word_counts[0, 0])
        return self.statistics.median_known == 1 and singleton_count < answer_count

    def _count_words(self, text: str) -> _CountedWords:
        words = split_words_v1(text)
        hashes = np.array([0, *(zlib.crc32(word.encode()) for word in words), 0], dtype=np.uint32)
        pair_hashes = (hashes[:-1] * _PAIR_MULTIPLIER + hashes[1:]) >> 4
        counts, follower_counts = self.word_counts[hashes % len(self.word_counts)].T.astype(float)
        pair_counts = self.pair_counts[pair_hashes % len(self.pair_counts)]
        return _CountedWords(words, counts, follower_counts, pair_counts)

    def _is_scrambled(self, answer: _CountedWords) -> bool:
        word_count = len(answer.words)
        if word_count < 2:
            return False
        # A keyword list lacks the short function words of a sentence.
        expected_short_count = word_count * min(self.statistics.short_word_proportion, 0.5)
        short_count = word_count - len(answer.long_indices)
        if expected_short_count >= 2 and short_count < expected_short_count / 3:
            return True
        required = min(_REQUIRED_ORDER, self.statistics.median_order / 2, word_count / 2)
        return answer.measure_order(self._total_count) < required

    def _find_unsupported(self, answer: _CountedWords) -> list[str]:
        """In a short answer: new negations and numbers, and any new word in a closed vocabulary."""
        if len(answer.words) > MAX_SHORT_ANSWER_LENGTH:
            return []
        unsupported = []
        for index, word in enumerate(answer.words, 1):
            if is_negation(word, self.statistics.languages) and not answer.pair_counts[index]:
                unsupported.append(" ".join(answer.words[index - 1 : index + 1]))
            elif not answer.counts[index] and (
                self._has_closed_vocabulary or is_denial(word) or any(map(str.isdigit, word))
            ):
                unsupported.append(word)
        return unsupported
