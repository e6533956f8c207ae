"""Reading difficulty, from the CEFR levels of words in cefrpy (based on the CEFR-J word list)."""

import re
from functools import cache, lru_cache

from cefrpy import CEFRAnalyzer

from smallclass.ranking.linguistics.lexicon import get_forms
from smallclass.ranking.linguistics.pair import Usage
from smallclass.ranking.linguistics.tagging import FUNCTION_WORDS
from smallclass.ranking.options import LEVELS, Level
from smallclass.text.words import split_words

MAX_WORDS_BY_LEVEL = {"A1": 11, "A2": 14, "B1": 18, "B2": 24}

_CLITIC = re.compile(r"\w+n['’]t\b|(?<=\w)['’]\w+")
"""A negated auxiliary or a contracted suffix. Both are A1."""
_CONTEXT_DEPENDENT = re.compile(
    r"(However|But|And|So|Also|Thus|Therefore|Instead|Such|Another|Other|Additionally|Furthermore"
    r"|Moreover|Nevertheless|Similarly|Consequently|Meanwhile|For (example|this reason))\b"
    r"|.*\b((mentioned|described|shown|see) (above|below)|aforementioned|the latter|also"
    r"|subsequently|respectively|on the other hand)\b"
)
"""Wording that refers to other sentences."""
_IDEAL_TOKEN_COUNT = 11

_get_analyzer = cache(CEFRAnalyzer)


def fits_level(usage: Usage, level: Level) -> bool:
    """Whether it is short enough, with at most one word above `level`, by one level."""
    word_levels, name_count = _get_word_levels(usage)
    excess = sum(max(0, word_level - LEVELS.index(level)) for word_level in word_levels)
    word_count = len(word_levels) + name_count + 1
    return excess <= 1 and word_count <= MAX_WORDS_BY_LEVEL.get(level, word_count)


@lru_cache(maxsize=20_000)
def compute_difficulty(usage: Usage) -> float:
    """A penalty for length, names, words above A2, punctuation, repetition and missing context."""
    word_levels, name_count = _get_word_levels(usage)
    punctuation_count = len(re.findall(r"[,;:(\"“—]", usage.sentence))
    content_words = [word for word in split_words(usage.sentence) if word not in FUNCTION_WORDS]
    return (
        0.5 * abs(len(word_levels) + name_count + 1 - _IDEAL_TOKEN_COUNT)
        + 2 * name_count
        + 1.5 * punctuation_count
        + sum(max(0, word_level - LEVELS.index("A2")) for word_level in word_levels)
        + 3 * (len(content_words) - len(set(content_words)))
        + 3 * bool(_CONTEXT_DEPENDENT.match(usage.sentence))
    )


def _get_word_levels(usage: Usage) -> tuple[list[int], int]:
    """An index into LEVELS for each context word, and the count of names and numbers."""
    stems = re.findall(r"\w+", _CLITIC.sub("", f"{usage.slot.before} {usage.slot.after}"))
    words = [
        stem.lower()
        for index, stem in enumerate(stems)
        if stem.islower() or stem == "I" or (index == 0 and stem.isalpha())
    ]
    return list(map(_get_word_level, words)), len(stems) - len(words)


@lru_cache(maxsize=65536)
def _get_word_level(spelling: str) -> int:
    """The lowest level of `spelling` or its lemmas. An unlisted word has the highest level."""
    if spelling in FUNCTION_WORDS:
        return 0
    levels = (
        _get_analyzer().get_average_word_level_float(form)
        for form in get_forms(spelling)
        if form.isascii()
    )
    return round(min(filter(None, levels), default=len(LEVELS))) - 1
