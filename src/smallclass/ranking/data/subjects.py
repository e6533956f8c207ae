"""Detect subjects that are unsuitable for a worksheet, by a word list."""

import re
from functools import cache
from pathlib import Path

from smallclass.ranking.linguistics.lexicon import get_forms, read_word_list
from smallclass.ranking.linguistics.pair import Pair


def has_unsuitable_subject(sentence: str, pair: Pair) -> bool:
    """A listed word that `pair` itself teaches, as in kill/murder, does not count."""
    pattern = _load_pattern()
    exempt = {
        spelling
        for word in pair.words
        if pattern.fullmatch(word.base)
        for spelling in word.spellings
    }
    tokens = [token for token in re.findall(r"\w+", sentence.lower()) if token not in exempt]
    lemmas = {form for token in tokens for form in get_forms(token)}
    # Phrases and hyphenated entries match the running text, and single words also match lemmas.
    return bool(pattern.search(" ".join([*tokens, ".", " . ".join(lemmas)])))


@cache
def _load_pattern() -> re.Pattern[str]:
    entries = read_word_list(Path(__file__).with_name("subjects.txt"))
    alternatives = (entry.replace("-", " ").replace("*", r"\w*") for entry in entries)
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b")
