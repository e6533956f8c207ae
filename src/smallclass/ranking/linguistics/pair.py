"""Two near-synonyms, and their occurrences in sentences."""

import re
from dataclasses import dataclass, replace
from typing import Self

from smallclass.augmentation.invariants import match_case
from smallclass.errors import SmallclassError
from smallclass.ranking.linguistics.lexicon import PARTS_OF_SPEECH, Word, get_article, get_lemmas
from smallclass.ranking.linguistics.tagging import tag_word
from smallclass.text.words import normalize_text

_ARTICLE = re.compile(r"(?<![\w'’-])(an?)(\s+[\"“‘'(]?)$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Slot:
    """A sentence without its target word. No field reveals that word, not even the article."""

    before: str
    after: str
    choices: tuple[str, str]
    """Each word as it would be inflected and capitalised here."""

    def fill(self, word_index: int) -> tuple[str, int, int]:
        """Return the sentence with `choices[word_index]` in the slot, and that word's span."""
        word = self.choices[word_index]
        before = _replace_article(self.before, get_article(word))
        before = before.upper() if self.before.isupper() and word.isupper() else before
        return before + word + self.after, len(before), len(before) + len(word)

    def format_blank(self, blank: str) -> str:
        articles = "/".join(sorted(set(map(get_article, self.choices))))
        return _replace_article(self.before, articles) + blank + self.after


@dataclass(frozen=True, slots=True)
class Usage:
    sentence: str
    start: int
    end: int
    word_index: int
    """Which of the two words is shown in the slot: 0 or 1."""
    part_of_speech: str
    """Its part of speech, or "" where that is unknown."""
    slot: Slot

    def swap_word(self) -> Self:
        """The same sentence with the other word."""
        sentence, start, end = self.slot.fill(1 - self.word_index)
        return replace(
            self, sentence=sentence, start=start, end=end, word_index=1 - self.word_index
        )


class Pair:
    def __init__(self, first: str, second: str) -> None:
        self.words = Word.from_text(first), Word.from_text(second)
        for word, other in (self.words, self.words[::-1]):
            is_form = not word.forms and (other.base,) in get_lemmas(word.base).values()
            if word.base == other.base or is_form:
                raise SmallclassError(
                    f"{first!r} and {second!r} are the same word. Give two that a learner "
                    "confuses, such as 'little' and 'small'."
                )
        # "lay" is a form of both "lie" and "lay", so it is an example of neither.
        shared = self.words[0].spellings & self.words[1].spellings
        # So are "more" and "most" for much/many, which the dictionary lists for "much" alone.
        shared |= {"more", "most"} - {word.base for word in self.words}
        self.spellings = [sorted(word.spellings - shared or {word.base}) for word in self.words]
        self._word_indices = {form: index for index in (0, 1) for form in self.spellings[index]}
        longest_first = sorted(self._word_indices, key=len, reverse=True)
        alternatives = "|".join(map(re.escape, longest_first)).replace("'", "['’]")
        # The lookahead excludes "won't" for "win".
        self._pattern = re.compile(rf"\b(?:{alternatives})\b(?!['’]t\b)", re.IGNORECASE)

    @classmethod
    def parse(cls, text: str) -> Self:
        if text.count("/") != 1:
            raise SmallclassError(f"Write a pair as little/small, not as {text[:100]!r}.")
        return cls(*text.split("/"))

    def __str__(self) -> str:
        return "/".join(word.base for word in self.words)

    def occurs_in(self, sentence: str) -> bool:
        return bool(self._pattern.search(sentence))

    def find_usages(self, sentence: str) -> list[Usage]:
        usages = []
        for match in self._pattern.finditer(sentence):
            spelling = normalize_text(match[0]).replace("’", "'")
            if (word_index := self._word_indices.get(spelling)) is None:
                continue  # a letter such as the dotless i, which only the pattern folds
            before, after = sentence[: match.start()], sentence[match.end() :]
            tag = tag_word(self.words[word_index].get_tags(spelling), before, after)
            is_upper = match[0].isupper() and len(match[0]) > 1
            first, second = (
                form.upper() if is_upper else match_case(match[0], form)
                for form in (word.inflect(tag) for word in self.words)
            )
            slot = Slot(_replace_article(before, "a"), after, (first, second))
            usages.append(
                Usage(sentence, *match.span(), word_index, PARTS_OF_SPEECH.get(tag[:2], ""), slot)
            )
        return usages


def _replace_article(before: str, article: str) -> str:
    """Replace a final "a" or "an" in `before`. Its first letter, and so its case, is retained."""
    return _ARTICLE.sub(lambda match: match[1][0] + article[1:] + match[2], before)
