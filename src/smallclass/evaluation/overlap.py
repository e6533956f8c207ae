"""Detect test rows that were training rows, as opposed to answers that many students give."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Integers
from smallclass.text.words import normalize_text

_MIN_STANDARD_ERRORS = 3.5


def build_text_sketch(texts: Iterable[str]) -> Integers:
    """A count sketch (Charikar et al. 2002) with as many buckets as distinct `texts`.

    One text's signal is no larger than the noise of the others, so the sketch cannot confirm a
    sentence. Dozens of texts together can be recognised.
    """
    distinct = set(map(normalize_text, texts))
    buckets, signs = _hash_texts(distinct, len(distinct))
    return np.bincount(buckets, signs, len(distinct)).astype(np.int16)


def _hash_texts(texts: Collection[str], bucket_count: int) -> tuple[Integers, Integers]:
    digests = (hashlib.blake2b(text.encode(errors="replace"), digest_size=7) for text in texts)
    hashes = np.array([int.from_bytes(digest.digest()) for digest in digests], dtype=np.int64)
    return (hashes >> 1) % bucket_count, (hashes & 1) * 2 - 1


@dataclass(frozen=True)
class Overlap:
    """How many more distinct test texts are training texts than chance explains. Additive."""

    excess: float = 0
    variance: float = 0

    def __add__(self, other: Overlap) -> Overlap:
        return Overlap(self.excess + other.excess, self.variance + other.variance)

    @property
    def is_significant(self) -> bool:
        return bool(self.excess > _MIN_STANDARD_ERRORS * self.variance**0.5)


def select_overlapping(overlaps: Mapping[str, Overlap]) -> list[str]:
    """The keys that overlap by themselves, or that contribute to a significant total."""
    is_pooled = sum(overlaps.values(), Overlap()).is_significant
    # Two more standard errors for a single key, since there may be hundreds of them.
    return [
        key
        for key, overlap in overlaps.items()
        if overlap.excess > (0 if is_pooled else (_MIN_STANDARD_ERRORS + 2) * overlap.variance**0.5)
    ]


def measure_overlap(test_texts: Iterable[str], training_texts: Sequence[str]) -> Overlap:
    counts = Counter(map(normalize_text, training_texts))
    distinct = set(map(normalize_text, test_texts))
    copies = np.repeat([*counts.values()], [*counts.values()]) if counts else np.ones(0, int)
    return _subtract_expected_matches(len(distinct & counts.keys()), len(distinct), copies)


def estimate_overlap(test_texts: Iterable[str], sketch: Integers, copies: Integers) -> Overlap:
    """Like `measure_overlap`, from the training texts' sketch and each one's number of `copies`."""
    distinct = set(map(normalize_text, test_texts))
    buckets, signs = _hash_texts(distinct, len(sketch))
    noise = Overlap(0, len(distinct) * float(np.mean(sketch.astype(float) ** 2)))
    return _subtract_expected_matches(float(sketch[buckets] @ signs), len(distinct), copies) + noise


def _subtract_expected_matches(match_count: float, test_count: int, copies: Integers) -> Overlap:
    # Good-Turing: a new answer repeats a training text as often as a training row repeats another.
    rate = (np.count_nonzero(copies > 1) + 0.5) / (len(copies) + 1)
    variance = test_count * rate * (1 - rate) * (1 + test_count / (len(copies) + 1))
    return Overlap(match_count - test_count * rate, variance)
