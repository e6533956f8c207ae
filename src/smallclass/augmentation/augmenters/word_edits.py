"""Augmenters that edit a few words and leave the rest of the text byte for byte."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from smallclass.augmentation.base import Context, Example, Maker
from smallclass.augmentation.invariants import (
    Span,
    apply_edits,
    find_editable_words,
    preserves_invariants,
)

Edit = tuple[int, int, str]

_MAX_ATTEMPTS = 4
_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_ADJACENT_KEYS = {
    key: row[max(index - 1, 0) : index] + row[index + 1 : index + 2]
    for row in _KEYBOARD_ROWS
    for index, key in enumerate(row)
}
_PHONETIC_ERRORS = {
    "ie": "ei",
    "ei": "ie",
    "ph": "f",
    "ck": "k",
    "ea": "ee",
    "au": "ua",
    "tion": "sion",
    "ance": "ence",
    "ence": "ance",
    "ent": "ant",
    "ara": "era",
    "ce": "se",
    "ly": "ley",
}


class WordEditor(Maker):
    method: ClassVar[str]
    parallel = True

    rate: float = Field(0.15, gt=0, le=1)
    """The proportion of editable words that are edited."""

    def find_spans(self, text: str, context: Context) -> list[Span]:
        return find_editable_words(text, context)

    def build_edits(
        self, text: str, spans: Sequence[Span], rng: np.random.Generator, context: Context
    ) -> list[Edit]:
        raise NotImplementedError

    def variants(
        self, seeds: Sequence[tuple[Example, int]], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        new_rows = []
        for seed, repeat_index in seeds:
            if text := self._build_variant(seed.text, repeat_index, context):
                new_rows.append(replace(seed, text=text, method=self.method))
            else:
                context.record("not_editable", seed)
        return new_rows

    def _build_variant(self, text: str, repeat_index: int, context: Context) -> str | None:
        spans = self.find_spans(text, context)
        rng = context.random_for(self.method, text, repeat_index)
        for _ in range(_MAX_ATTEMPTS if spans else 0):
            selected = rng.permutation(len(spans))[: max(1, round(self.rate * len(spans)))]
            edited = apply_edits(
                text, self.build_edits(text, [spans[index] for index in selected], rng, context)
            )
            if edited != text and preserves_invariants(text, edited, context):
                return edited
        return None


class Dropout(WordEditor):
    """Delete words."""

    method = "dropout"

    rate: float = Field(0.2, gt=0, lt=1)

    def build_edits(
        self, text: str, spans: Sequence[Span], rng: np.random.Generator, context: Context
    ) -> list[Edit]:
        return [(start, end + (text[end : end + 1] == " "), "") for start, end in spans]


class Typos(WordEditor):
    """Misspell words phonetically, or by a deletion, repetition, transposition or adjacent key."""

    method = "typos"

    rate: float = Field(0.2, gt=0, le=1)

    def find_spans(self, text: str, context: Context) -> list[Span]:
        return [
            (start, end) for start, end in find_editable_words(text, context) if end - start > 3
        ]

    def build_edits(
        self, text: str, spans: Sequence[Span], rng: np.random.Generator, context: Context
    ) -> list[Edit]:
        return [(start, end, _misspell_word(text[start:end], rng)) for start, end in spans]


def _misspell_word(word: str, rng: np.random.Generator) -> str:
    # The first letter is rarely the wrong one.
    index = int(rng.integers(1, len(word) - 1))
    before, letter, after = word[:index], word[index], word[index + 1 :]
    misspellings = [
        before + after,
        before + letter * 2 + after,
        before + after[0] + letter + after[1:],
    ]
    misspellings += [before + key + after for key in _ADJACENT_KEYS.get(letter, "")[:1]]
    misspellings += [
        word[0] + word[1:].replace(old, new, 1) for old, new in _PHONETIC_ERRORS.items()
    ]
    misspellings = [misspelling for misspelling in misspellings if misspelling != word]
    return misspellings[rng.integers(len(misspellings))]
