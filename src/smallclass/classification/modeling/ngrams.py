"""Character 3- to 6-grams, hashed so that a model stores none of them."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from smallclass.arrays import Floats, Integers, Tensors
from smallclass.augmentation.example import Example
from smallclass.classification.modeling.features import (
    NGRAM_BLOCK,
    Blocks,
    TensorReader,
    sum_by_word,
)
from smallclass.encoding import Encoder
from smallclass.text.words import normalize_text, normalize_text_v1

BUCKET_BITS = 14
BUCKET_COUNT = 1 << BUCKET_BITS

_NGRAM_SIZES = range(3, 7)
_OVERHANG_OFFSETS, _OVERHANG_COLUMNS = np.array(
    [(offset, column) for column, size in enumerate(_NGRAM_SIZES) for offset in range(1, size)]
).T
"""The n-grams that cross the end of a text: distance from the end, and index of the size."""
_BUCKET_SHIFT = 32 - BUCKET_BITS
_ROLLING_MULTIPLIER = np.uint32(0x01000193)
_FIBONACCI_MULTIPLIER = np.uint32(0x9E3779B1)
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
_SYMBOL_SPELLINGS = {"−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "÷": "/"}
_SYMBOLS = re.compile(f"[{''.join(_SYMBOL_SPELLINGS)}]")


def spell_symbols(text: str) -> str:
    """Mathematical symbols as they are typed in ASCII: `x² ≤ 5` becomes `x^2 <= 5`."""
    if text.isascii():
        return text
    text = _SUPERSCRIPTS.sub(lambda match: "^" + unicodedata.normalize("NFKC", match[0]), text)
    return _SYMBOLS.sub(lambda match: _SYMBOL_SPELLINGS[match[0]], text)


def _normalize(text: str) -> str:
    return normalize_text(spell_symbols(text))


_NORMALIZERS = {1: normalize_text_v1, 2: _normalize}


def _hash_positions(text: str) -> Iterator[tuple[int, Integers]]:
    """Each n-gram size, with the hash of the n-gram that starts at each index of `text`."""
    rolling = codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    for size in range(2, _NGRAM_SIZES.stop):
        rolling = rolling[:-1] * _ROLLING_MULTIPLIER + codes[size - 1 :]
        if size in _NGRAM_SIZES:
            yield size, rolling * _FIBONACCI_MULTIPLIER


def hash_ngrams(
    texts: Sequence[str], normalize: Callable[[str], str] = _normalize
) -> list[Integers]:
    """The 32-bit hash of each n-gram of each text. All texts are hashed in one pass."""
    padded = [f" {normalize(text)} " for text in texts]
    lengths = np.array([len(text) for text in padded], dtype=int)
    ends = np.cumsum(lengths)
    # (characters, sizes): the n-grams that start at each character, and which end in its text.
    hashes = np.empty((lengths.sum(), len(_NGRAM_SIZES)), dtype=np.uint32)
    for column, (_, values) in enumerate(_hash_positions("".join(padded))):
        hashes[: len(values), column] = values
    is_inside = np.ones(hashes.shape, dtype=bool)
    is_inside[(ends[:, None] - _OVERHANG_OFFSETS).clip(min=0), _OVERHANG_COLUMNS] = False
    counts = (lengths[:, None] + 1 - _NGRAM_SIZES).clip(min=0).sum(axis=1)
    return _split(hashes[is_inside], [0, *np.cumsum(counts).tolist()])


def assign_buckets(rows: Sequence[Integers]) -> list[Integers]:
    """The distinct buckets of each row of hashes, in ascending order. `rows` must not be empty."""
    # A key has the row's index in its high bits and a bucket in its low bits.
    key_type = np.promote_types(np.uint32, np.min_scalar_type(len(rows) << BUCKET_BITS))
    first_keys = np.arange(len(rows) + 1, dtype=key_type) << BUCKET_BITS
    keys = np.repeat(first_keys[:-1], [len(row) for row in rows])
    keys |= np.concatenate(rows) >> _BUCKET_SHIFT
    keys.sort()
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
    return _split(
        (keys & (BUCKET_COUNT - 1)).astype(np.int32), keys.searchsorted(first_keys).tolist()
    )


def find_private_ngrams(
    answers: Sequence[Integers], references: Sequence[Integers] = ()
) -> Integers:
    """The sorted hashes that occur in exactly one of `answers` and in none of `references`.

    Weights on them would let a holder of the model confirm or complete that student's sentence.
    """
    rows = [np.unique(row, sorted=False) for row in [*answers, *references, *references]]
    hashes, counts = np.unique_counts(np.concatenate(rows))
    return np.sort(hashes[counts == 1])


def remove_ngrams(rows: Sequence[Integers], removed: Integers) -> list[Integers]:
    is_kept = np.isin(np.concatenate(rows), removed, invert=True)
    masks = _split(is_kept, [0, *accumulate(map(len, rows))])
    return [row[mask] for row, mask in zip(rows, masks, strict=True)]


def _split(values: NDArray[Any], boundaries: Sequence[int]) -> list[NDArray[Any]]:
    """Like `np.split`, which takes five times as long per row."""
    return [values[start:end] for start, end in pairwise(boundaries)]


@dataclass(frozen=True)
class NgramExtractor:
    """One sparse block: which hash buckets the text's n-grams fall into."""

    version: int = 2
    """Selects the text normalisation that the weights were fitted with."""
    kind: Literal["ngrams"] = "ngrams"
    name = "ngrams"
    encoder = None

    @property
    def block_weights(self) -> dict[str, float]:
        return {NGRAM_BLOCK: 1}

    def encode(self, texts: Sequence[str], encoders: Mapping[str, Encoder]) -> list[Integers]:
        return hash_ngrams(texts, _NORMALIZERS[self.version])

    def compress(self, encoding: Integers) -> Integers:
        return encoding

    def fit(
        self, encodings: Sequence[Integers], examples: Sequence[Example], rng: np.random.Generator
    ) -> Self:
        return self

    def transform(self, encodings: Sequence[Integers]) -> Blocks:
        return {NGRAM_BLOCK: assign_buckets(encodings)}

    def attribute(self, text: str, encoding: Integers, weights: Mapping[str, Floats]) -> Floats:
        """A bucket's weight is split evenly over its occurrences and their characters."""
        padded = f" {_NORMALIZERS[self.version](text)} "
        buckets_by_size = {size: h >> _BUCKET_SHIFT for size, h in _hash_positions(padded)}
        counts = np.bincount(np.concatenate([*buckets_by_size.values()]), minlength=BUCKET_COUNT)
        by_character = np.zeros(len(padded))
        for size, buckets in buckets_by_size.items():
            contributions = weights[NGRAM_BLOCK][buckets] / counts[buckets] / size
            for offset in range(size):
                by_character[offset : offset + len(buckets)] += contributions
        return sum_by_word(padded, by_character)

    def to_spec(self) -> dict[str, Any]:
        return {"kind": self.kind, "version": self.version}

    def to_tensors(self) -> Tensors:
        return {}

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], read: TensorReader) -> Self:
        return cls(spec["version"])
