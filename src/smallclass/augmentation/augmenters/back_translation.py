"""Back-translation: a round trip through each pivot language."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from smallclass.augmentation.base import Context, Example, Maker
from smallclass.augmentation.config import Language
from smallclass.augmentation.invariants import preserves_invariants
from smallclass.augmentation.specs import Spec, build_plugin, plus_separated
from smallclass.augmentation.translators import Passage, Translator
from smallclass.text.language import detect_language


class BackTranslation(Maker):
    pivots: Annotated[list[Language], plus_separated] = Field(
        ["de", "fr"], min_length=1, max_length=20
    )
    """Each gives one variant of each row."""
    translator: Spec = "seq2seq"
    copies: int = Field(1, ge=1, le=1)

    @model_validator(mode="after")
    def _validate_translator(self) -> Self:
        _ = self._translator
        return self

    @cached_property
    def _translator(self) -> Translator:
        translator: Translator = build_plugin("translator", self.translator)
        return translator

    def variants(
        self, seeds: Sequence[tuple[Example, int]], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        new_rows, language = [], context.language
        for pivot_index, pivot in enumerate(self._resolve_pivots(context)):
            remaining_seeds = [seed for seed, repeat_index in seeds if repeat_index == pivot_index]
            rows = remaining_seeds
            for source, target in ((language, pivot), (pivot, language)):
                passages = [Passage(row.text) for row in rows]
                texts = self._translator.translate(passages, source, target, context.client)
                for seed in (s for s, text in zip(remaining_seeds, texts, strict=True) if not text):
                    context.record("untranslated", seed)
                remaining_seeds = [
                    seed for seed, text in zip(remaining_seeds, texts, strict=True) if text
                ]
                rows = [replace(row, text=t) for row, t in zip(rows, texts, strict=True) if t]
            for seed, row in zip(remaining_seeds, rows, strict=True):
                if detect_language(row.text) == pivot:
                    context.record("untranslated", seed)
                elif preserves_invariants(seed.text, row.text, context):
                    new_rows.append(replace(row, method=f"back_translation:{pivot}"))
                else:
                    context.record("changed", seed)
        return new_rows

    def calls_to_make(self, seeds: Sequence[Example], context: Context) -> int:
        return 2 * self._translator.calls(len(seeds))

    def seeds(self, rows: Sequence[Example]) -> list[Example]:
        return [row for row in rows if not row.method] * len(self.pivots)

    def _resolve_pivots(self, context: Context) -> list[str]:
        """English replaces a pivot that is the answers' language."""
        return ["en" if pivot == context.language else pivot for pivot in self.pivots]
