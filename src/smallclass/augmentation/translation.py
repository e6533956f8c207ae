"""Translate answers, optionally after correcting spelling and expanding acronyms."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from smallclass.augmentation.augmenters.glossary import Terms
from smallclass.augmentation.base import Context
from smallclass.augmentation.config import TranslationOptions
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.invariants import apply_edits, find_editable_words, match_case
from smallclass.augmentation.specs import build_plugin
from smallclass.augmentation.translators import Passage, Translator
from smallclass.errors import NotFoundError, require_extra

_MAX_WORD_LENGTH = 20


class Translation:
    def __init__(self, options: TranslationOptions, source: str, target: str) -> None:
        self._source, self._target = source, target
        self.translator: Translator = build_plugin("translator", options.translator)
        self._acronyms = Terms.read(options.acronyms) if options.acronyms else Terms([])
        self._spell_checker = _load_spell_checker(source) if options.spelling else None
        self._context = Context(
            np.random.default_rng(0), language=source, protected=options.protect
        )

    def translate(self, passages: Sequence[Passage], client: GeneratorClient) -> list[str | None]:
        prepared = [replace(passage, text=self.prepare(passage.text)) for passage in passages]
        return self.translator.translate(prepared, self._source, self._target, client)

    def prepare(self, text: str) -> str:
        terms = ((start, end, text[start:end]) for start, end in self._acronyms.find_spans(text))
        edits = [
            (a, b, max(self._acronyms.get_synonyms(t), key=len)) for a, b, t in terms if t.isupper()
        ]
        for start, end in find_editable_words(text, self._context):
            word = text[start:end]
            if self._spell_checker and 3 < len(word) <= _MAX_WORD_LENGTH and word[1:].islower():
                correction = self._spell_checker.correction(word.lower())
                if correction and correction != word.lower():
                    edits.append((start, end, match_case(word, correction)))
        return apply_edits(text, edits)


@cache
def _load_spell_checker(language: str) -> Any:
    with require_extra("spelling", "Spelling correction"):
        from spellchecker import SpellChecker
    if language not in SpellChecker.languages():
        raise NotFoundError("spelling dictionary for", language, SpellChecker.languages())
    # At edit distance 2, a correction is more often wrong than right.
    return SpellChecker(language, distance=1)
