"""Validate generated text, and attribute it to a labelled row."""

import re
from collections.abc import Iterable, Sequence

from smallclass.augmentation.example import Example
from smallclass.augmentation.generator import ErrorKind
from smallclass.augmentation.invariants import has_leaked_tokens
from smallclass.text.words import split_words

_REFUSAL = re.compile(
    r"\bas an ai\b|\bas a language model\b"
    r"|\bi(?: am|'m) (?:sorry|unable)\b.{0,60}\b(?:assist|help|request)"
    r"|\bi (?:can't|cannot|can not|won't) (?:assist|help|comply|fulfil|provide|generate)",
    re.I,
)


def find_text_fault(text: str, labels: Iterable[str], sources: Sequence[str]) -> ErrorKind | None:
    """`sources` are the student texts in the prompt. What they contain is not a fault."""
    if _REFUSAL.search(text) and not any(map(_REFUSAL.search, sources)):
        return "refused"
    if not split_words(text) or has_leaked_tokens(text, sources) or text.strip() in labels:
        return "malformed"
    return None


def find_nearest_sources(texts: Sequence[str], rows: Sequence[Example]) -> list[int | None]:
    """The `source` of each text's most similar row, so that a near copy is held out with it."""
    row_words = [(set(split_words(row.text)), row.source) for row in rows]

    def find_nearest(words: set[str]) -> int | None:
        jaccard = [len(words & other) / max(1, len(words | other)) for other, _ in row_words]
        return row_words[jaccard.index(max(jaccard))][1] if jaccard else None

    return [find_nearest(set(split_words(text))) for text in texts]
