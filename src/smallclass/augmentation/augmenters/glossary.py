"""The user's own synonyms and acronyms."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from smallclass.augmentation.augmenters.word_edits import Edit, WordEditor
from smallclass.augmentation.base import Context
from smallclass.augmentation.invariants import (
    Span,
    compile_phrases,
    filter_editable_spans,
    match_case,
)
from smallclass.errors import SmallclassError
from smallclass.tables import read_table
from smallclass.text.words import normalize_text


class Terms:
    """Groups of terms that mean the same. An acronym matches only in capitals."""

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        self._synonyms: dict[str, list[str]] = {}
        for group in groups:
            terms = list(dict.fromkeys(filter(None, map(str.strip, group))))
            for term in terms if len(terms) > 1 else ():
                self._synonyms.setdefault(_normalize_term(term), []).extend(
                    t for t in terms if t != term
                )
        self._pattern: re.Pattern[str] = compile_phrases(tuple(self._synonyms))

    @classmethod
    def read(cls, path: Path) -> Self:
        table = read_table(path)
        terms = cls(table.rows)
        if not terms:
            raise SmallclassError(
                f"The glossary {path} has no row with two terms. Under a header, put the terms "
                "that mean the same side by side, such as `ATP,adenosine triphosphate`."
            )
        return terms

    def __len__(self) -> int:
        return len(self._synonyms)

    def find_spans(self, text: str) -> list[Span]:
        return [
            match.span() for match in self._pattern.finditer(text) if self.get_synonyms(match[0])
        ]

    def get_synonyms(self, term: str) -> list[str]:
        return self._synonyms.get(_normalize_term(term)) or self._synonyms.get(
            normalize_text(term), []
        )


def _normalize_term(term: str) -> str:
    return term if term.isupper() else normalize_text(term)


class Glossary(WordEditor):
    """Swap terms for others of the same meaning."""

    method = "glossary"

    file: Path | None = None
    """A table with a header. Each row holds terms that mean the same."""
    terms: list[list[str]] = []
    """The same, in the job file itself."""
    rate: float = Field(0.7, gt=0, le=1)

    @model_validator(mode="after")
    def _validate_terms(self) -> Self:
        if bool(self.file) == bool(self.terms) or not self._terms:
            raise ValueError("give either a file, as in glossary:terms.csv, or groups of `terms`")
        return self

    @cached_property
    def _terms(self) -> Terms:
        return Terms.read(self.file) if self.file else Terms(self.terms)

    def find_spans(self, text: str, context: Context) -> list[Span]:
        return filter_editable_spans(text, self._terms.find_spans(text), context)

    def build_edits(
        self, text: str, spans: Sequence[Span], rng: np.random.Generator, context: Context
    ) -> list[Edit]:
        return [
            (start, end, match_case(term, str(rng.choice(self._terms.get_synonyms(term)))))
            for start, end in spans
            for term in [text[start:end]]
        ]
