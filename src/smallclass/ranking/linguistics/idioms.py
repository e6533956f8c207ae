"""Detect usages whose meaning belongs to an idiom or a phrasal verb, not to the word."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from smallclass.ranking.linguistics.lexicon import get_forms, read_word_list
from smallclass.ranking.linguistics.pair import Usage
from smallclass.ranking.linguistics.tagging import has_particle, tokenize

_WILDCARD = "_"


def is_idiomatic(usage: Usage) -> bool:
    """A phrase that the user typed, such as "put off", is never idiomatic."""
    before, after = usage.sentence[: usage.start], usage.sentence[usage.end :]
    spelling = usage.sentence[usage.start : usage.end].lower()
    if " " in spelling:
        return False
    if usage.part_of_speech == "verb" and has_particle(after):
        return True
    left, right = tokenize(before)[::-1], tokenize(after)
    return any(
        _starts_with(left, left_pattern) and _starts_with(right, right_pattern)
        for form in get_forms(spelling)
        for left_pattern, right_pattern in _load_patterns().get(form, ())
    )


def _starts_with(tokens: list[str], pattern: list[str]) -> bool:
    return len(tokens) >= len(pattern) and all(
        expected == _WILDCARD or expected in get_forms(token)
        for token, expected in zip(tokens, pattern, strict=False)
    )


@cache
def _load_patterns() -> dict[str, list[tuple[list[str], list[str]]]]:
    """By word: the tokens to its left and to its right in each idiom, nearest first."""
    patterns = defaultdict(list)
    for tokens in map(tokenize, read_word_list(Path(__file__).with_name("idioms.txt"))):
        for index, token in enumerate(tokens):
            patterns[token].append((tokens[:index][::-1], tokens[index + 1 :]))
    return patterns
