"""Filter sentences by rules, and sort the rest by reading difficulty."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from smallclass.ranking.data.subjects import has_unsuitable_subject
from smallclass.ranking.linguistics.idioms import is_idiomatic
from smallclass.ranking.linguistics.levels import compute_difficulty, fits_level
from smallclass.ranking.linguistics.lexicon import get_lemmas
from smallclass.ranking.linguistics.pair import Pair, Usage
from smallclass.ranking.linguistics.tagging import FUNCTION_WORDS, is_auxiliary
from smallclass.ranking.options import RankOptions
from smallclass.text.words import split_words

RejectionReason = Literal[
    "too short or long",
    "not a whole sentence",
    "has the words more than once",
    "part of a name",
    "part of a compound",
    "mentions the word",
    "auxiliary verb",
    "idiom or phrasal verb",
    "unsuitable subject",
    "above the level",
    "another part of speech",
    "unrelated sense",
    "near-copy",
]

MIN_WORDS = 4
MAX_CHARACTERS = 600
_DUPLICATE_SIMILARITY = 0.6
"""The Jaccard similarity of their words from which two sentences are near-duplicates."""

_OPENING_PUNCTUATION = "\"“‘'("
_SENTENCE_END = re.compile(r"[.!?][\"”’')]*$")
_MALFORMED = re.compile(
    r"[<>{}\[\]|\\*_=#~^�\x00-\x08\x0b-\x1f\x7f]|://|&\w+;|\.\.|…"  # markup and ellipses
    r"|\s[,.;:)](\s|$)|\([\s,;)]|[,;:][,;.]|\"\""  # punctuation around deleted text
    r"|\b(a|an|the|of|about|approximately) (and|of|in|to|from|by|with)\s"
    r"|\b(a|an|the|and|or|Mr|Mrs|Ms|Dr|St|vs|No)[.]$"
)
_BEFORE_MENTION = re.compile(r"\b(the (word|term|verb|noun|adjective)|sentence with) \W?$", re.I)
_AFTER_DEFINED_WORD = re.compile(r"(,[^,]+,)? (is (an?|someone|something|when)|means|refers to) ")


@dataclass(frozen=True)
class FilteredSentences:
    usages: list[Usage]
    """In ascending order of difficulty."""
    left_out: Counter[RejectionReason] = field(default_factory=Counter)


def filter_sentences(
    pair: Pair, sentences: Iterable[str], options: RankOptions
) -> FilteredSentences:
    """Sentences without either word are ignored, and not counted in `left_out`."""
    accepted, left_out = [], Counter[RejectionReason]()
    for sentence in filter(pair.occurs_in, dict.fromkeys(sentences)):
        word_count = len(sentence.split())
        if len(sentence) > MAX_CHARACTERS or not MIN_WORDS <= word_count <= options.max_words:
            left_out["too short or long"] += 1
        elif len(usages := pair.find_usages(sentence)) != 1:
            left_out["has the words more than once"] += 1
        elif reason := _check_form(usages[0]) or _check_content(usages[0], pair, options):
            left_out[reason] += 1
        else:
            accepted += usages
    return FilteredSentences(sort_by_difficulty(accepted), left_out)


def sort_by_difficulty(usages: Collection[Usage]) -> list[Usage]:
    return sorted(usages, key=lambda usage: (compute_difficulty(usage), usage.sentence))


def _check_form(usage: Usage) -> RejectionReason | None:
    sentence = usage.sentence
    before, after = sentence[: usage.start], sentence[usage.end :]
    first_character = sentence.lstrip(_OPENING_PUNCTUATION)[:1]
    is_balanced = all(sentence.count(left) == sentence.count(right) for left, right in ("()", "“”"))
    context = split_words(before + after)
    if (
        not (first_character.isupper() or first_character.isdigit())
        or not _SENTENCE_END.search(sentence)
        or not is_balanced
        or sentence.count('"') % 2
        or _MALFORMED.search(sentence)
        or not any(word in FUNCTION_WORDS or "VERB" in get_lemmas(word) for word in context)
    ):
        return "not a whole sentence"
    if sentence[usage.start].isupper():
        is_initial = not before.strip(_OPENING_PUNCTUATION) or re.search(r"[,:] [\"“‘']$", before)
        if not is_initial or re.match(r" (of |the )?(?!I\b)[A-Z]|['’]s\b", after):
            return "part of a name"
    if re.search(r"\w[-–/]$", before) or re.match(r"[-/]|–\w", after):
        return "part of a compound"
    is_quoted = re.search(r"[\"“‘']$", before) and re.match(r"[,.]?[\"”’']", after)
    is_defined = before in ("", "A ", "An ") and _AFTER_DEFINED_WORD.match(after)
    is_mentioned = is_quoted or is_defined or _BEFORE_MENTION.search(before)
    return "mentions the word" if is_mentioned else None


def _check_content(usage: Usage, pair: Pair, options: RankOptions) -> RejectionReason | None:
    sentence, start, end = usage.sentence, usage.start, usage.end
    # In a pair such as do/does or have/be, the auxiliary is the subject of the lesson.
    teaches_auxiliaries = all(word.base in FUNCTION_WORDS for word in pair.words)
    if not teaches_auxiliaries and is_auxiliary(
        sentence[start:end].lower(), sentence[:start], sentence[end:]
    ):
        return "auxiliary verb"
    if is_idiomatic(usage):
        return "idiom or phrasal verb"
    if not options.any_subject and has_unsuitable_subject(sentence, pair):
        return "unsuitable subject"
    if options.level and not fits_level(usage, options.level):
        return "above the level"
    return None


class Deduplicator:
    """Drops each sentence that is a near-duplicate of one that it has already yielded."""

    def __init__(self) -> None:
        self._vocabularies: list[set[str]] = []
        self.duplicate_count = 0

    def filter_usages(self, usages: Iterable[Usage], counted: bool = True) -> Iterator[Usage]:
        for usage in usages:
            vocabulary = set(split_words(f"{usage.slot.before} {usage.slot.after}"))
            if any(
                len(vocabulary & other) >= _DUPLICATE_SIMILARITY * len(vocabulary | other)
                for other in self._vocabularies
            ):
                self.duplicate_count += counted
            else:
                self._vocabularies.append(vocabulary)
                yield usage
