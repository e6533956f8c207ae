"""Respell the open cards' rare words, since an encoder reads a misspelling as another word."""

import re
from collections import Counter
from collections.abc import Sequence

from smallclass.classification.modeling.input_checks.tokens import hash_misspellings
from smallclass.grading.data.cards import Card
from smallclass.text.words import WORD, normalize_text, split_words

_MIN_FREQUENCY_RATIO = 5
"""A word that many students write is a term in its own right, and not a slip."""


def correct_spelling(marked_cards: Sequence[Card], open_cards: Sequence[Card]) -> list[str]:
    """The texts of `open_cards`, with each misspelling replaced by the word of a marked card.

    A misspelling is what the input checks accept as one. A spelling that a marked card has is kept,
    because it may have decided that card's mark.
    """
    counts = Counter[str]()
    for card in (*marked_cards, *open_cards):
        counts.update(dict.fromkeys(split_words(card.text), card.count))
    spellings: dict[str, str] = {
        normalize_text(word): word for card in marked_cards for word in WORD.findall(card.text)
    }
    # Where two words share a key, the more frequent one is inserted last.
    words_by_key = {
        key: word
        for word in sorted(spellings, key=counts.__getitem__)
        for key in hash_misspellings(word, is_query=False)
    }

    def correct_word(match: re.Match[str]) -> str:
        word = normalize_text(match[0])
        if word.isalpha() and word not in spellings:
            for key in hash_misspellings(word, is_query=True):
                correction = words_by_key.get(key, "")
                if correction and counts[correction] >= _MIN_FREQUENCY_RATIO * counts[word]:
                    return spellings[correction]
        return match[0]

    return [WORD.sub(correct_word, card.text) for card in open_cards]
