"""Replace words by the predictions of a masked language model."""

import json
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from smallclass.augmentation.augmenters.word_edits import Edit, WordEditor
from smallclass.augmentation.base import Context
from smallclass.augmentation.invariants import Span, match_case
from smallclass.errors import require_extra
from smallclass.store.manifest import compute_digest

_CONTEXT_LENGTH = 200
"""Characters of context on each side."""


class MaskedWords(WordEditor):
    method = "masked"
    parallel = False

    model: str | None = None
    """By default DistilBERT for English, and multilingual BERT otherwise."""
    rate: float = Field(0.1, gt=0, le=1)
    choices: int = Field(5, ge=1, le=50)
    """The number of top predictions to sample from."""

    def build_edits(
        self, text: str, spans: Sequence[Span], rng: np.random.Generator, context: Context
    ) -> list[Edit]:
        edits = []
        for (start, end), predictions in zip(
            spans, self._predict_words(text, spans, context), strict=True
        ):
            original = text[start:end]
            if replacements := [
                word for word in predictions if word.casefold() != original.casefold()
            ]:
                edits.append((start, end, match_case(original, str(rng.choice(replacements)))))
        return edits

    def _predict_words(self, text: str, spans: Sequence[Span], context: Context) -> list[list[str]]:
        name = self.model or (
            "distilbert/distilbert-base-uncased"
            if context.language == "en"
            else "google-bert/bert-base-multilingual-cased"
        )
        gaps = [
            (text[max(0, a - _CONTEXT_LENGTH) : a], text[b : b + _CONTEXT_LENGTH]) for a, b in spans
        ]
        key, cache = compute_digest([name, self.choices, gaps]), context.client.cache
        if (cached := cache.get(key)) is None:
            with require_extra("torch", "Masked-word substitution"):
                from smallclass.finetune.mask_filling import fill_gaps
            cache.put(key, cached := json.dumps(fill_gaps(name, gaps, self.choices)))
        predictions: list[list[str]] = json.loads(cached)
        return predictions
